"""What a branch may change. Anything that decides how it is tested is out of its reach."""

import json
import posixpath
import re
import sys
import tomllib
import unicodedata
from collections.abc import Callable, Collection, Iterator
from typing import Any

from shmobster.actions.patterns import matcher
from shmobster.receipts.git import Changed
from shmobster.sandbox.job import WORKSPACE
from shmobster.settings.verify import Verify

SYMLINK, SUBMODULE = "120000", "160000"
# In lower case, as paths are when they are matched. A branch may add one of these, but not change one.
TESTS = (
    *("test/", "tests/", "spec/", "__tests__/", "__snapshots__/", "testdata/"),
    *("test_*", "test-*", "test.*", "tests.*", "*_test.*", "*_tests.*", "*_spec.*", "*.test.*", "*.spec.*", "*.bats"),
)
# These it may neither add nor change.
CONFIGURATION = (
    *("conftest.*", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "setup.cfg"),
    *("tox.ini", "tox.toml", "noxfile.py", "unittest.cfg", "nose2.cfg", ".coveragerc", ".python-version", "pyvenv.cfg"),
    *("sitecustomize*", "usercustomize*", "*.pth", "*.pyc", "__pycache__/", "*.dist-info", "*.egg-info"),
    *("makefile", "gnumakefile", "*.mk", "justfile", "rakefile", "taskfile.y*ml", "cmakelists.txt"),
    *("package.json", ".npmrc", ".yarnrc*", "node_modules", "__mocks__/", "babel.config.*", ".babelrc*", ".mocharc*"),
    *("jest.*.*", "vitest.*.*", "vite.config.*", "karma.conf.*", "playwright.config.*", "setuptests.*"),
    *(".cargo/", "cargo.toml", "go.work", ".rspec", "phpunit.xml*", "pom.xml", "*.gradle", "*.gradle.kts", ".mvn/"),
    *(".gitattributes", ".gitmodules", ".github/", ".gitlab-ci.yml", ".circleci/"),
)
_RUNNER_MODULES = (
    *("pytest", "_pytest", "pluggy", "iniconfig", "py", "packaging", "pygments", "exceptiongroup", "tomli"),
    *("xdist", "execnet", "anyio", "hypothesis", "coverage", "mock", "nose2", "tox", "nox", "django"),
)
_INTERPRETER = re.compile(
    r"(.*/)?((ba|z|da)?sh|python[\d.]*|node|tsx|ruby|perl|php|pytest|unittest|bats|source|\.|env|exec|time|run|\d+[sm]?)"
)
_NAMED_AS_A_TEST = re.compile(r"test|check|repro|regress|verif|assert")
# The parts of a manifest that have no say in how tests run.
_INERT = {
    "pyproject.toml": (
        *("project.version", "project.description", "project.dependencies", "project.optional-dependencies"),
        *("project.classifiers", "project.urls", "tool.ruff", "tool.black", "tool.isort", "tool.mypy"),
    ),
    "package.json": ("version", "description", "keywords", "dependencies"),
}


class Rules:
    def __init__(self, verify: Verify, repro: str, at_base: Collection[str]) -> None:
        self._verify, self._at_base = verify, at_base
        own = [fold(pattern) for pattern in verify.protected]
        exempt = [pattern for pattern in own if pattern.startswith("!")]
        self._test, self._configuration = matcher([*TESTS, *exempt]), matcher([*CONFIGURATION, *exempt])
        self._own = matcher(own)
        self._allowed = matcher(verify.paths or ["**"], anchored=True)
        self._repro_scripts = set(_scripts(repro))
        # A regression command may well be the broken program itself, and that must stay open to the fix.
        checks = {name for name in self._repro_scripts if _NAMED_AS_A_TEST.search(fold(name))}
        self._scripts = {*_scripts(verify.suite), *checks}
        self._linked: set[str] = set()
        self._spellings = {fold(name): name for path in at_base for name in (*_folders(path), path)}
        self._test_folders = {posixpath.dirname(path) for path in at_base if self._test(fold(path))}

    def protects(self, path: str) -> bool:
        listed = any(matches(fold(path)) for matches in (self._test, self._configuration, self._own))
        return listed or _among(path, self._scripts) or path in self._linked

    def follow(self, link: str, target: str) -> None:
        """Protect what a protected symlink leads to."""
        self._linked.add(posixpath.normpath(posixpath.join(posixpath.dirname(link), target)))

    def is_new_test(self, change: Changed) -> bool:
        return change.added and (self._test(fold(change.path)) or _among(change.path, self._repro_scripts))

    def objection(self, change: Changed, *, inert: bool) -> str | None:
        """`inert`: the file is a manifest, changed only where it has no say in how tests run."""
        path, folded = change.path, fold(change.path)
        if not path.isprintable():
            return f"{path!a} has hidden characters in its name"
        if {change.old_mode, change.new_mode} & {SYMLINK, SUBMODULE}:
            return f"{path} is a symlink or a submodule"
        if any(f"{path}/".startswith(f"{folder}/") for folder in self._verify.dependencies):
            return f"{path} is among the installed dependencies"
        if not change.added:
            if self.protects(path) and (not inert or self._own(folded)):
                return f"it {'changes' if int(change.new_mode) else 'deletes or moves'} {path}, which is protected"
        elif self._configuration(folded):
            return f"it adds {path}, which configures how tests run"
        elif twin := self._twin(path):
            return f"{path} differs from {twin} only in case or spelling"
        elif module := self._shadowed(path):
            return f"{path} would be imported in place of the module {module}"
        elif self.is_new_test(change) and self._is_among_tests(path):
            return None
        elif self._own(folded):
            return f"it adds {path}, which is protected"
        return None if self._allowed(path) else f"{path} is outside the paths that a fix may touch"

    def _is_among_tests(self, path: str) -> bool:
        return posixpath.dirname(path) in self._test_folders or fold(path).startswith(("test/", "tests/"))

    def _twin(self, path: str) -> str | None:
        names = (*_folders(path), path)
        return next((known for name in names if (known := self._spellings.setdefault(fold(name), name)) != name), None)

    def _shadowed(self, path: str) -> str | None:
        """A test runner puts the top folder, src/ and the tests' own folders ahead of the standard library."""
        if not path.endswith((".py", ".so")):
            return None
        folder, name = posixpath.split(path)
        if name.startswith(("__init__.", "__main__.")):
            folder, name = posixpath.split(folder)
        module = name.partition(".")[0]
        is_package = posixpath.join(folder, "__init__.py") in self._at_base
        searched = not folder or (not is_package and (folder in ("src", "lib") or self._is_among_tests(f"{folder}/x")))
        taken = module in sys.stdlib_module_names or module in _RUNNER_MODULES or module.startswith("pytest_")
        return module if searched and taken else None


def fold(path: str) -> str:
    return unicodedata.normalize("NFKC", path).casefold()


def is_manifest(change: Changed) -> bool:
    return posixpath.basename(change.path) in _INERT and change.old_mode == change.new_mode


def only_inert_parts_differ(path: str, old: bytes, new: bytes) -> bool:
    parse: Callable[[str], Any] = tomllib.loads if path.endswith(".toml") else json.loads
    try:
        versions = [parse(content.decode("utf-8-sig")) for content in (old, new)]
        for data in versions:
            for key in _INERT[posixpath.basename(path)]:
                table, _, name = key.rpartition(".")
                (data.setdefault(table, {}) if table else data).pop(name, None)
    except (ValueError, AttributeError, TypeError, RecursionError):
        return False
    return bool(versions[0] == versions[1])


def _scripts(command: str) -> Iterator[str]:
    """The files that a command runs, or is configured by."""
    for simple in re.split(r"[;&|\n()]+", re.sub(r"(?<!\S)\w+=\S*", "", command)):
        words, runs_next = re.findall(r"[^\s'\"=]+", simple), True
        for word in words:
            if word.startswith("-"):
                runs_next = runs_next or word in ("-c", "-f", "-p", "--config", "--require", "--config-file")
                continue
            if runs_next:
                name = posixpath.normpath(word.partition("::")[0].removeprefix(f"{WORKSPACE}/"))
                yield from (name, f"{name.replace('.', '/')}.py") if "-m" in words else (name,)
            runs_next = bool(_INTERPRETER.fullmatch(word))


def _among(path: str, names: Collection[str]) -> bool:
    """By its end, since a command may change directory first."""
    parts = path.split("/")
    return any("/".join(parts[start:]) in names for start in range(len(parts)))


def _folders(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path
