"""Finds the files that make up a project's test run, whatever they are called, by following its commands."""

import posixpath
import re
from collections.abc import Awaitable, Callable, Collection, Iterator
from fnmatch import translate

from shmobster.sandbox.job import WORKSPACE

MAX_FOLLOWED = 50
_INTERPRETER = re.compile(
    r"(.*/)?((ba|z|da)?sh|python[\d.]*|node|tsx|ruby|perl|php|pytest|unittest|bats)"
    r"|source|\.|env|exec|time|run|timeout|if|then|else|do|!"
)
_TAKES_A_SCRIPT = ("-c", "-f", "-p", "--config", "--require", "--config-file")
_ONLY_READS_IT = ("-n", "--check", "--doctest-modules")
_COMPARES = re.compile(r"(?:^|[;&|])\s*(?:test|\[\[?|grep|diff|cmp)\s", re.MULTILINE)
_CHECK = re.compile(
    r"(?<![a-z])((run|unit|self)?(test|check)s?|repro(duce)?|regress(ions?)?|verify|assert(ion)?s?"
    r"|bug|issue|smoke|suite|ci|expected|golden)(?![a-z])"
)
_RUNS_TESTS = re.compile(
    r"^(?![ \t]*//)[^#\n]*(?:\b(?:pytest|unittest|jest|mocha|vitest|bats)\b|--test\b|(?<![\w.-])tests?/)", re.MULTILINE
)
_RECIPES = {
    **dict.fromkeys(("npm", "pnpm", "yarn"), ("package.json",)),
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile",),
    "tox": ("tox.ini",),
}


class Harness:
    def __init__(self, deciding: Collection[str], regression: Collection[str]) -> None:
        """Names and globs: of what decides a result, and of what the regression command runs, which may be the bug."""
        self.decides, self.reproduces = _matcher(deciding), _matcher(regression)


async def find_harness(
    suite: str, repro: str, files: Collection[str], read: Callable[[str], Awaitable[str]]
) -> Harness:
    """`files` and `read` are the base's."""
    # A command that compares a program's output is itself the test, and that program must stay open to the fix.
    names = set() if _COMPARES.search(suite) else set(_scripts(suite))
    texts, seen = [suite, repro], set[str]()
    while texts:
        text = texts.pop()
        run = set(_scripts(text))
        names |= {*_looped_over(text), *(name for name in run if is_named_as_a_check(posixpath.basename(name)))}
        names |= {name for name in _words(text) if re.search("expected|golden", posixpath.basename(name))}
        recipes = {name for program in run for name in _RECIPES.get(program, ())}
        judges = _matcher(names | recipes)
        for path in sorted(set(filter(_matcher(run | recipes), files)) - seen)[: MAX_FOLLOWED - len(seen)]:
            seen.add(path)
            content = await read(path)
            commands = _commands(path, content)
            if judges(path) or _RUNS_TESTS.search(content) or any(_looped_over(commands)):
                names.add(path)
                texts.append(commands)
    return Harness(names, set(_scripts(repro)))


def is_named_as_a_check(name: str) -> bool:
    return bool(_CHECK.search(name.casefold()))


def _commands(path: str, content: str) -> str:
    """The shell commands in a file."""
    if path.endswith("package.json"):
        return "\n".join(re.findall(r'"[\w:-]*test[\w:-]*"\s*:\s*"(.*?)(?<!\\)"', content))
    is_shell = not re.search(r"\.(py|[cm]?[jt]s|rb|pl|php)$", path)
    return re.sub(r"(?m)^[ \t]*(#.*|[@-])", "", content) if is_shell else ""


def _scripts(command: str) -> Iterator[str]:
    """The files that a command runs, or is configured by."""
    for simple in re.split(r"[;&|\n()`]+", re.sub(r"(?<!\S)\w+=(?!\"?\$\()\S*", "", command)):
        words, runs_next = _words(simple), True
        for word in words:
            if word.startswith("-") or word.rstrip("sm").isdigit():  # an option, or a time limit
                runs_next = (runs_next or word in _TAKES_A_SCRIPT) and word not in _ONLY_READS_IT
                continue
            if runs_next:
                yield from (word, f"{word.replace('.', '/')}.py") if "-m" in words else (word,)
            runs_next = bool(_INTERPRETER.fullmatch(word))


def _looped_over(text: str) -> Iterator[str]:
    """`cases/*.sh`, from `for case in cases/*.sh; do sh "$case"; done`."""
    run = set(_scripts(text))
    for variable, items in re.findall(r"\bfor (\w+) in ([^;\n]+)", text):
        if {f"${variable}", f"$${variable}", f"${{{variable}}}"} & run:
            yield from (item for item in _words(items) if not re.fullmatch(r"\*(\.\w+)?", item))


def _words(text: str) -> list[str]:
    words = re.findall(r"[^\s'\"=;&|()<>]+", text)
    return [posixpath.normpath(word.partition("::")[0].removeprefix(f"{WORKSPACE}/")).lstrip("/") for word in words]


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
