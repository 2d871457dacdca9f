"""What pip, uv, pipx and poetry would install."""

import re
from dataclasses import replace

from shmobster.features.vetting.commands.install import Install, Named
from shmobster.features.vetting.commands.options import Arguments, read_arguments
from shmobster.features.vetting.commands.words import Word, word_set
from shmobster.features.vetting.findings import unchecked
from shmobster.features.vetting.package import Ecosystem

# The flags that take a value.
_SHARED = """
    -r -c -f -i -C --requirement --constraint --find-links --index-url --extra-index-url --config-settings --python
    --group --cache-dir --trusted-host --keyring-provider --build-constraint --python-version
"""
_PIP = word_set(f"""
    {_SHARED} -e -t -d -w --editable --target --dest --wheel-dir --platform --implementation --abi --root --prefix
    --src --upgrade-strategy --global-option --install-option --no-binary --only-binary --progress-bar --report --log
    --root-user-action --proxy --retries --resume-retries --timeout --default-timeout --exists-action --cert
    --client-cert --use-feature --use-deprecated --uploaded-prior-to --pypi-url
""")
_UV = word_set(f"""
    {_SHARED} -p -P -w -b -m --requirements --constraints --overrides --override --build-constraints --index --extra
    --default-index --index-strategy --optional --package --script --rev --tag --branch --marker --bounds --from
    --with --with-editable --with-requirements --with-executables-from --upgrade-package --reinstall-package
    --refresh-package --resolution --prerelease --fork-strategy --exclude-newer --exclude-newer-package --link-mode
    --config-setting --no-build-package --no-binary-package --no-build-isolation-package --no-install-package
    --no-group --only-group --no-extra --python-platform --python-preference --directory --project --config-file
    --color --env-file --allow-insecure-host --torch-backend
""")
_UV_PIP = _UV | {"-e", "--editable", "-t", "--target", "--prefix", "--no-binary", "--only-binary"}
_UV_RUN = _UV - {"-m", "--script"}
_PIPX = frozenset(
    ["-i", "--index-url", "--python", "--pip-args", "--spec", "--suffix", "--preinstall", "--with", "--backend"]
)
_POETRY = word_set("""
    -G -E -C -P --group --extras --directory --project --source --python --platform --markers --with --without
    --only
""")
_PYTHON = frozenset({"-m", "-c", "-W", "-X"})


def pip(words: tuple[Word, ...]) -> Install | None:
    command = read_arguments(words, _PIP, to_operand=True)
    return _pip_install(command.then(_PIP)) if command.verb in ("install", "download", "wheel") else None


def uv(words: tuple[Word, ...]) -> Install | None:
    command = read_arguments(words, _UV, to_operand=True)
    inner = command.then(_UV_RUN, to_operand=True)
    match command.verb, inner.verb:
        case "pip", "install":
            return _pip_install(inner.then(_UV_PIP))
        case "pip", "sync":
            arguments = inner.then(_UV_PIP)
            return replace(_begin(arguments), requirements=list(arguments.operands))
        case "tool", "install":
            arguments = inner.then(_UV)
            return _with(arguments).add(arguments.values("--from") or arguments.operands)
        case "tool", "run":
            return _uv_tool(inner.then(_UV, to_operand=True))
        case "add", _:
            arguments = command.then(_UV)
            return replace(_begin(arguments), lock_files=("uv.lock",)).add(arguments.operands)
        case "sync", _:
            return replace(_begin(command.then(_UV)), projects=["."], lock_files=("uv.lock",))
        case "run", _:
            projects = [] if inner.has("--no-sync", "--no-project") else ["."]
            return replace(_with(inner), projects=projects, lock_files=("uv.lock",), runs=inner.operands)
    return None


def uvx(words: tuple[Word, ...]) -> Install:
    return _uv_tool(read_arguments(words, _UV, to_operand=True))


def pipx(words: tuple[Word, ...]) -> Install | None:
    command = read_arguments(words, _PIPX, to_operand=True)
    arguments = command.then(_PIPX | {"-r", "--requirement"}, to_operand=command.verb == "run")
    passed_on = read_arguments([Word(text) for text in " ".join(arguments.texts("--pip-args")).split()], _PIP)
    install = _begin(replace(arguments, options=arguments.options + passed_on.options))
    install.add(arguments.values("--preinstall", "--with"))
    match command.verb:
        case "install":
            return install.add(arguments.operands)
        case "inject":
            return install.add(arguments.operands[1:])
        case "run":
            return install.add(arguments.values("--spec") or _tool(arguments))
        case "runpip":
            return pip(command.operands[2:])
    return None


def poetry(words: tuple[Word, ...]) -> Install | None:
    command = read_arguments(words, _POETRY, to_operand=True)
    command = command.then(_POETRY, to_operand=True) if command.verb == "self" else command
    arguments = command.then(_POETRY | {"--optional"}, to_operand=command.verb == "run")
    if command.verb == "add" and not arguments.operands:
        arguments = command.then(_POETRY)  # before Poetry 2, --optional took no value
    install = Install(Ecosystem.PYPI, lock_files=("poetry.lock",))
    install.directory = arguments.last("-C", "--directory", "-P", "--project", default=".")
    install.indexes = tuple(name for name in arguments.texts("--source") if name.lower() != "pypi")
    match command.verb:
        case "add":
            return install.add(arguments.operands)
        case "install" | "sync":
            return replace(install, projects=["."])
        case "update":
            return replace(install, projects=["."], lock_files=())
        case "run":
            return replace(install, runs=arguments.operands)
    return None


def python(words: tuple[Word, ...]) -> Install | None:
    """`python -m pip` and its kin."""
    for at, word in enumerate(words):
        if re.fullmatch(r"-[A-Za-z]*m\w*", word.text):
            attached = word.text.partition("m")[2]
            return Install(Ecosystem.PYPI, runs=(*([Word(attached)] if attached else []), *words[at + 1 :]))
        if not word.text.startswith("-") and not (at and words[at - 1].text in _PYTHON):
            break
    return None


def named_indexes(arguments: Arguments) -> tuple[str, ...]:
    main = arguments.last("-i", "--index-url", "--default-index")
    extra = [re.sub(r"^[\w-]+=", "", url) for url in arguments.texts("--extra-index-url", "--index")]
    return (main, *extra) if main or extra else ()


def read_pip_options(line: str) -> Arguments:
    """A line of options in a requirements file."""
    return read_arguments([Word(text.strip("'\"")) for text in line.split()], _PIP)


def _begin(arguments: Arguments) -> Install:
    install = Install(Ecosystem.PYPI, indexes=named_indexes(arguments))
    install.requirements = arguments.values("-r", "--requirement", "--requirements", "--with-requirements")
    install.constraints = arguments.texts("-c", "--constraint", "--constraints")
    install.directory = arguments.last("--directory", "--project", default=".")
    for links in arguments.texts("-f", "--find-links"):
        install.findings.append(unchecked(links, "packages may come from here, where they could not be vetted"))
    return install


def _pip_install(arguments: Arguments) -> Install:
    install = replace(_begin(arguments), takes_pins=True)
    if arguments.has("--no-index"):
        install.indexes = ("--no-index",)
    # What is installed as editable is a directory or a repository, whatever it looks like.
    editable = arguments.values("-e", "--editable")
    places = [word if "://" in word.text else replace(word, text=f"./{word.text}") for word in editable]
    return install.add([*places, *arguments.operands])


def _with(arguments: Arguments) -> Install:
    install = _begin(arguments)
    for word in arguments.values("--with", "-w"):
        several = re.split(r",(?=\s*[A-Za-z][^\]]*(?:\[|$))", word.text)
        install.add([word] if len(several) == 1 else [Word(text, word.literal) for text in several])
    return install


def _tool(arguments: Arguments) -> list[Word]:
    return [word for word in arguments.operands[:1] if not re.fullmatch(r"python[\d.]*(@.*)?|.*\.py", word.text)]


def _uv_tool(arguments: Arguments) -> Install:
    install = _with(arguments)
    if source := arguments.values("--from"):
        return install.add(source)
    others = len(install.named)
    for at, named in enumerate(install.add(_tool(arguments)).named[others:], others):
        spelling = (named.package.spelling[0].replace("==", "@"), "")
        install.named[at] = Named(replace(named.package, spelling=spelling), named.word)
    return install
