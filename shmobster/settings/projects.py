"""Recognises a project from its files, so that `init` can propose how it is set up and tested."""

import json
import re
import shlex
import shutil
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_FOR_TESTS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = (
    *("requirements.txt", "requirements-dev.txt", "requirements_dev.txt", "dev-requirements.txt"),
    *("requirements-test.txt", "test-requirements.txt", "requirements/test.txt", "requirements/tests.txt"),
)
_NODE_INSTALLS = {
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
    "npm-shrinkwrap.json": ("npm", "npm ci"),
}


@dataclass(frozen=True)
class Project:
    """How one kind of project is set up and tested."""

    kind: str
    setup: str
    suite: str = ""  # empty if it seems to have no tests


def recognise(folder: Path) -> Project | None:
    """The project in a folder. One with several kinds gets the commands of all."""
    found = [project for find in (_python, _node, _go, _rust) if (project := find(folder))]
    if not found:
        return None
    setups, suites = [one.setup for one in found], [one.suite for one in found if one.suite]
    return Project(" and ".join(one.kind for one in found), " && ".join(setups), " && ".join(suites))


def policy_lines(project: Project, folder: Path) -> str:
    """The keys that a policy gets for the project, as YAML."""
    lines = [
        f"# Proposed for a {project.kind} project. The bot works in a private draft, and a person approves the diff.",
        "mode: draft",
        f"setup: {json.dumps(project.setup)}",
    ]
    if project.suite and (base := _base(folder)):
        lines += ["verify:", f"  base: {json.dumps(base)}", f"  suite: {json.dumps(project.suite)}"]
    if repo := _origin(folder):
        lines += ["# For pull requests, switch these on, with a token that can push to the repo:"]
        # Not GH_TOKEN itself, which may be the operator's own, with access to much more.
        variable = re.sub(r"^(?=\d)|\W", "_", repo.partition("/")[2].upper(), flags=re.ASCII) + "_GH_TOKEN"
        lines += [f"# github_repos: [{repo}]", "# credentials:", f"#   GH_TOKEN: ${{{variable}}}"]
    return "\n".join([*lines, ""])


def _python(folder: Path) -> Project | None:
    pyproject = _parsed(folder / "pyproject.toml")
    requirements = [name for name in _REQUIREMENTS if (folder / name).is_file()]
    is_package = (folder / "setup.py").is_file() or bool({"project", "build-system"} & pyproject.keys())
    if not is_package and not requirements:
        return None
    has_tests = any(
        next(folder.glob(pattern), None) for pattern in ("tests", "test", "test_*.py", "*/tests", "*/test_*.py")
    )
    extra = _for_tests(_table(pyproject, "project").get("optional-dependencies"))
    group = _for_tests(pyproject.get("dependency-groups"))
    if (folder / "uv.lock").is_file() and shutil.which("uv"):
        words = ["uv sync --frozen", *([f"--extra {extra}"] if extra else []), *([f"--group {group}"] if group else [])]
    elif (folder / "poetry.lock").is_file() and shutil.which("poetry"):
        words = ["POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"]
    else:
        words = ["python3 -m venv .venv &&", *([".venv/bin/pip install -U pip &&"] if group else [])]
        words += [".venv/bin/pip install", *(f"-r {name}" for name in requirements)]
        words += [f"-e {shlex.quote(f'.[{extra}]' if extra else '.')}"] if is_package else []
        words += [*([f"--group {group}"] if group else []), *(["pytest"] if has_tests else [])]
    return Project("Python", " ".join(words), ".venv/bin/python -m pytest -q" if has_tests else "")


def _node(folder: Path) -> Project | None:
    if not (package := _parsed(folder / "package.json")):
        return None
    locked = (how for name, how in _NODE_INSTALLS.items() if (folder / name).is_file() and shutil.which(how[0]))
    program, setup = next(locked, ("npm", "npm install --no-package-lock"))
    scripts = _table(package, "scripts")
    # Where there is a `tests-only`, `test` also lints, and asks the registry for an audit.
    script = "run tests-only" if "tests-only" in scripts else "test"
    has_tests = "no test specified" not in str(scripts.get("test", "no test specified"))
    return Project("Node", setup, f"{program} {script}" if has_tests else "")


def _go(folder: Path) -> Project | None:
    # The listing fills the build cache, or each draft and each verifier's run would compile the standard library anew.
    setup = "go mod download && go list -e -export -deps -test ./... >/dev/null"
    return Project("Go", setup, "go test ./...") if (folder / "go.mod").is_file() else None


def _rust(folder: Path) -> Project | None:
    return Project("Rust", "cargo fetch", "cargo test --offline") if (folder / "Cargo.toml").is_file() else None


def _base(folder: Path) -> str:
    """The remote's default branch, or else the one that is checked out. Empty if the folder is no repository."""
    for name, prefix in (("refs/remotes/origin/HEAD", "refs/remotes/origin/"), ("HEAD", "refs/heads/")):
        path = folder / ".git" / name
        if path.is_file() and (found := re.fullmatch(rf"ref: {prefix}(\w[\w./+@-]*)\n", path.read_text("latin-1"))):
            return found[1]
    return ""


def _origin(folder: Path) -> str:
    """The owner and name of the repo that the folder was cloned from, if that is on another machine."""
    path = folder / ".git/config"
    section = re.search(r'\[remote "origin"\][^\[]*', path.read_text("latin-1") if path.is_file() else "")
    found = section and re.search(r"(?ma)^\s*url\s*=\s*(?:\S*:|\S+://\S+/)([\w-]+/[\w.-]+?)(?:\.git)?/?$", section[0])
    return found[1] if found else ""


def _for_tests(groups: object) -> str:
    return next((name for name in _FOR_TESTS if isinstance(groups, dict) and name in groups), "")


def _table(data: dict[str, Any], key: str) -> dict[str, Any]:
    return data[key] if isinstance(data.get(key), dict) else {}


def _parsed(path: Path) -> dict[str, Any]:
    """A manifest's contents. One that is missing or broken tells nothing."""
    try:
        text = path.read_text("utf-8-sig")
        data = tomllib.loads(text) if path.suffix == ".toml" else json.loads(text)
    except (OSError, ValueError):
        return {}
    return data if isinstance(data, dict) else {}
