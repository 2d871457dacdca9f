"""Foresees which shared folders a command will remove or move, itself or through one of the project's scripts."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from shmobster.core.drafts import Shared
from shmobster.sandbox.files.paths import read_regular
from shmobster.sandbox.job import WORKSPACE
from shmobster.shell.classification import Invocation, Word

_BUILD_FOLDERS = ("target", "build", "dist", "out", "bin", "obj", "_build", ".build")
_RUN_PACKAGE_SCRIPTS = ("npm", "pnpm", "yarn", "bun")
_REMOVAL = re.compile(r"(?:\b(?:rm|mv|rimraf|del(?:-cli)?|rmtree|rmSync|removeSync|venv)\b|\$[({]RM[)}])[^\n;&|]*")
_MAKE_RULE = re.compile(r"(?m)^([^\s#:=][^\n:=]*):(?!=)(.*(?:\n\t.*)*)")
_LARGEST_SCRIPT = 200_000
_MOST_SCRIPTS = 20


def names_outright(call: Invocation, one: Shared) -> bool:
    """Whether the call's own words say that it removes, moves or remakes a shared folder, or writes a shared file."""
    paths, words = _paths((*call.args, *call.writes), call.directory), [word.text for word in call.args]
    if call.name in ("rm", "mv", "rimraf"):
        return any(_leads_to(path, one.path) for path in paths)
    if "clean" in words and call.name != "git":
        return posixpath.basename(one.path) in _BUILD_FOLDERS
    if call.label == "uv venv" and not call.arguments.operands[1:]:
        paths |= _paths([Word(".venv")], call.directory)
    remakes = call.name == "virtualenv" or "venv" in words[:2]
    return removes_whole(call, one) or (one.path in paths and (remakes or not one.is_folder))


def removes_whole(call: Invocation, one: Shared) -> bool:
    """Whether the call certainly removes all of it, so that there is no need to copy it first."""
    words = [word.text for word in call.args]
    if call.label == "git clean" and call.directory == "." and one.path != "~":
        return bool(re.fullmatch(r"clean (?=.*f)(?=.*d)(?=.*[xX])(-[fdxXq]+ )+", " ".join([*words, ""])))
    paths = _paths((word for word in call.args if word.literal), call.directory)
    is_recursive = call.name == "rm" and not {"-rf", "-fr", "-r", "-Rf"}.isdisjoint(words)
    return is_recursive and any(f"{one.path}/".startswith(f"{path}/") for path in paths)


def removed_by_scripts(calls: Iterable[Invocation], work: Path) -> set[str]:
    """The words that follow `rm` and its like in the scripts that the calls run. It reads the draft's files."""
    words: set[str] = set()
    for call in calls:
        for run, whole_file in _scripts(call, work):
            for removal in _REMOVAL.findall(run):
                words.update(re.findall(r"[\w.@+-]+", whole_file if "$" in removal else removal))
    return words


def _scripts(call: Invocation, work: Path) -> Iterator[tuple[str, str]]:
    """The text that a call runs, with that of its file, in which a variable may be set."""

    def read(name: str) -> str:
        paths = [path for path in _paths([Word(name)], call.directory) if not path.startswith("..")]
        return b"".join(read_regular(str(work / path), _LARGEST_SCRIPT) or b"" for path in paths).decode("latin-1")

    words, run = [word.text for word in call.args], ""
    if call.name == "make":
        rules = _MAKE_RULE.findall(makefile := read("Makefile"))
        recipes = {name: recipe for names, recipe in rules for name in names.split()}
        run = _reached(recipes, [*words, *([] if words else [name for name in recipes if name[0] != "."][:1])])
        yield run, makefile
    elif call.name in _RUN_PACKAGE_SCRIPTS:
        with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
            scripts = json.loads(read("package.json").removeprefix("\ufeff"))["scripts"]
            run = _reached({name: str(text) for name, text in scripts.items()}, words)
        yield run, run
    files = [call.program, call.script or "", *re.findall(r"[\w./-]+\.(?:sh|py|[cm]?js)\b", run)]
    yield from ((text, text) for text in map(read, filter(None, files[:_MOST_SCRIPTS])))


def _reached(scripts: Mapping[str, str], names: Iterable[str]) -> str:
    """The named scripts, with those that they name in turn."""
    left, pending, texts = dict(scripts), list(names), []
    while pending:
        name = pending.pop()
        for text in filter(None, (left.pop(prefix + name, "") for prefix in ("pre", "", "post"))):
            texts.append(text)
            pending += re.findall(r"[\w.:/-]+", text)
    return "\n".join(texts)


def _leads_to(pattern: str, path: str) -> bool:
    """Whether a path or a glob names `path`, or a folder above it. As in the shell, `*` passes over a dot."""
    given, names = pattern.split("/"), path.split("/")
    pairs = zip(given, names, strict=False)
    return len(given) <= len(names) and all(
        name == one or (fnmatchcase(name, one) and name.startswith(".") == one.startswith(".")) for one, name in pairs
    )


def _paths(words: Iterable[Word], directory: str) -> set[str]:
    texts = (word.text for word in words if word.text and not word.is_substituted)
    return {posixpath.relpath(posixpath.join(WORKSPACE, directory, text), WORKSPACE) for text in texts}
