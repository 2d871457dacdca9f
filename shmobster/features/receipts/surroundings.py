"""What a clean copy needs around it: the project's installed dependencies, and its own code ahead of them."""

import ast
import posixpath
import sys
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from shmobster.call import Call
from shmobster.core.setups import HeldError, SetupError, Setups
from shmobster.errors import ActionError
from shmobster.features.receipts.git import ScratchRepos
from shmobster.features.receipts.readers import REPORTS, reporting_env
from shmobster.grant import Grant
from shmobster.sandbox.files.paths import within
from shmobster.sandbox.job import WORKSPACE, Job, Layer, Mount
from shmobster.settings.patterns import covers

MAX_OUTPUT_CHARACTERS = 1_000_000
_VERSION_FILES = ("_version.py", "version.py", "__version__.py", "_scm_version.py")
_LARGEST_VERSION_FILE = 10_000
_RUNS_CODE = (ast.Call, ast.Attribute, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.While)


class UnmendableError(ActionError):
    """The tests cannot be run here, for a reason that no commit could mend."""


class Surroundings:
    """Makes the job for each run. `files` are the base's. Its methods block."""

    def __init__(self, job: Job, dependencies: Collection[str], files: Collection[str]) -> None:
        self._top = job.policy.cwd.resolve()
        names = [*dependencies]
        if "node_modules" in dependencies:
            names += [f"{posixpath.dirname(path)}/node_modules" for path in files if path.endswith("/package.json")]
        installed = [name for name in dict.fromkeys(names) if (self._top / name).exists() and not job.policy.setup]
        installed = [name for name in installed if not any(within(path, name) for path in files)]
        generated = [*installed, *([] if job.policy.setup else self._version_files(files))]
        is_excluded = covers(job.policy.exclude)
        self._generated = [name for name in generated if self._is_plain_file(name) and not is_excluded(name)]
        root = None if "PYTHONPATH" in job.policy.env else _import_root(files)
        env = {**({"PYTHONPATH": root} if root else {}), **job.env}
        self._job = replace(
            job,
            grant=Grant(writable=True, git_config=True),  # of the copy, which is thrown away
            kept=tuple(name for name in installed if (self._top / name).is_dir()),
            env=env | reporting_env({**job.policy.env, **env}),
            output_limit=MAX_OUTPUT_CHARACTERS,
        )

    def job(self, command: str, copy: Path) -> Job:
        """Run the command in the copy. A dependency folder that is a link to a mounted one is the same link there."""
        job, top = self._job, self._top
        mounted = {path.resolve() for path in (*job.policy.mounts, *(mount.source for mount in job.mounts))}
        links = {name: target for name in job.kept if (target := (top / name).resolve()) != top / name}
        for name, target in links.items():
            if any(map(target.is_relative_to, mounted)) and (link := _free_place(copy, name)):
                link.symlink_to(target)
        for name in self._generated:
            if self._is_plain_file(name) and (place := _free_place(copy, name)):
                place.write_bytes((top / name).read_bytes())
        folders = [name for name in job.kept if name not in links]
        # nyc, Vite, Babel and others keep their caches in node_modules, and fail if they cannot.
        caching = [name for name in folders if posixpath.basename(name) == "node_modules"]
        changes = [copy.with_suffix(f".changes{number}") for number, _ in enumerate(caching)]
        for folder in changes:
            folder.mkdir()
        layers = [Layer(top / name, f"{WORKSPACE}/{name}", own) for name, own in zip(caching, changes, strict=True)]
        (reports := copy.with_suffix(".reports")).mkdir()
        copy.with_suffix(".began").touch()  # a report is newer than this
        return replace(
            job,
            command=command,
            workspace_override=copy,
            kept=tuple(name for name in folders if name not in caching),
            layers=(*job.layers, *layers),
            mounts=(*job.mounts, Mount(reports, REPORTS, writable=True)),
        )

    def _version_files(self, files: Collection[str]) -> Iterator[str]:
        """Those that an install wrote into a package. Any command may write one, so it must hold nothing but data."""
        for package in (posixpath.dirname(path) for path in files if path.endswith("/__init__.py")):
            for name in (f"{package}/{name}" for name in _VERSION_FILES):
                if name not in files and self._is_plain_file(name) and _is_data(self._top / name):
                    yield name

    def _is_plain_file(self, name: str) -> bool:
        return (path := self._top / name).is_file() and path.resolve() == path


class FromSetup:
    """Gives each run what `setup` makes of the base's code and the lock files of the run's own copy."""

    def __init__(self, call: Call, setups: Setups, repos: ScratchRepos, base: str) -> None:
        self._call, self._setups, self._repos, self._base = call, setups, repos, base
        self._checkout: Path | None = None

    async def __call__(self, job: Job) -> Job:
        """The same job, furnished. The first must be a run at the base, where a failure is not the branch's doing."""
        assert job.workspace_override
        is_first = not self._checkout
        self._checkout = self._checkout or await self._repos.clean_copy(self._base)
        mounts = tuple(mount for mount in job.mounts if mount.target != REPORTS)
        copy = replace(job, grant=Grant(), env={}, mounts=mounts)
        try:
            built = await self._setups.result(
                self._call, replace(copy, workspace_override=self._checkout), trusted=True, inputs=copy
            )
        except SetupError as error:
            if is_first or isinstance(error, HeldError):
                raise UnmendableError(str(error)) from error
            raise
        layers = await self._setups.furnish(self._call, built, copy, job.workspace_override.with_suffix(".changes"))
        return replace(job, layers=layers)


def _free_place(copy: Path, name: str) -> Path | None:
    """The path in the copy, if nothing is there and no link leads elsewhere."""
    place = copy.resolve() / name
    if place.resolve() != place or place.exists():
        return None
    place.parent.mkdir(parents=True, exist_ok=True)
    return place


def _is_data(path: Path) -> bool:
    if path.stat().st_size > _LARGEST_VERSION_FILE:
        return False
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    imports = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    return imports <= {"typing", "__future__"} and not any(isinstance(node, _RUNS_CODE) for node in nodes)


def _import_root(files: Collection[str]) -> str | None:
    """Where a Python project's own code is. An installed copy of it, or another checkout, must not be tested."""
    packaged = any(name in files for name in ("pyproject.toml", "setup.py", "setup.cfg"))
    for prefix in ("src/", ""):
        paths = [path.removeprefix(prefix) for path in files if path.startswith(prefix) and path.endswith(".py")]
        packages = {posixpath.dirname(path) for path in paths if path.partition("/")[2] == "__init__.py"}
        modules = packages | {path.removesuffix(".py") for path in paths if "/" not in path}
        if modules and "__init__" not in modules and (packaged or (prefix and packages)):
            return None if modules & sys.stdlib_module_names else posixpath.normpath(f"{WORKSPACE}/{prefix}")
    return None
