"""The files through which a repository makes git run programs: hooks, config, and pointers to other repositories.

Those that exist are mounted read-only. No mount can stop a new one being made, so those are disarmed afterwards.
"""

import contextlib
import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from shmobster.sandbox.files.paths import open_folder, read_regular, real, within, within_any
from shmobster.sandbox.files.tree import Tree
from shmobster.sandbox.git.config import harmless, read_settings, render
from shmobster.sandbox.job import WORKSPACE

CONFIGS = ("config", "config.worktree")
_POINTERS = (".git", "commondir")
_SIGNS = ({"HEAD", "objects", "refs"}, {"HEAD", "commondir"})
_SET_ASIDE = ".unapproved"
_LFS_HOOK = re.compile(
    rb"""#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 \|\| \{ (?:echo|printf) >&2 """
    rb"""(?:"(?:[-\w ',./%()]|\\n)*+" ?)+; exit 2; \}"""
    rb"""\ngit lfs (?:pre-push|post-checkout|post-commit|post-merge) "\$@"\n?"""
)


@dataclass
class GitSnapshot:
    """The repositories in a directory, and their controls, at one moment."""

    git_folders: set[str] = field(default_factory=set)
    controls: dict[str, str] = field(default_factory=dict)  # each that exists, and its target if it is a link
    named: set[str] = field(default_factory=set)  # by a config or a link; these may not exist yet
    unreadable: set[str] = field(default_factory=set)
    filters: list[tuple[str, str]] = field(default_factory=list)  # the settings that define any

    def note(self, path: str) -> None:
        if os.path.lexists(path):
            self.controls[path] = os.readlink(path) if os.path.islink(path) else ""

    def watch(self, paths: Iterable[str]) -> None:
        """Have each set aside too, if the command makes it or changes where it links to."""
        for path in paths:
            self.named.add(path)
            self.note(path)

    def make_hook_folders(self) -> None:
        """Only a folder that exists can be mounted read-only."""
        for config in self.configs:
            folder = os.path.dirname(config)
            if config.endswith("/config") and f"{folder}/hooks" not in self.controls:
                with contextlib.suppress(OSError), open_folder(folder) as handle:
                    os.mkdir(f"{handle}/hooks")
                self.note(f"{folder}/hooks")

    @property
    def configs(self) -> list[str]:
        return [
            path for folder in self.git_folders for name in CONFIGS if (path := f"{folder}/{name}") in self.controls
        ]


class Repositories:
    """Those in one directory. Its methods walk the disk, so they belong in a thread."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self._tree = Tree(directory, {".git"}.union(*_SIGNS).__contains__)

    def survey(self) -> GitSnapshot:
        survey = self._find()
        for config in survey.configs:
            survey.named.update(self._named_by(config, os.path.dirname(os.path.dirname(config)), survey))
        for hooks in [path for path in (*survey.controls, *survey.named) if os.path.isdir(path)]:
            with contextlib.suppress(OSError):
                links = (entry.path for entry in list(os.scandir(hooks)) if entry.is_symlink())
                survey.named.update(map(real, links) if os.path.basename(hooks) != ".git" else ())
        survey.named = {path for path in survey.named if within(path, self._directory) and path != self._directory}
        for path in survey.named:
            survey.note(path)
        return survey

    def quarantine_hooks(
        self, before: GitSnapshot, hidden: set[str], is_spared: Callable[[str, int], bool]
    ) -> list[str]:
        """Undo what has appeared since `before`, and return those paths.

        What the command could not see stays, and so does a path that `is_spared` for each time that it changed.
        """
        with open_folder(self._directory):
            after = self._find()
        opened = set(before.unreadable)
        while closed := after.unreadable - opened:  # a command may hide a repository behind a mode
            opened |= closed
            for folder in closed:
                with contextlib.suppress(OSError), open_folder(folder):
                    pass
            after = self._find()
        for path in (*before.named, *before.controls):
            after.note(path)
        changed = [path for path, link in after.controls.items() if before.controls.get(path) != link]
        changed = [path for path in changed if not within_any(path, hidden)]
        armed = [path for path in sorted(changed) if path in before.named or not self._is_inert(path, after)]
        armed = [path for path in armed if not all(is_spared(path, time) for time in _change_times(path))]
        for path in armed:
            with contextlib.suppress(FileNotFoundError):  # it went with a folder above it
                _set_aside(path, before.controls.get(path, ""))
        return [os.path.relpath(path, self._directory) for path in armed]

    def _find(self) -> GitSnapshot:
        survey = GitSnapshot()
        for folder, listing in self._tree.walk().items():
            if not listing.readable:
                survey.unreadable.add(folder)
            if folder.endswith("/.git") or (listing.matches and any(s.issubset(listing.matches) for s in _SIGNS)):
                survey.git_folders.add(folder)
            pointers = [".git"] if ".git" in listing.matches and ".git" not in listing.folders else []
            pointers += ["commondir"] if "commondir" in listing.matches and folder in survey.git_folders else []
            for pointer in (f"{folder}/{name}" for name in pointers):
                survey.note(pointer)
                if within(target := real(self._target(pointer)), self._directory) and os.path.isdir(target):
                    survey.git_folders.add(target)
        for folder in survey.git_folders:
            for name in (*CONFIGS, "hooks", "commondir"):
                survey.note(f"{folder}/{name}")
        return survey

    def _target(self, pointer: str) -> str:
        content = os.fsdecode(read_regular(pointer, 4096) or b"").rstrip("\r\n").removeprefix("gitdir: ")
        return self._from(os.path.dirname(pointer), os.readlink(pointer) if os.path.islink(pointer) else content or "/")

    def _from(self, folder: str, path: str) -> str:
        inside = within(path, WORKSPACE) and not within(path, self._directory)
        return self._directory + path.removeprefix(WORKSPACE) if inside else os.path.join(folder, path)

    def _named_by(self, config: str, work_tree: str, survey: GitSnapshot, depth: int = 5) -> Iterator[str]:
        for key, value in read_settings(config):
            if key == "core.hookspath":
                hooks = os.path.normpath(self._from(work_tree, value))
                yield hooks.removesuffix("/_")  # husky's stubs run the scripts in the folder above
            elif key.startswith("filter."):
                survey.filters.append((key, "given" if value else ""))  # a command may hold a password
            elif depth and key.startswith(("include.", "includeif.")) and key.endswith(".path"):
                included = os.path.normpath(self._from(os.path.dirname(config), value))
                yield included
                yield from self._named_by(included, work_tree, survey, depth - 1)

    def _is_inert(self, path: str, survey: GitSnapshot) -> bool:
        """As `git init`, a local clone or `git worktree add` would leave it."""
        folder, name = os.path.split(path)
        if survey.controls[path]:
            return False
        if name in _POINTERS:
            target = self._target(path)
            if name == ".git" and not within(real(target), self._directory):  # only a person can make it point back
                return read_regular(real(f"{target}/gitdir"), 4096) == os.fsencode(f"{path}\n")
            direct = real(target) == os.path.normpath(target) and real(target) in survey.git_folders
            return direct and (name == ".git" or os.path.basename(os.path.dirname(folder)) == "worktrees")
        if name in CONFIGS:
            settings = read_settings(path)
            return bool(settings) and harmless(settings) == settings
        try:
            return all(_is_standard_hook(f"{path}/{hook}") for hook in os.listdir(path))
        except OSError:
            return False


def _is_standard_hook(path: str) -> bool:
    """One of git's samples, or the hook that Git LFS installs by itself."""
    return path.endswith(".sample") or bool(_LFS_HOOK.fullmatch(read_regular(path, 1024) or b""))


def _change_times(path: str) -> list[int]:
    """When it last changed, and each entry of it."""
    with contextlib.suppress(OSError):
        entries = [one.path for one in os.scandir(path)] if os.path.isdir(path) and not os.path.islink(path) else []
        return [os.lstat(one).st_ctime_ns for one in (path, *entries)]
    return [0]


def _set_aside(path: str, former_link: str) -> None:
    folder, name = os.path.split(path)
    kept = harmless(read_settings(path)) if name in CONFIGS else ()
    with open_folder(folder) as handle:
        place = f"{handle}/{name}"
        suffix = f"{_SET_ASIDE}-{secrets.token_hex(4)}" if os.path.lexists(place + _SET_ASIDE) else _SET_ASIDE
        os.rename(place, place + suffix)
        if former_link:
            os.symlink(former_link, place)
        elif kept:
            with open(place, "xb") as file:
                file.write(render(kept))
