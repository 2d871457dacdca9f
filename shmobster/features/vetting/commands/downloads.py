"""Finds `curl … | sh` and its kin."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from shmobster.features.vetting.commands.options import Arguments, read_arguments
from shmobster.features.vetting.commands.words import SHELLS, Command, Position, Word, starts, word_set
from shmobster.features.vetting.findings import Check, Finding, Level
from shmobster.text import excerpt

_FETCHERS = re.compile(r"curl|wget|(?i:iwr|irm|invoke-(?:webrequest|restmethod))")
_INTERPRETERS = re.compile("|".join([*SHELLS, r"python[\d.]*|node|perl|ruby|php|pwsh|source|\.|eval|(?i:iex)"]))
_CURL = word_set("""
    -o -H -d -u -X -A -m -x -K -F -T -b -e -w --output --header --data --data-raw --data-binary --json --user
    --request --user-agent --max-time --connect-timeout --retry --retry-delay --proto --proto-redir --proxy --config
    --form --upload-file --cookie --cacert --url --output-dir --write-out
""")
_WGET = word_set("-O -o -P -T -t -U --output-document --directory-prefix --header --timeout --tries")
_VALUED = {"curl": _CURL, "wget": _WGET}
# With any of these the answer depends on more than the URL, or is more than the script.
_NOT_PLAIN = re.compile(
    r"-[HduXKFTbwiI]|--(header|data|json|user$|request|config|form|upload|cookie|post|method|write)"
)


@dataclass(frozen=True)
class Download:
    """A file that a command fetches and then runs."""

    url: str
    position: Position  # of the fetching command; empty if a copy cannot stand in for it
    saved_as: str = ""  # empty: it is printed

    @property
    def is_plain(self) -> bool:
        return bool(self.position)

    @property
    def subject(self) -> str:
        return excerpt(self.url)

    def unread(self, why: str = "") -> Finding:
        message = "is downloaded and run, and has not been read"
        return Finding(Level.ASK, Check.SCRIPT, self.subject, f"{message}: {why}" if why else message)

    def served_from(self, path: str) -> str:
        """The command that delivers a copy in its place."""
        return f"cp {path} {shlex.quote(self.saved_as)}" if self.saved_as else f"cat {path}"


def downloads_in(commands: Sequence[Command]) -> Iterator[Download]:
    started = {name for command in commands for name in _files_started(command)}
    for command in commands:
        if not (words := starts(command.words, _FETCHERS)):
            continue
        program = words[0].program
        arguments = read_arguments(words[1:], _VALUED.get(program, ()))
        urls = [*arguments.operands, *arguments.values("--url")]
        saved_as = _saved_as(program, arguments, urls[0].text) if urls else ""
        files = {posixpath.basename(name) for name in (saved_as, *command.writes) if name}
        if urls and (files & started or (not saved_as and _feeds_interpreter(command))):
            plain = not any(_NOT_PLAIN.match(flag) for flag, _ in arguments.options) and program in _VALUED
            replaceable = plain and len(urls) == 1 and all(word.literal for word in words)
            inside = all(word.position[-1][1] <= command.position[-1][1] for word in words if word.position)
            yield Download(urls[0].text, command.position if replaceable and inside else (), saved_as)


def _saved_as(program: str, arguments: Arguments, url: str) -> str:
    is_wget = program == "wget"
    if given := arguments.texts(*(("-O", "--output-document") if is_wget else ("-o", "--output"))):
        return "" if given[-1] in ("-", "/dev/stdout") else given[-1]
    if is_wget or arguments.has("-O", "--remote-name"):
        folder = arguments.texts("-P", "--directory-prefix", "--output-dir")[-1:]
        return posixpath.join(*folder, posixpath.basename(url.partition("?")[0]))
    return ""


def _feeds_interpreter(command: Command) -> bool:
    if any(_script_of(stage) in ("", "-", "/dev/stdin") for stage in command.piped_to):
        return True
    if not starts(command.argument_of, _INTERPRETERS):
        return False
    script = _script_of(command.argument_of, inline=True)
    return script is not None and (not script or script.startswith(("$(", "<(", "`")))


def _files_started(command: Command) -> Iterator[str]:
    if script := _script_of(command.words):
        yield posixpath.basename(script)
    words = command.words[1:] if command.words[0].text == "sudo" else command.words
    yield from (word.program for word in words[:1] if "/" in word.text)


def _script_of(words: tuple[Word, ...], *, inline: bool = False) -> str | None:
    """The file that an interpreter runs: empty for its input, None if this is no interpreter or has its own code."""
    if not (words := starts(words, _INTERPRETERS)):
        return None
    is_shell = words[0].program in SHELLS
    arguments = read_arguments(words[1:], ("-o",), to_operand=True)
    if arguments.has("-c") or (not is_shell and arguments.has("-m", "-e", "-p", "-r")):
        return arguments.verb if inline else None
    return "" if is_shell and arguments.has("-s") else arguments.verb
