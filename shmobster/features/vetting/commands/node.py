"""What a call of npm, pnpm, yarn, bun or one of their runners would install."""

import re
from dataclasses import replace
from itertools import pairwise

from shmobster.features.vetting.commands.install import Install, Named
from shmobster.features.vetting.package import Ecosystem, Package, parse
from shmobster.shell.classification import Installs, Invocation, Word


def node_install(call: Invocation) -> Install:
    """Reads the call's arguments as its rule's `installs` says."""
    arguments, operands = call.arguments, _operands(call)
    scoped = [option.value.text for option in arguments.options if option.value and option.name.endswith(":registry")]
    indexes = arguments.texts("--registry")[-1:] or ([""] if scoped else [])
    install = Install(Ecosystem.NPM, indexes=(*indexes, *scoped))
    match call.traits.installs:
        case Installs.UPGRADES:
            return replace(install, projects=["."])
        case Installs.INITIALIZER:
            return _create(install, operands[0]) if operands else install
        case Installs.TOOL | Installs.MISSING_TOOL as kind:
            named = arguments.values("-p", "--package")
            install.prefers_local = kind is Installs.MISSING_TOOL and not named
            return install.add(named or operands[:1])
    install.add(operands)
    for tag in arguments.texts("--tag"):
        install.named = [Named(replace(n.package, wanted=n.package.wanted or tag), n.word) for n in install.named]
    if all(word.text == "." for word in operands):
        install.projects, install.lock_files = ["."], call.traits.locks
    return install


def _operands(call: Invocation) -> list[Word]:
    """npm reads `--fund false` as one option."""
    values = {
        id(word) for flag, word in pairwise(call.args) if flag.text[:2] == "--" and word.text in ("true", "false")
    }
    return [word for word in call.arguments.operands if id(word) not in values]


def _create(install: Install, word: Word) -> Install:
    """`npm create x` runs create-x."""
    found = re.fullmatch(r"(@[^/@]+)?/?([\w.-]*)(@.*)?", word.text)
    if not found or word.is_substituted or word.text.startswith("."):
        return install.add([word])
    scope, name, version = found.groups("")
    package = parse(Ecosystem.NPM, f"{scope}{'/' if scope else ''}create{'-' if name else ''}{name}{version}")
    if isinstance(package, Package):
        install.named.append(Named(replace(package, written=word.text.removesuffix(version)), word))
    return install
