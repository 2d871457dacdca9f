"""Reads a branch before any of it runs: what it changes, which of that is tests, and what it may not change."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import anyio.to_thread

from shmobster.features.receipts.git import SUBMODULE, SYMLINK, Changed, ScratchRepos
from shmobster.features.receipts.harness import find_harness
from shmobster.features.receipts.rules import DEFINES_TESTS, SHELL_FILES, Rules, is_manifest, only_inert_parts_differ
from shmobster.redaction import Redactor
from shmobster.settings.patterns import covers
from shmobster.settings.policy import Policy
from shmobster.settings.verify import Verify

MAX_FILES = 1000
ADDS_A_SECRET = "it adds what looks like a secret; no commit of the branch may hold one"
_ATTRIBUTES = rb"(?:(?:#\[[^\]\n]*\]|//[^\n]*\n)\s*){0,9}"
# Rust keeps a file's tests inside it: in a module, or as functions at its top level.
TEST_MODULE = re.compile(
    rb"^%b#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?test\b)[^\]\n]*\]\s*%b" % (_ATTRIBUTES, _ATTRIBUTES)
    + rb"(?:pub\S* )?(?:mod \w+|(?:async )?fn \w+\(\)[^{;]*)\s*\{(?:[^\n]*\}\r?$|.*?^\})",
    re.MULTILINE | re.DOTALL,
)


@dataclass
class Inspection:
    """What a branch does to the tests."""

    objections: list[str] = field(default_factory=list)
    added: tuple[str, ...] = ()  # test files
    edited: list[str] = field(default_factory=list)
    modules: dict[str, tuple[bytes, bytes]] = field(default_factory=dict)  # a file's own tests, before and after
    doubts: list[str] = field(default_factory=list)  # objections that hold only if no runner counts the tests

    @property
    def files(self) -> list[str]:
        """The test files that it adds or changes."""
        return [*self.added, *self.edited]

    @property
    def has_edits(self) -> bool:
        """Whether it changes tests that the base has."""
        return bool(self.edited or self.modules)


async def inspect(
    repos: ScratchRepos, verify: Verify, repro: str, base: str, at_base: dict[str, str], changes: Sequence[Changed]
) -> Inspection:
    """Judge each change. `at_base` has the mode of each file of the commit `base`."""
    rules = await _rules(repos, verify, repro, base, at_base, changes)
    found = Inspection(added=rules.new_tests(changes))
    contents = await repos.contents(changes)

    def judge(change: Changed) -> None:
        path, versions = change.path, contents[change.path]
        old, new = (version.content if version else b"" for version in (versions.old, versions.new))
        inert = is_manifest(change) and only_inert_parts_differ(path, old, new)
        if objection := rules.objection(change, inert=inert):
            found.objections.append(objection)
        elif rules.is_editable_test(change):
            found.edited.append(path)
            found.doubts += _weakenings(path, old, new, is_run_directly=rules.is_run_directly(path))
        elif path.endswith(".rs") and old and new and _test_modules(old) != _test_modules(new):
            found.modules[path] = _test_modules(old), _test_modules(new)
        elif call := rules.early_exit(path, old, new):
            found.doubts.append(f"{path} gains `{call}`, which may end the tests early")

    for change in changes:
        await anyio.to_thread.run_sync(judge, change)
    return found


def out_of_bounds(policy: Policy, changes: Collection[Changed]) -> str | None:
    """Why these changes cannot even be shown, if they cannot."""
    if not 0 < len(changes) <= MAX_FILES:
        return f"it must change 1 to {MAX_FILES:,} files, and its commits change {len(changes):,}"
    excluded = next(filter(covers(policy.exclude), (change.path for change in changes)), None)
    return f"it changes {excluded}, which this channel's policy excludes" if excluded else None


async def adds_a_secret(repos: ScratchRepos, redactor: Redactor, base: str, commit: str) -> bool:
    """Whether any of the branch's commits does. They are all pushed, so one that a later commit removes counts."""
    lines = (await repos.log(base, commit)).split(b"\n")
    added = b"\n".join(line.lstrip(b"+") for line in lines if not line.startswith((b"-", b" -", b"@@")))
    return bool(await anyio.to_thread.run_sync(redactor.byte_spans, added))


async def _rules(
    repos: ScratchRepos, verify: Verify, repro: str, base: str, at_base: dict[str, str], changes: Sequence[Changed]
) -> Rules:
    async def read(path: str) -> str:
        return os.fsdecode(await repos.git("cat-file", "blob", f"{base}:{path}"))

    files = {path for path, mode in at_base.items() if mode != SUBMODULE}
    harness = await find_harness(verify.suite, repro, files, read, repos.job.policy.setup)
    rules = await anyio.to_thread.run_sync(Rules, verify, harness, at_base)
    code = [change.path for change in changes if change.path.endswith((".py", "js", "ts")) and not change.added]
    rules.other_tests.update(await repos.holding(DEFINES_TESTS, base, code))
    scripts = [path for path in files if path.endswith((*SHELL_FILES, ".bats"))]
    for path in (change.path for change in changes if change.path.endswith(SHELL_FILES) and not change.added):
        name = re.sub(r"[^\w-]", ".", posixpath.basename(path))
        if await repos.holding([rf"(^|[;&|]) *(\.|source) +[^;&|]*{name}"], base, scripts):
            rules.sourced.add(path)
    for link in [path for path, mode in at_base.items() if mode == SYMLINK and rules.protects(path)]:
        rules.linked.add(posixpath.normpath(posixpath.join(posixpath.dirname(link), await read(link))))
    return rules


def _weakenings(path: str, old: bytes, new: bytes, *, is_run_directly: bool) -> Iterator[str]:
    if is_run_directly and not new.startswith(old.rstrip()):
        yield f"it changes {path} other than by adding to its end"
    elif new.count(b"\n") < old.count(b"\n"):
        yield f"it shortens {path}"


def _test_modules(content: bytes) -> bytes:
    return b"\n".join(TEST_MODULE.findall(content))
