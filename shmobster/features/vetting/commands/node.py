"""What npm, pnpm, yarn and bun would install."""

import re
from dataclasses import replace

from shmobster.features.vetting.commands.install import Install, Named
from shmobster.features.vetting.commands.options import Arguments, read_arguments
from shmobster.features.vetting.commands.words import Word, word_set
from shmobster.features.vetting.package import Ecosystem, Package, parse

# The flags that take a value.
_SHARED = "--registry --loglevel --cache --cache-dir --tag --omit --cpu --os --libc --proxy --https-proxy --cafile"
_NPM = word_set(f"""
    {_SHARED} -w -C --workspace --prefix --include --only --also --install-strategy --save-prefix --before --otp
    --userconfig --globalconfig --location --scope --script-shell --audit-level --package --call --fetch-retries
    --fetch-timeout --maxsockets --node-options --min-release-age --lockfile-version --access
""")
_PNPM = word_set(f"""
    {_SHARED} -F -C --filter --filter-prod --dir --prefix --store-dir --virtual-store-dir --global-dir --modules-dir
    --lockfile-dir --reporter --package --allow-build --network-concurrency --child-concurrency --save-prefix
    --package-import-method --save-catalog-name
""")
_YARN = word_set(f"""
    {_SHARED} --cwd --modules-folder --cache-folder --global-folder --mutex --network-timeout --network-concurrency
    --mode --prefix --package
""")
_BUN = word_set(f"{_SHARED} -F --cwd --filter --backend --config --linker --network-concurrency --package")
_RUNNER = frozenset({"-p", "-c"})
_NPM_INSTALL = word_set("""
    install i in ins inst insta instal isnt isnta isntal isntall add it install-test
""")
_NPM_CLEAN = frozenset(["ci", "clean-install", "ic", "install-clean", "isntall-clean", "cit", "install-ci-test"])
_NPM_LOCKS = ("npm-shrinkwrap.json", "package-lock.json")


def npm(words: tuple[Word, ...]) -> Install | None:
    command = read_arguments(_without_booleans(words), _NPM, to_operand=True)
    if command.verb in _NPM_INSTALL | _NPM_CLEAN:
        return _add(command.then(_NPM), _NPM_LOCKS)
    if command.verb in ("exec", "x"):
        return _run(command.then(_NPM | {"-c"}), prefers_local=True)
    if command.verb in ("update", "up", "upgrade"):
        return replace(_begin(command.then(_NPM)), projects=["."])
    return _create(command.then(_NPM)) if command.verb in ("create", "init", "innit") else None


def npx(words: tuple[Word, ...]) -> Install:
    return _run(read_arguments(_without_booleans(words), _NPM | _RUNNER, to_operand=True), prefers_local=True)


def pnpx(words: tuple[Word, ...]) -> Install:
    return _run(read_arguments(words, _PNPM | {"-p"}, to_operand=True))


def pnpm(words: tuple[Word, ...]) -> Install | None:
    return _manager(read_arguments(words, _PNPM, to_operand=True), _PNPM, "pnpm-lock.yaml")


def bun(words: tuple[Word, ...]) -> Install | None:
    return _manager(read_arguments(words, _BUN, to_operand=True), _BUN, "bun.lock")


def yarn(words: tuple[Word, ...]) -> Install | None:
    command = read_arguments(words, _YARN, to_operand=True)
    if not command.operands and not command.has("-v", "--version"):
        return _add(command, ("yarn.lock",))
    for _ in range({"global": 1, "workspace": 2}.get(command.verb, 0)):
        command = command.then(_YARN, to_operand=True)
    return _manager(command, _YARN, "yarn.lock")


def _manager(command: Arguments, valued: frozenset[str], lock_file: str) -> Install | None:
    if command.verb in ("add", "a", "install", "i", "ci"):
        return _add(command.then(valued), (lock_file,))
    if command.verb in ("dlx", "x"):
        return _run(command.then(valued | {"-p"}, to_operand=True), prefers_local=command.verb == "x")
    if command.verb in ("update", "up", "upgrade"):
        return replace(_begin(command.then(valued)), projects=["."])
    return _create(command.then(valued, to_operand=True)) if command.verb == "create" else None


def _without_booleans(words: tuple[Word, ...]) -> list[Word]:
    """npm reads `--fund false` as one option."""
    flags = [False, *(word.text.startswith("--") for word in words)]
    return [word for word, after in zip(words, flags, strict=False) if not (after and word.text in ("true", "false"))]


def _begin(arguments: Arguments) -> Install:
    scoped = [value.text for flag, value in arguments.options if value and flag.endswith(":registry")]
    indexes = arguments.texts("--registry")[-1:] or ([""] if scoped else [])
    directory = arguments.last("--prefix", "-C", "--dir", "--cwd", default=".")
    return Install(Ecosystem.NPM, indexes=(*indexes, *scoped), directory=directory)


def _add(arguments: Arguments, lock_files: tuple[str, ...]) -> Install:
    install = _begin(arguments).add(arguments.operands)
    for tag in arguments.texts("--tag"):
        install.named = [Named(replace(n.package, wanted=n.package.wanted or tag), n.word) for n in install.named]
    if all(word.text == "." for word in arguments.operands):
        install.projects, install.lock_files = ["."], lock_files
    return install


def _run(arguments: Arguments, *, prefers_local: bool = False) -> Install:
    if named := arguments.values("-p", "--package"):
        return _begin(arguments).add(named)
    install = replace(_begin(arguments), prefers_local=prefers_local).add(arguments.operands[:1])
    # `npx pnpm add x` installs x too.
    return replace(install, runs=(*(Word(named.package.name) for named in install.named), *arguments.operands[1:]))


def _create(arguments: Arguments) -> Install:
    """`npm create x` runs create-x."""
    install = _begin(arguments)
    for word in arguments.operands[:1]:
        found = re.fullmatch(r"(@[^/@]+)?/?([\w.-]*)(@.*)?", word.text)
        if not found or not word.literal or word.text.startswith("."):
            return install.add([word])
        scope, name, version = found.groups("")
        package = parse(Ecosystem.NPM, f"{scope}{'/' if scope else ''}create{'-' if name else ''}{name}{version}")
        if isinstance(package, Package):
            install.named.append(Named(replace(package, spelling=(f"{word.text.removesuffix(version)}@", "")), word))
    return install
