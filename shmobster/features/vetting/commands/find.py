"""Finds the installs and the downloaded scripts in a shell command."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from shmobster.features.vetting.commands import node, python
from shmobster.features.vetting.commands.downloads import Download, downloads_in
from shmobster.features.vetting.commands.install import Install
from shmobster.features.vetting.commands.options import read_arguments
from shmobster.features.vetting.commands.words import Command, Word, commands_in, starts
from shmobster.features.vetting.findings import CheckError, Finding, unchecked
from shmobster.features.vetting.package import Ecosystem
from shmobster.shell.classification import Invocation

_MANAGERS: dict[str, Callable[[tuple[Word, ...]], Install | None]] = {
    r"pip[\d.]*": python.pip,
    r"python[\d.]*|py|pypy3?|\$\{?PYTHON\w*\}?": python.python,
    "uv": python.uv,
    "uvx": python.uvx,
    "pipx": python.pipx,
    "poetry": python.poetry,
    "npm": node.npm,
    "npx|bunx": node.npx,
    "pnpm": node.pnpm,
    "pnpx": node.pnpx,
    "yarn|yarnpkg": node.yarn,
    "bun": node.bun,
}
MANAGER = re.compile("|".join(_MANAGERS))
_AGENT = re.compile("claude|codex|gemini|qwen|cursor-agent")
_AGENT_VALUED = frozenset(["-s", "-e", "-t", "-H", "--scope", "--env", "--transport", "--header", "--url", "--timeout"])
_EDITS_FILES = re.compile("git|gh|cp|mv|ln|sed|tee|patch|tar|unzip|rsync|curl|wget|pip-compile")
_INDEX_VARIABLES = {
    Ecosystem.PYPI: ("PIP_INDEX_URL|UV_INDEX_URL|UV_DEFAULT_INDEX", "PIP_EXTRA_INDEX_URL|UV_EXTRA_INDEX_URL|UV_INDEX"),
    Ecosystem.NPM: ("(?:NPM|BUN)_CONFIG_REGISTRY|YARN_REGISTRY|YARN_NPM_REGISTRY_SERVER", "NPM_CONFIG_@.*:REGISTRY"),
}
_MAX_HANDOVERS = 4


@dataclass
class Plan:
    """What one piece of shell would bring in."""

    script: str
    installs: list[Install] = field(default_factory=list)
    downloads: list[Download] = field(default_factory=list)
    server_configs: list[str] = field(default_factory=list)  # JSON, handed to a coding agent
    findings: list[Finding] = field(default_factory=list)


def plan_of(script: str, env: dict[str, str] | None = None, *, is_server: bool = False) -> Plan:
    try:
        commands = list(commands_in(script))
    except CheckError as error:
        return Plan(script, findings=[unchecked("", error)])
    plan = Plan(script, downloads=list(downloads_in(commands)))
    exported, directory, changed = dict(env or {}), ".", False
    for command in commands:
        program, words = command.words[0].text, command.words
        own = dict(text.split("=", 1) for text in (*command.assignments, *(w.text for w in words)) if "=" in text)
        if program == "export":
            exported |= own
        elif program in ("cd", "pushd"):
            directory = posixpath.join(directory, _entered(words))
        server = _server_command(words, plan)
        words += (Word("what xargs reads", literal=False),) if program == "xargs" else ()
        for install in _installs(server or words):
            install.directory = posixpath.normpath(posixpath.join(directory, install.directory))
            install.indexes = install.indexes or _indexes(install.ecosystem, exported | own)
            install.is_server, install.after_changes = is_server or bool(server), changed
            plan.installs.append(install)
        changed = changed or _may_edit_files(command)
    return plan


def add_unseen(plan: Plan, calls: Iterable[Invocation]) -> None:
    """The gate sees through more wrappers, and through variables. What only it finds is vetted but cannot be pinned."""
    seen = {package.name for install in plan.installs for package in install.packages}
    for call in calls:
        words = (Word(call.program), *(Word(word.text, word.literal) for word in call.args))
        for install in _installs(words) if not call.is_wrapper else ():
            if (names := {package.name for package in install.packages} - seen) or not plan.installs:
                install.indexes = install.indexes or _indexes(install.ecosystem, {k: v.text for k, v in call.env})
                plan.installs.append(install)
                seen |= names


def _entered(cd: tuple[Word, ...]) -> str:
    if len(cd) == 1:
        return "~"
    return "$OLDPWD" if cd[-1].text == "-" else cd[-1].text


def _installs(words: tuple[Word, ...]) -> Iterator[Install]:
    for _ in range(_MAX_HANDOVERS):
        if not (words := starts(words, MANAGER)):
            return
        read = next(read for names, read in _MANAGERS.items() if re.fullmatch(names, words[0].program))
        if (install := read(words[1:])) is None:
            return
        if install.named or install.findings or install.requirements or install.projects:
            yield replace(install, program=words[0])
        words = install.runs


def _server_command(words: tuple[Word, ...], plan: Plan) -> tuple[Word, ...]:
    """What `claude mcp add` and its like would start."""
    words = starts(words, _AGENT)
    verb = [word.text for word in words[1:3]]
    if verb == ["mcp", "add-json"]:
        plan.server_configs += [word.text for word in words[3:] if word.text.lstrip().startswith("{")]
    if verb != ["mcp", "add"]:
        return ()
    rest = words[3:]
    if dashes := next((at for at, word in enumerate(rest, 1) if word.text == "--"), 0):
        if starts(rest[dashes:], MANAGER):
            return rest[dashes:]
        rest = rest[: dashes - 1] + rest[dashes:]
    named = read_arguments(rest, _AGENT_VALUED, to_operand=True)
    return (replace(words[0], text="env"), *named.operands[1:])


def _indexes(ecosystem: Ecosystem, env: dict[str, str]) -> tuple[str, ...]:
    main, extra = (
        [url for name, value in env.items() if re.fullmatch(names, name.upper()) for url in value.split()]
        for names in _INDEX_VARIABLES[ecosystem]
    )
    return (*(main[-1:] or [""]), *extra) if main or extra else ()


def _may_edit_files(command: Command) -> bool:
    manifests = (".txt", ".in", ".json", ".toml", ".lock", ".yaml", ".npmrc")
    return bool(_EDITS_FILES.fullmatch(command.words[0].program)) or any(f.endswith(manifests) for f in command.writes)
