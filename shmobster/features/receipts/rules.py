"""What a branch may change. Anything that decides how it is tested is out of its reach."""

import json
import posixpath
import sys
import tomllib
import unicodedata
from collections.abc import Callable, Collection
from typing import Any

from shmobster.features.receipts.git import Changed
from shmobster.features.receipts.harness import Harness, is_named_as_a_check
from shmobster.sandbox.files.paths import parents, within
from shmobster.settings.patterns import matcher
from shmobster.settings.verify import Verify

SYMLINK, SUBMODULE = "120000", "160000"
# In lower case, as paths are when they are matched. A branch may add one of these, but not change one.
TESTS = (
    *("test/", "tests/", "spec/", "__tests__/", "__snapshots__/", "testdata/"),
    *("test_*", "test-*", "test.*", "tests.*", "*_test.*", "*_tests.*", "*_spec.*", "*.test.*", "*.spec.*", "*.bats"),
    *("/t/", "/testing/", "/e2e/", "/fixtures/", "__fixtures__/", "*.snap", "*.golden", "*.expected"),
)
# A file with a line like each of these is a test, whatever its name. In git grep's extended syntax.
DEFINES_TESTS = (r"^def test_\w*\(|^class \w+\((unittest\.)?TestCase\)|['\"]node:test['\"]", "assert")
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
# The parts of a manifest that have no say in how tests run.
_INERT = {
    "pyproject.toml": (
        *("project.version", "project.description", "project.dependencies", "project.optional-dependencies"),
        *("project.classifiers", "project.urls", "tool.ruff", "tool.black", "tool.isort", "tool.mypy"),
    ),
    "package.json": ("version", "description", "keywords", "dependencies"),
}


class Rules:
    def __init__(self, verify: Verify, harness: Harness, at_base: Collection[str]) -> None:
        self._verify, self._harness, self._at_base = verify, harness, at_base
        own = [fold(pattern) for pattern in verify.protected]
        exempt = [pattern for pattern in own if pattern.startswith("!")]
        self._test, self._configuration = matcher([*TESTS, *exempt]), matcher([*CONFIGURATION, *exempt])
        self._own = matcher(own)
        self._allowed = matcher(verify.paths or ["**"], anchored=True)
        self._exempt = matcher(pattern[1:] for pattern in exempt)
        self._found: set[str] = set()
        self._folders = {folder for path in at_base for folder in parents(path)}
        self._spellings = {fold(name): name for name in (*self._folders, *at_base)}
        self._test_folders = {posixpath.dirname(path) for path in at_base if self._test(fold(path))}

    def protects(self, path: str) -> bool:
        listed = any(matches(fold(path)) for matches in (self._test, self._configuration, self._own))
        return listed or ((self._harness.decides(path) or path in self._found) and not self._exempt(fold(path)))

    def protect(self, path: str) -> None:
        self._found.add(posixpath.normpath(path))

    def new_tests(self, changes: Collection[Changed]) -> tuple[str, ...]:
        """With the data beside them, for want of which they would fail at the base whatever the code does."""
        added = [change.path for change in changes if change.added]
        tests = set(filter(self._is_test, added))
        own = {posixpath.dirname(path) for path in tests} - self._folders
        own = {folder for folder in own if is_named_as_a_check(posixpath.basename(folder))}
        return tuple(path for path in added if path in tests or not own.isdisjoint(parents(path)))

    def objection(self, change: Changed, *, inert: bool) -> str | None:
        """`inert`: the file is a manifest, changed only where it has no say in how tests run."""
        path, folded = change.path, fold(change.path)
        if not path.isprintable():
            return f"{path!a} has hidden characters in its name"
        if {change.old_mode, change.new_mode} & {SYMLINK, SUBMODULE}:
            return f"{path} is a symlink or a submodule"
        if any(within(path, folder) for folder in self._verify.dependencies):
            return f"{path} is among the installed dependencies"
        if not change.added:
            if self.protects(path) and (not inert or self._own(folded)):
                return f"it {'deletes or moves' if change.deleted else 'changes'} {path}, which is protected"
        elif self._configuration(folded):
            return f"it adds {path}, which configures how tests run"
        elif twin := self._twin(path):
            return f"{path} differs from {twin} only in case or spelling"
        elif module := self._shadowed(path):
            return f"{path} would be imported in place of the module {module}"
        elif self._is_test(path) and self._is_among_tests(path):
            return None
        elif self._own(folded):
            return f"it adds {path}, which is protected"
        return None if self._allowed(path) else f"{path} is outside the paths that a fix may touch"

    def _is_test(self, path: str) -> bool:
        return self._test(fold(path)) or self._harness.decides(path) or self._harness.reproduces(path)

    def _is_among_tests(self, path: str) -> bool:
        return posixpath.dirname(path) in self._test_folders or fold(path).startswith(("test/", "tests/"))

    def _twin(self, path: str) -> str | None:
        """Another spelling of the path or of a folder above it: at the base, or among those added so far."""
        for name in (*parents(path), path):
            known = self._spellings.setdefault(fold(name), name)
            if known != name:
                return known
        return None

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
