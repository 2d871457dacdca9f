"""Shows changes to people: a summary by file, what a diff would hide, and the diff."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from shmobster.call import Call
from shmobster.conversation.message import Code, Part, Text
from shmobster.diff import unified
from shmobster.errors import ActionError
from shmobster.offload import off_loop
from shmobster.redaction import Redactor, holds_marker
from shmobster.redaction.hidden import reveal_hidden
from shmobster.redaction.secret_files import MASK
from shmobster.sandbox.workspace import MEGABYTE, Workspace
from shmobster.settings.patterns import matcher
from shmobster.text import counted

FILE, EXECUTABLE, LINK, FOLDER = "100644", "100755", "120000", "040000"
MAX_DIFF_CHARACTERS = 2 * MEGABYTE
_RUN_BY_THEMSELVES = """
    .envrc .husky/ .githooks/ .pre-commit-config.yaml lefthook.y*ml .github/workflows/ .github/actions/ .gitlab-ci.yml
    .circleci/ .buildkite/ Jenkinsfile azure-pipelines.yml .travis.yml .devcontainer/ **/.vscode/tasks.json
    **/.vscode/settings.json .mcp.json **/.claude/settings*.json *.pth sitecustomize.py usercustomize.py .pnpmfile.cjs
"""


@dataclass(frozen=True)
class Version:
    """What is at one path. A link's content is its target."""

    mode: str
    content: bytes = b""

    @property
    def is_text(self) -> bool:
        """Whether it is a file that a diff can show."""
        return self.mode in (FILE, EXECUTABLE) and b"\0" not in self.content


@dataclass(frozen=True)
class FileChange:
    """One path, before and after. None stands for nothing there."""

    old: Version | None
    new: Version | None
    old_is_known: bool = True  # false for a large file whose old content was not kept


async def shown(call: Call, workspace: Workspace, redactor: Redactor, changes: Mapping[str, FileChange]) -> list[Part]:
    """The parts of a message that show these changes in full."""

    def clean(text: str) -> str:
        return workspace.conceal(call.policy, reveal_hidden(redactor.redact(text)))

    return await off_loop(call.place.channel, partial(_parts, changes, clean))


def refuse_masks(changes: Mapping[str, FileChange]) -> None:
    """Raises ActionError if a file gains a secret file's mask, which could then pass for the real value."""

    def masks(version: Version | None) -> int:
        return len(re.findall(MASK.pattern.encode(), version.content)) if version else 0

    if paths := [path for path, one in changes.items() if one.old_is_known and masks(one.new) > masks(one.old)]:
        raise ActionError(
            f"{named(paths)} holds a mask that was copied from a secret file, and is no real value. Take it out first"
        )


def named(paths: Sequence[str]) -> str:
    """Some paths, for a sentence."""
    more = f" and {len(paths) - 10:,} more" if len(paths) > 10 else ""
    return ", ".join(map(_name, paths[:10])) + more


def _parts(changes: Mapping[str, FileChange], clean: Callable[[str], str]) -> list[Part]:
    runs_itself = matcher(_RUN_BY_THEMSELVES.split())
    lines, warnings, diffs, size = [], [], [], 0
    for path, change in changes.items():
        name, old, new = _name(path), _text(change.old, clean), _text(change.new, clean)
        diff = ""
        if old is not None and new is not None and change.old_is_known:
            diff = unified(
                old, new, f"a/{name}" if change.old else "/dev/null", f"b/{name}" if change.new else "/dev/null"
            )
        if (size := size + len(diff)) > MAX_DIFF_CHARACTERS:
            raise ActionError(f"the diff is over {MAX_DIFF_CHARACTERS:,} characters, which nobody can review")
        marks = [line[:1] for line in diff.split("\n")[2:]]
        kind = "deleted" if not change.new else "changed" if change.old else "added"
        lines.append(f"{kind:<8}{name}" + (f"  +{marks.count('+')} -{marks.count('-')}" if diff else ""))
        facts = [*_hidden_by_a_diff(change, diff), *(["can run by itself"] if change.new and runs_itself(path) else [])]
        warnings += [f"{name} {', and '.join(facts)}."] if facts else []
        diffs.append(diff)
    parts: list[Part] = [Code(clean("\n".join(lines)))]
    parts += [Text(clean("\n".join(["Look closely:", *warnings])))] if warnings else []
    return [*parts, Code("".join(diffs), "diff")] if size else parts


def _hidden_by_a_diff(change: FileChange, diff: str) -> Iterator[str]:
    old, new = change.old, change.new
    if not new:
        return
    if new.mode == LINK:
        yield f"is a symbolic link to {_name(os.fsdecode(new.content))}"
    elif not new.is_text or (old and old.mode != LINK and not old.is_text) or not change.old_is_known:
        yield f"is binary or very large ({counted(len(new.content), 'byte')}), so no diff shows it"
    elif old and old.content != new.content and not diff:
        yield "changes only in text that is hidden here"
    elif any(holds_marker(line) for line in diff.split("\n") if line.startswith("+")):
        yield "gains what looks like a secret, which is hidden here and would be written as it is"
    elif old and _new_lines(old, new) > sum(line.startswith("+") for line in diff.split("\n")[2:]):
        yield "also changes in text that is hidden here, such as a secret"
    if old and old.mode == LINK and new.mode != LINK:
        yield "was a symbolic link"
    if (new.mode == EXECUTABLE) != bool(old and old.mode == EXECUTABLE):
        yield "becomes executable" if new.mode == EXECUTABLE else "is no longer executable"


def _new_lines(old: Version, new: Version) -> int:
    """The fewest lines that a diff of the real bytes could add."""
    before, after = (Counter(version.content.removesuffix(b"\n").split(b"\n")) for version in (old, new))
    return (after - before).total() if new.content else 0


def _text(version: Version | None, clean: Callable[[str], str]) -> str | None:
    """Redacted whole, before the diff cuts lines out of it. None for a binary file."""
    if not version:
        return ""
    if version.mode != LINK and not version.is_text:
        return None
    return clean(version.content.decode(errors="backslashreplace"))


def _name(path: str) -> str:
    text = os.fsencode(path).decode(errors="backslashreplace")
    return reveal_hidden(text).replace("\n", "\\n")
