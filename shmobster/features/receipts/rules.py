"""What a branch may change. It may add to the tests, but how they are run is out of its reach."""

import json
import posixpath
import re
import sys
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection
from functools import reduce
from typing import Any

from shmobster.features.receipts.git import SUBMODULE, SYMLINK, Changed
from shmobster.features.receipts.harness import Harness, is_named_as_a_check
from shmobster.sandbox.files.paths import parents, within
from shmobster.settings.patterns import matcher
from shmobster.settings.verify import Verify

# In lower case, as paths are when they are matched. A branch may add or change one of these, but not delete one.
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
        *("project.requires-python", "project.authors", "tool.poetry.version", "tool.poetry.dependencies"),
    ),
    "package.json": (
        *("version", "description", "keywords", "author", "contributors", "repository", "files", "engines"),
        *("dependencies", "peerDependencies", "optionalDependencies"),
    ),
    "Cargo.toml": ("package.version", "package.description", "package.rust-version", "dependencies"),
}
# These hold the test runner, so they may gain an entry, but not change or lose one.
_MAY_GROW = ("devDependencies", "dependency-groups", "dev-dependencies")
_EARLY_EXIT = re.compile(
    r"^(?![ \t]*(?:#|//)).*?(\b(?:process\.(?:exit|reallyExit)|os\._exit|sys\.exit|(?<![.\w])(?:exit|quit))"
    r"\([ \t]*(?:0|None)?[ \t]*\)|\braise SystemExit(?:\(0?\)|$))",
    re.MULTILINE,
)
SHELL_FILES = (".sh", ".bash")
_SHELL_EXIT = re.compile(r"^[^#\n]*?(?<![\w$-])(exit(?: +0)?)[ \t]*(?:$|[;}#])", re.MULTILINE)


class Rules:
    """Judges each file that a branch changes, by what the base holds."""

    def __init__(self, verify: Verify, harness: Harness, at_base: Collection[str]) -> None:
        self._verify, self._harness, self._at_base = verify, harness, at_base
        own = [fold(pattern) for pattern in verify.protected]
        exempt = [pattern for pattern in own if pattern.startswith("!")]
        self._test, self._configuration = matcher([*TESTS, *exempt]), matcher([*CONFIGURATION, *exempt])
        self._own = matcher(own)
        self._allowed = matcher(verify.paths or ["**"], anchored=True)
        self._exempt = matcher(pattern[1:] for pattern in exempt)
        self.other_tests: set[str] = set()  # not named as tests
        self.sourced: set[str] = set()  # shell files that run inside another script's process
        self.linked: set[str] = set()  # a protected symlink leads to each
        self._folders = {folder for path in at_base for folder in parents(path)}
        self._spellings = {fold(name): name for name in (*self._folders, *at_base)}
        self._test_folders = {posixpath.dirname(path) for path in at_base if self._test(fold(path))}

    def protects(self, path: str) -> bool:
        """Whether the path is a test, or has a say in how tests run."""
        listed = any(matches(fold(path)) for matches in (self._test, self._configuration, self._own))
        found = self._harness.decides(path) or path in self.other_tests or path in self.linked
        return listed or (found and not self._exempt(fold(path)))

    def is_editable_test(self, change: Changed) -> bool:
        """Whether it changes a test that the base has, in a way that running the base's own copy makes safe."""
        path, folded = change.path, fold(change.path)
        if change.added or change.deleted or self._configuration(folded) or self._own(folded) or path in self.linked:
            return False
        return self._test(folded) or (path in self.other_tests and not self._exempt(folded))

    def is_run_directly(self, path: str) -> bool:
        """Whether a command runs the file itself, so that its exit code may be all that says whether tests pass."""
        return self._harness.decides(path)

    def early_exit(self, path: str, old: bytes, new: bytes) -> str | None:
        """The call, if the code under test gains one that ends its process as a success."""
        if self._is_test(path) or not (path.endswith((".py", "js", "ts")) or path in self.sourced):
            return None
        pattern = _SHELL_EXIT if path in self.sourced else _EARLY_EXIT
        before, after = (pattern.findall(content.decode(errors="replace")) for content in (old, new))
        return next(iter(Counter(after) - Counter(before)), None)

    def new_tests(self, changes: Collection[Changed]) -> tuple[str, ...]:
        """The tests that it adds, with the data beside them, without which they would fail whatever the code does."""
        added = [change.path for change in changes if change.added]
        tests = set(filter(self._is_test, added))
        own = {posixpath.dirname(path) for path in tests} - self._folders
        own = {folder for folder in own if is_named_as_a_check(posixpath.basename(folder))}
        return tuple(path for path in added if path in tests or not own.isdisjoint(parents(path)))

    def objection(self, change: Changed, *, inert: bool) -> str | None:
        """Why the change is refused, if it is. `inert`: it is a manifest's, and has no say in how tests run."""
        path, folded = change.path, fold(change.path)
        if not path.isprintable():
            return f"{path!a} has hidden characters in its name"
        if {change.old_mode, change.new_mode} & {SYMLINK, SUBMODULE}:
            return f"{path} is a symlink or a submodule"
        if any(within(path, folder) for folder in self._verify.dependencies):
            return f"{path} is among the installed dependencies"
        if self.is_editable_test(change):
            return None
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
    """A path as a file system that ignores case and accents' spelling would take it."""
    return unicodedata.normalize("NFKC", path).casefold()


def is_manifest(change: Changed) -> bool:
    """Whether it edits a file of which only some parts have a say in how tests run."""
    return posixpath.basename(change.path) in _INERT and change.old_mode == change.new_mode


def only_inert_parts_differ(path: str, old: bytes, new: bytes) -> bool:
    """Whether two versions of a manifest run tests the same way."""
    parse: Callable[[str], Any] = tomllib.loads if path.endswith(".toml") else json.loads
    try:
        versions = [parse(content.decode("utf-8-sig")) for content in (old, new)]
        for data in versions:
            for key in _INERT[posixpath.basename(path)]:
                *tables, name = key.split(".")
                reduce(lambda table, inner: table.setdefault(inner, {}), tables, data).pop(name, None)
        if not all(_holds(versions[1].pop(key, {}), versions[0].pop(key, {})) for key in _MAY_GROW):
            return False
    except (ValueError, AttributeError, TypeError, RecursionError):
        return False
    return bool(versions[0] == versions[1])


def _holds(new: Any, old: Any) -> bool:
    """Whether a table or list still has all that it had."""
    if isinstance(old, dict):
        return all(name in new and _holds(new[name], value) for name, value in old.items())
    return all(one in new for one in old) if isinstance(old, list) else bool(new == old)
