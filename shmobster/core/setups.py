"""Runs a policy's `setup` once for each state of the project's lock files, and lends out what it made.

The result is built in a folder that no thread's command can write to, and is shown to them through overlays.
"""

import hashlib
import json
import os
import re
import shlex
import stat
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import anyio
import anyio.to_thread

from shmobster.call import Call
from shmobster.core.drafts import Shared
from shmobster.core.folders import remove_folder
from shmobster.errors import ActionError
from shmobster.grant import Grant
from shmobster.sandbox.job import Job, Layer, Mount
from shmobster.sandbox.workspace import Workspace
from shmobster.settings.home import Home

SMALL_FILES, SMALL_BYTES = 200, 5_000_000  # a folder within both is copied, and any other is shared
WRITES = Grant(writable=True, git_config=True)
_RESULT = "/run/setup"
_LOCK_FILES = (
    r"[^/]*(requirements|constraints)[^/]*\.(txt|in)|requirements/.*|pyproject\.toml|setup\.(py|cfg)|Pipfile|pylock.*"
    r"|[^/]*\.lock[b]?|package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|\.(npm|yarn)rc(\.yml)?"
    r"|patches/[^/]*\.patch|Cargo\.toml|go\.(mod|sum|work)|Gemfile|[^/]*\.gemspec|composer\.json|pom\.xml"
    r"|[^/]*\.gradle(\.kts)?|libs\.versions\.toml|\.(python|node|ruby)-version|\.nvmrc|\.tool-versions|uv\.toml"
)
# Defines `inputs`, which lists the lock files and those that the command names.
_INPUTS = rf"""
inputs() {{
  {{
    if git rev-parse --git-dir &>/dev/null; then git -c core.fsmonitor=false ls-files -zco --exclude-standard
    else find . -name node_modules -prune -o -name .venv -prune -o -type f -printf '%P\0'; fi |
      grep -zE {shlex.quote(f"(^|/)({_LOCK_FILES})$")} | grep -zvE '(^|/)(node_modules|\.?venv)/' || true
    printf '%s\0' "$@"
  }} | LC_ALL=C sort -zu | while IFS= read -rd '' file; do [[ ! -f $file ]] || printf '%s\0' "$file"; done
}}
"""
_FINGERPRINT = r"""
inputs "$@" | xargs -0r sha256sum --
for program in python3 node uv go cargo ruby java php; do
  if path=$(type -P "$program"); then stat -Lc '%n %s %Y' "$path"; fi
done
"""
_PACK_INPUTS = 'inputs "$@" | tar -ch --null --verbatim-files-from -T -'
_COPY = f"""
find . ! -samefile /dev/null -print0 | tar -c --null --no-recursion -T - | tar -xp --no-same-owner -C {_RESULT}
cd {_RESULT}
if [[ -e .git ]]; then git -c core.fsmonitor=false clean -ffdXq || true; fi
"""
_REPLACE_INPUTS = 'inputs "$@" </dev/null | xargs -0r rm -f --; tar -x --no-same-owner'
# Hooks that `setup` installed, as husky and pre-commit do, come along.
_PLACE = f"""
while IFS= read -rd '' path; do
  folder=$(dirname -- "${{path:1}}")
  [[ $(realpath -m --relative-base=. -- "$folder") == "$folder" ]] || fail "$folder is a symbolic link here."
  mkdir -p -- "$folder"; rm -rf -- "${{path:1}}"
  if [[ $path == +* ]]; then cp -aT --reflink=auto -- "{_RESULT}/${{path:1}}" "${{path:1}}"
  else mkdir -- "${{path:1}}"; fi
done
if [[ -d .git && -d {_RESULT}/.git ]]; then
  [[ ! -d {_RESULT}/.git/hooks ]] || cp -an {_RESULT}/.git/hooks .git || true
  if hooks=$(git config -f {_RESULT}/.git/config core.hooksPath); then git config core.hooksPath "$hooks"; fi
fi
"""


class SetupError(ActionError):
    """The policy's `setup` command failed."""


class HeldError(SetupError):
    """It needs packages that wait for a person."""


@dataclass(frozen=True)
class Built:
    """What one run of `setup` added to a checkout."""

    key: str
    copied: tuple[str, ...]  # files and small folders, from the top of the checkout
    shared: tuple[Shared, ...]  # large folders, and the $HOME that it left


class Setups:
    """The results of `setup`, for every channel."""

    def __init__(self, workspace: Workspace, home: Home) -> None:
        self._workspace, self._home = workspace, home
        self._building: defaultdict[str, anyio.Lock] = defaultdict(anyio.Lock)

    def folder(self, channel: str) -> Path:
        """Holds a folder for each of the channel's results."""
        return self._home.channel_state(channel) / "setups"

    async def result(self, call: Call, checkout: Job, *, trusted: bool, inputs: Job | None = None) -> Built:
        """What `setup` makes of the checkout that a job sees as /workspace. Raises SetupError if it fails.

        The lock files are those of `inputs`, if that is given. `trusted` says that no command without a card could
        have altered the checkout. Only a result that was built from such a one is given to a caller who says so.
        """
        named = _named_files(call.policy.setup)
        state = await self._workspace.script(replace(inputs or checkout, command=_INPUTS + _FINGERPRINT), *named)
        recalled = self._workspace.recalled(call.policy.id)  # an earlier result may hold one
        settings = repr((call.policy.setup, call.policy.env, call.policy.mounts, call.config.registries, recalled))
        key = hashlib.sha256(settings.encode() + state).hexdigest()[:24]
        keys = [key] if trusted else [key, f"{key}-untrusted"]
        async with self._building[f"{call.place.channel}/{key}"]:
            found = (self._load(call, one) for one in keys)
            return next(filter(None, found), None) or await self._build(call, keys[-1], checkout, inputs)

    async def furnish(self, call: Call, built: Built, checkout: Job, scratch: Path) -> tuple[Layer, ...]:
        """Copy a result's small files into a job's checkout, and return the layers that show the rest.

        Writes to those layers go to folders under `scratch`.
        """
        folders = [one.path for one in built.shared if one.path != "~"]
        listed = [*(f"+{path}" for path in built.copied), *(f"/{path}" for path in folders)]
        mount = Mount(self.folder(call.place.channel) / built.key / "work", _RESULT)
        stdin = b"".join(os.fsencode(entry) + b"\0" for entry in listed)
        job = replace(checkout, command=_PLACE, grant=WRITES, stdin=stdin, mounts=(*checkout.mounts, mount))
        await self._workspace.script(job)
        for one in built.shared:
            one.changes(scratch).mkdir(parents=True, exist_ok=True)
        return tuple(Layer(one.source(call, self._home), one.target, one.changes(scratch)) for one in built.shared)

    def _load(self, call: Call, key: str) -> Built | None:
        folder = self.folder(call.place.channel) / key
        if not folder.is_dir():
            return None
        os.utime(folder)  # results are pruned by their last use
        copied, shared = json.loads((folder / "made.json").read_text())
        return Built(key, tuple(copied), tuple(Shared(path, key) for path in shared))

    async def _build(self, call: Call, key: str, checkout: Job, inputs: Job | None) -> Built:
        call.progress(f"Running setup: {call.policy.setup}")
        folder = self.folder(call.place.channel) / f"{key}.{os.urandom(4).hex()}"
        try:
            for name in ("work", "home", "tmp"):
                (folder / name).mkdir(parents=True)
            job = await self._copy(call, folder, checkout, inputs)
            before = await anyio.to_thread.run_sync(lambda: set(_walk(str(folder / "work"))))
            script = call.policy.setup.strip()
            script = f"set -e\n{script}" if "\n" in script else script  # a failed line must not pass for success
            job = replace(job, command=script, grant=replace(WRITES, registries=True), output_limit=3000)
            ran = await self._workspace.run(job)
            if ran.held:  # even if it went on without them, as npm does for an optional package
                way_on = f"Run it in the draft, and one card will ask for them all: {call.policy.setup}"
                raise HeldError("\n".join(["This channel's `setup` needs held packages.", *ran.notes, way_on]))
            if ran.exit_code:
                said = "\n".join([*ran.notes, ran.output.strip()])
                raise SetupError(f"This channel's `setup` failed, with exit code {ran.exit_code}:\n{said}")
            made = await anyio.to_thread.run_sync(_what_was_made, folder, before)
            (folder / "made.json").write_text(json.dumps(made))
            if not folder.with_name(key).exists():  # another door's bot may have built it meanwhile
                folder.rename(folder.with_name(key))
        finally:
            await remove_folder(folder)
        built = self._load(call, key)
        assert built
        return built

    async def _copy(self, call: Call, folder: Path, checkout: Job, inputs: Job | None) -> Job:
        """Copy the checkout without the files that git ignores, and return a job that works in the copy."""
        script, named = self._workspace.script, _named_files(call.policy.setup)
        target = Mount(folder / "work", _RESULT, writable=True)
        await script(replace(checkout, command=_COPY, mounts=(*checkout.mounts, target)))
        job = replace(checkout, workspace_override=folder / "work", own_folders=folder, fresh_home=True, grant=WRITES)
        job = replace(job, kept=(), approved=False)
        if inputs:
            packed = await script(replace(inputs, command=_INPUTS + _PACK_INPUTS), *named)
            await script(replace(job, command=_INPUTS + _REPLACE_INPUTS, stdin=packed), *named)
        return job


def _named_files(command: str) -> list[str]:
    """The words of a command that may be files of the project's, such as its script."""
    words = {os.path.normpath(word) for word in re.findall(r"[\w./+@-]+", command)}
    words |= {"Makefile"} if "make" in words else set()
    return sorted(word for word in words if not word.startswith(("/", "..", ".venv/", "venv/", "node_modules/")))


def _walk(folder: str, known: set[str] | None = None) -> Iterator[str]:
    """Every path under a folder but git's own. With `known`, only the topmost of those that are not in it."""
    for entry in os.scandir(folder):
        if entry.name in (".git", "__pycache__"):
            continue
        if known is None or entry.path not in known:
            yield entry.path
        if entry.is_dir(follow_symlinks=False) and (known is None or entry.path in known):
            yield from _walk(entry.path, known)


def _what_was_made(folder: Path, before: set[str]) -> tuple[list[str], list[str]]:
    """The paths to copy, and those to share."""
    copied: list[str] = []
    shared = ["~"] if any((folder / "home").iterdir()) else []
    for path in _walk(str(folder / "work"), before):
        is_folder = stat.S_ISDIR(os.lstat(path).st_mode)
        sizes = [os.lstat(inner).st_size for inner in islice(_walk(path), SMALL_FILES + 1)] if is_folder else []
        is_small = len(sizes) <= SMALL_FILES and sum(sizes) <= SMALL_BYTES
        (copied if is_small else shared).append(os.path.relpath(path, folder / "work"))
    return copied, shared
