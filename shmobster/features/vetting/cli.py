"""`shmobster vet`."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shmobster.errors import ShmobsterError
from shmobster.settings.options import HomeOption

if TYPE_CHECKING:
    from shmobster.features.vetting.findings import Finding
    from shmobster.features.vetting.intake import Intake
    from shmobster.features.vetting.report import Report


def vet(
    text: Annotated[
        list[str] | None, typer.Argument(help="A command, a message or files. Default: the input, or a hook's JSON.")
    ] = None,
    jsonl: Annotated[
        bool, typer.Option("--jsonl", help='Read lines {"text", "name"?}, and write a line each.')
    ] = False,
    offline: Annotated[
        bool, typer.Option("--offline", help="Judge names and text alone, and ask no registry.")
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 2 for ask as well as for stop.")] = False,
    clean: Annotated[bool, typer.Option("--clean", help="Print one file without its hidden text.")] = False,
    home: HomeOption = None,
) -> None:
    """Vet packages, MCP configs and rules files. Exits with 0 for ok, 1 for ask and 2 for stop."""
    from shmobster.redaction import Redactor
    from shmobster.redaction.hidden import reveal_hidden
    from shmobster.text import counted

    judge, redactor = _Judge(home, offline), Redactor()
    if jsonl:
        for line in filter(bytes.strip, sys.stdin.buffer):
            print(json.dumps(_answer(judge(_row(line)), redactor.redact)), flush=True)
        return
    if clean:
        _print_cleaned(text or [])
        return
    try:
        report = judge(_gather(text or [], offline))
    except ShmobsterError as error:
        # A strict hook must not let a command through because it could not be vetted.
        print(f"shmobster: {error}", file=sys.stderr)
        raise typer.Exit(2 if strict else 1) from error
    lines = [f"{report.level.word}: {counted(len(report.packages), 'package')}{', offline' if offline else ''}"]
    lines += [*report.lines(), *(f"Corrected command: {command}" for command in report.corrected)]
    # A hook's caller reads the reason from standard error.
    print(reveal_hidden(redactor.redact("\n".join(lines))), file=sys.stderr if report.level else sys.stdout)
    raise typer.Exit(2 if strict and report.level else report.level)


@dataclass
class _Judge:
    """Most input names no package, and then nothing that talks to a registry is even imported."""

    home: Path | None
    offline: bool

    def __call__(self, intake: Intake) -> Report:
        return intake.offline_report() if self.offline or not intake.packages else self._online(intake)

    @cached_property
    def _online(self) -> Callable[[Intake], Report]:
        import anyio

        from shmobster.features.vetting.cache import Cache
        from shmobster.features.vetting.terminal import registries_of, vet_online
        from shmobster.settings.home import Home

        config, cache = registries_of(Home.find(self.home)), Cache()
        return lambda intake: anyio.run(vet_online, intake, config, cache)


def _row(line: bytes) -> Intake:
    from shmobster.features.vetting.findings import unchecked
    from shmobster.features.vetting.intake import Intake

    intake = Intake()
    match _as_json(line):
        case {"text": str(text)} as row if isinstance(name := row.get("name") or "", str):
            intake.add_text(text, name)
        case _:
            intake.findings.append(unchecked("", 'this line is not a JSON object with a string "text"'))
    return intake


def _as_json(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return None


def _answer(report: Report, redact: Callable[[str], str]) -> dict[str, object]:
    def shown(finding: Finding) -> dict[str, object]:
        where = {"subject": redact(finding.subject), "line": finding.line or None}
        return {"level": finding.level.word, "check": finding.check, **where, "message": redact(finding.message)}

    every = report.findings
    answer: dict[str, object] = {
        "packages": sorted(
            {str(vetted.package) for vetted in report.packages if vetted.package.ecosystem.is_looked_up}
        ),
        "verdict": report.level.word,
        "findings": [shown(finding) for finding in every if finding.level],
    }
    notes = [shown(finding) for finding in every if not finding.level]
    return answer | ({"notes": notes} if notes else {})


def _gather(words: list[str], offline: bool) -> Intake:
    from shmobster.features.vetting.commands.find import plan_of
    from shmobster.features.vetting.intake import MAX_MANIFEST, Intake, as_text

    intake = Intake()
    if words and all(os.path.isfile(word) for word in words):  # noqa: PTH113  (a long command is no error here)
        for word in words:
            intake.add_text(as_text(_read(word) or b""), word)
        return intake
    if len(words) == 1 and re.fullmatch(r"[^\s:]*[./][^\s:]*", words[0]):
        raise typer.BadParameter(f"there is no file {words[0]}")
    given = " ".join(words).encode(errors="replace") if words else sys.stdin.buffer.read(MAX_MANIFEST)
    match _as_json(given):
        case {"tool_input": {"command": str(command)}}:
            intake.add_plan(plan_of(command))
            intake.add_other_installs(command)
        case _:
            intake.add_text(as_text(given))
    installs = [install for plan in intake.plans for install in plan.installs]
    if any(not offline or one.requirements or one.projects or one.prefers_local for one in installs):
        import anyio
        import anyio.to_thread

        from shmobster.features.vetting.project import Project

        anyio.run(Project(lambda path: anyio.to_thread.run_sync(_read, path)).extend, intake)
    return intake


def _read(path: str) -> bytes | None:
    from shmobster.features.vetting.findings import CheckError
    from shmobster.features.vetting.intake import MAX_MANIFEST

    try:
        if not Path(path).is_file():
            return None
        if Path(path).stat().st_size > MAX_MANIFEST:
            raise CheckError(f"{path} is larger than {MAX_MANIFEST // 1_000_000} MB")
        return Path(path).read_bytes()
    except OSError as error:
        raise CheckError(f"{path} cannot be read: {error.strerror}") from error


def _print_cleaned(words: list[str]) -> None:
    from shmobster.features.vetting.files.rules import cleaned

    if len(words) != 1 or (content := _read(words[0])) is None:
        raise typer.BadParameter("--clean takes the path of one file")
    try:
        sys.stdout.buffer.write(cleaned(words[0], content.decode("utf-8-sig")).encode())
    except UnicodeDecodeError as error:
        raise typer.BadParameter(f"{words[0]} is not UTF-8 text") from error
