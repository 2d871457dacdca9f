"""Finds `curl … | sh` and its kin."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from shmobster.features.vetting.findings import Check, Finding, Level
from shmobster.shell.classification import Arguments, Invocation, Position
from shmobster.text import excerpt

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


def downloads_in(calls: Sequence[Invocation]) -> Iterator[Download]:
    """The downloads among these calls that another of them runs."""
    started = {posixpath.basename(name) for call in calls for name in _files_started(call)}
    interpreted = {id(source) for call in calls for source in _sources_of_code(call)}
    for call in (call for call in calls if call.is_("downloader")):
        arguments = call.arguments
        urls = [*arguments.operands, *arguments.values("--url")]
        saved_as = _saved_as(call.name, arguments, urls[0].text) if urls else ""
        files = {posixpath.basename(name) for name in (saved_as, *(word.text for word in call.writes)) if name}
        if urls and (files & started or (not saved_as and id(call) in interpreted)):
            plain = call.name in ("curl", "wget") and not any(_NOT_PLAIN.match(o.name) for o in arguments.options)
            replaceable = plain and len(urls) == 1 and not any(word.is_substituted for word in call.args)
            yield Download(urls[0].text, call.position if replaceable else (), saved_as)


def _saved_as(program: str, arguments: Arguments, url: str) -> str:
    is_wget = program == "wget"
    if given := arguments.texts(*(("-O", "--output-document") if is_wget else ("-o", "--output"))):
        return "" if given[-1] in ("-", "/dev/stdout") else given[-1]
    if is_wget or arguments.has("-O", "--remote-name"):
        folder = arguments.texts("-P", "--directory-prefix", "--output-dir")[-1:]
        return posixpath.join(*folder, posixpath.basename(url.partition("?")[0]))
    return ""


def _sources_of_code(call: Invocation) -> Iterator[Invocation]:
    """The calls whose output this one runs."""
    if call.script == "":
        yield from call.fed_by
    if call.is_("interpreter") and call.arguments.operand(0).startswith(("$(", "<(", "`")):
        yield from call.given


def _files_started(call: Invocation) -> Iterator[str]:
    if call.script:
        yield call.script
    if "/" in call.program:
        yield call.program
