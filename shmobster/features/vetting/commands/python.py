"""What a call of pip, uv, pipx, poetry or their kin would install."""

import re
import shlex
from dataclasses import replace

from shmobster.features.vetting.commands.install import Install
from shmobster.features.vetting.findings import unchecked
from shmobster.features.vetting.package import Ecosystem
from shmobster.shell.analysis import analyse
from shmobster.shell.classification import Arguments, Installs, Invocation, Word


def python_install(call: Invocation) -> Install:
    """Reads the call's arguments as its rule's `installs` says."""
    arguments, kind = call.arguments, call.traits.installs
    if passed_on := arguments.texts("--pip-args"):
        arguments = replace(arguments, options=arguments.options + read_pip_options(" ".join(passed_on)).options)
    install = _from_options(arguments)
    install.lock_files = () if kind is Installs.UPGRADES else call.traits.locks
    is_uv = call.name.startswith("uv")
    if is_uv or call.name == "pipx":  # elsewhere `--with` names a group of dependencies
        _add_extras(install, arguments.values("--with", "--preinstall", *(["-w"] if is_uv else [])))
    if kind is Installs.REQUIREMENTS:
        return replace(install, requirements=list(arguments.operands))
    if kind in (Installs.PROJECT, Installs.UPGRADES) or (kind is Installs.PACKAGES_OR_PROJECT and not _named(call)):
        return replace(install, projects=[] if arguments.has("--no-sync", "--no-project") else ["."])
    if source := arguments.values("--from", "--spec"):
        return install.add(source)
    if kind is Installs.TOOL:
        return _add_tool(install, call)
    return install.add(_named(call))


def named_indexes(arguments: Arguments) -> tuple[str, ...]:
    """The main index, empty for the usual one, and then the extra ones. Nothing if no flag names any."""
    main = arguments.last("-i", "--index-url", "--default-index", "--pypi-mirror")
    extra = [re.sub(r"^[\w-]+=", "", url) for url in arguments.texts("--extra-index-url", "--index")]
    return (main, *extra) if main or extra else ()


def read_pip_options(line: str) -> Arguments:
    """Reads options for `pip install`, such as a line of them in a requirements file."""
    calls = analyse(shlex.join(["pip", "install", *(text.strip("'\"") for text in line.split())])).all_calls
    return calls[0].arguments if calls else Arguments()


def _from_options(arguments: Arguments) -> Install:
    sources = tuple(name for name in arguments.texts("--source") if name.lower() != "pypi")
    indexes = ("--no-index",) if arguments.has("--no-index") else named_indexes(arguments) or sources
    install = Install(Ecosystem.PYPI, indexes=indexes)
    install.requirements = arguments.values("-r", "--requirement", "--requirements", "--with-requirements")
    install.constraints = arguments.texts("-c", "--constraint", "--constraints")
    for links in arguments.texts("-f", "--find-links"):
        install.findings.append(unchecked(links, "packages may come from here, where they could not be vetted"))
    return install


def _named(call: Invocation) -> list[Word]:
    # What is installed as editable is a directory or a repository, whatever it looks like.
    editable = call.arguments.values("-e", "--editable")
    places = [word if "://" in word.text else replace(word, text=f"./{word.text}") for word in editable]
    # Before Poetry 2, `--optional` took no value.
    optional = call.arguments.values("--optional") if call.name == "poetry" else []
    return [*places, *(call.arguments.operands or optional)]


def _add_extras(install: Install, words: list[Word]) -> None:
    for word in words:
        several = re.split(r",(?=\s*[A-Za-z][^\]]*(?:\[|$))", word.text)
        install.add([word] if len(several) == 1 else [Word(text, word.literal) for text in several])


def _add_tool(install: Install, call: Invocation) -> Install:
    tool = [word for word in call.arguments.operands[:1] if not re.fullmatch(r"python[\d.]*(@.*)?|.*\.py", word.text)]
    return install.add(tool)
