"""Finds the files that make up a project's test run, whatever they are called, by following its commands."""

import posixpath
import re
from collections.abc import Awaitable, Callable, Collection, Iterator
from fnmatch import translate
from itertools import pairwise

import anyio.to_thread

from shmobster.sandbox.job import WORKSPACE
from shmobster.shell.analysis import analyse
from shmobster.shell.classification import Invocation

MAX_FOLLOWED = 50
_TAKES_A_SCRIPT = ("-c", "-f", "-p", "--config", "--require", "--config-file")
_ONLY_READS_IT = ("-n", "--check", "--doctest-modules")
_NOT_RECIPES = ("pyproject.toml", ".npmrc", "Cargo.toml", "go.mod")  # mostly dependencies, which a fix may change
_COMPARES = ("test", "[", "grep", "diff", "cmp")
_CHECK = re.compile(
    r"(?<![a-z])((run|unit|self)?(test|check)s?|repro(duce)?|regress(ions?)?|verify|assert(ion)?s?"
    r"|bug|issue|smoke|suite|ci|expected|golden)(?![a-z])"
)
_RUNS_TESTS = re.compile(
    r"^(?![ \t]*//)[^#\n]*(?:\b(?:pytest|unittest|jest|mocha|vitest|bats)\b|--test\b|(?<![\w.-])tests?/)", re.MULTILINE
)


class Harness:
    """The files that judge a change, and those that its regression command runs."""

    def __init__(self, deciding: Collection[str], regression: Collection[str]) -> None:
        """Names and globs: of what decides a result, and of what the regression command runs, which may be the bug."""
        self.decides, self.reproduces = _matcher(deciding), _matcher(regression)


async def find_harness(
    suite: str, repro: str, files: Collection[str], read: Callable[[str], Awaitable[str]], setup: str = ""
) -> Harness:
    """Follow the commands through the base, whose `files` these are. A script that `setup` runs counts too."""
    suite_run, repro_run = _Commands(suite), _Commands(repro)
    # A command that compares a program's output is itself the test, and that program must stay open to the fix.
    names = set() if suite_run.compares else set(suite_run.run)
    names |= _Commands(setup).run - {"setup.py"} if setup else set()
    pending, seen = [suite_run, repro_run], set[str]()
    while pending:
        commands = pending.pop()
        names |= {*commands.looped_over, *(n for n in commands.run if is_named_as_a_check(posixpath.basename(n)))}
        names |= {name for name in commands.named if re.search("expected|golden", posixpath.basename(name))}
        judges = _matcher(names | commands.recipes)
        for path in sorted(set(filter(_matcher(commands.run | commands.recipes), files)) - seen)[
            : MAX_FOLLOWED - len(seen)
        ]:
            seen.add(path)
            content = await read(path)
            inner = await anyio.to_thread.run_sync(_Commands, _commands(path, content))
            if judges(path) or _RUNS_TESTS.search(content) or inner.looped_over:
                names.add(path)
                pending.append(inner)
    return Harness(names, repro_run.run)


def is_named_as_a_check(name: str) -> bool:
    """Whether a file's name says that it tests something."""
    return bool(_CHECK.search(name.casefold()))


def _commands(path: str, content: str) -> str:
    """The shell commands in a file."""
    if path.endswith("package.json"):
        return "\n".join(re.findall(r'"[\w:-]*test[\w:-]*"\s*:\s*"(.*?)(?<!\\)"', content))
    is_shell = not re.search(r"\.(py|[cm]?[jt]s|rb|pl|php)$", path)
    if posixpath.basename(path).casefold().endswith(("makefile", "justfile", ".mk")):
        return re.sub(r"(?m)^[ \t]*[@-]+", "", content).replace("$$", "$")
    if path.endswith((".ini", ".toml")):  # `commands = pytest tests`
        return re.sub(r"""(?m)^[ \t]*[\w.-]+ *= *|["'\[\],]""", " ", content)
    return content if is_shell else ""


class _Commands:
    """The files that some shell text runs, is configured by and names."""

    def __init__(self, text: str) -> None:
        whole = analyse(text)
        parts = [analyse(line) for line in text.splitlines()] if whole.classification.over_limit else [whole]
        calls = [call for part in parts for call in part.all_calls]
        self.run = {_path(name) for call in calls for name in _run_by(call)}
        self.recipes = {name for call in calls for name in call.traits.manifests if name not in _NOT_RECIPES}
        self.compares = "[[ " in text or any(call.program in _COMPARES for call in calls)
        words = [word for call in calls for word in call.args]
        words += [word for part in parts for word in part.classification.redirects]
        self.named = {_path(word.text.rpartition("=")[2]) for word in words}
        # `cases/*.sh`, from `for case in cases/*.sh; do sh "$case"; done`
        self.looped_over = {
            _path(word.text)
            for part in parts
            for variable, items in part.classification.loops
            for word in items
            if {f"${variable}", f"${{{variable}}}"} & self.run and not re.fullmatch(r"\*(\.\w+)?", word.text)
        }


def _run_by(call: Invocation) -> Iterator[str]:
    yield call.program
    if call.wrappers and call.wrappers[-1].rpartition("/")[2].startswith("py"):  # after `python -m`
        yield f"{call.program.replace('.', '/')}.py"
    for flag, value in pairwise(word.text for word in call.args):
        if flag in _TAKES_A_SCRIPT and flag not in call.traits.inline and not call.is_wrapper:
            yield value
    yield from call.arguments.texts("--config", "--require", "--config-file")
    if not call.arguments.has(*_ONLY_READS_IT) or (call.is_("test-runner") and call.arguments.has("-n")):
        if call.script:
            yield call.script
        elif call.is_("test-runner") or not call.head.literal or call.subcommand[-1:] == ("run",):
            first = next((word.text for word in call.arguments.operands or call.args if not word.text.isdigit()), "")
            yield from (first, f"{first.replace('.', '/')}.py") if first else ()


def _path(word: str) -> str:
    return posixpath.normpath(word.partition("::")[0].removeprefix(f"{WORKSPACE}/")).lstrip("/")


def _matcher(names: Collection[str]) -> Callable[[str], bool]:
    """By a path's end, since a command may change directory first. A glob must name more than a kind of file."""
    plain = frozenset(names)
    globs = [name for name in names if "*" in name and re.search(r"\w", name.rpartition(".")[0] or name)]
    globbed = re.compile("|".join(map(translate, globs)) or "(?!)")

    def matches(path: str) -> bool:
        while path and path not in plain and not globbed.match(path):
            path = path.partition("/")[2]
        return bool(path)

    return matches
