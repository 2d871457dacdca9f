"""Keeps a repository's objects alive for a copy that borrows them."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from shmobster.sandbox.process.disk import room

MOST_COPIED = 1 << 30  # bytes
_ATTEMPTS = 5


def keep_objects(source: Path, target: Path, earlier: Sequence[Path] = ()) -> bool:
    """Put every file under `source` in `target` too, so that a `git gc` there cannot take them away.

    Each is a hard link. Where there can be none, as across volumes, it is a link to its copy in one of the `earlier`
    targets, or a new copy. Returns False if that is too much to copy. It blocks, and follows no command's link.
    """
    try:
        top = os.open(source, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return not os.path.lexists(source)
    try:
        if os.readlink(f"/proc/self/fd/{top}") != str(source):
            return False
        for _ in range(_ATTEMPTS):
            with contextlib.suppress(FileNotFoundError):  # git has packed it meanwhile
                packs = _changed_at(source / "pack")
                if not _keep_all(top, target, earlier):
                    return False
                if packs == _changed_at(source / "pack"):
                    return True
    except OSError:
        pass
    finally:
        os.close(top)
    return False


def _keep_all(top: int, target: Path, earlier: Sequence[Path]) -> bool:
    to_copy = 0
    for path, folder in _lacking(top, target):
        try:
            os.link(path.name, target / path, src_dir_fd=folder, follow_symlinks=False)
        except OSError:
            status = os.lstat(path.name, dir_fd=folder)
            if not any(_link_copy(one / path, target / path, status) for one in earlier):
                to_copy += status.st_size
    if not to_copy:
        return True
    free, floor = room(str(target))
    if to_copy > min(MOST_COPIED, free - floor):
        return False
    for path, folder in _lacking(top, target):
        _copy(folder, path.name, target / path)
    return True


def _lacking(top: int, target: Path) -> Iterator[tuple[Path, int]]:
    """Each file that `target` does not have, with a descriptor of its folder."""
    for folder, _, names, descriptor in os.fwalk(".", dir_fd=top):
        if names and not folder.startswith("./info"):
            (target / folder).mkdir(parents=True, exist_ok=True)
            kept = set(os.listdir(target / folder))
            yield from ((Path(folder, name), descriptor) for name in names if name not in kept)


def _link_copy(copy: Path, target: Path, original: os.stat_result) -> bool:
    """An object's name is its content's digest. The size tells a copy that a crash cut short."""
    with contextlib.suppress(OSError):
        if copy.lstat().st_size == original.st_size:
            os.link(copy, target, follow_symlinks=False)
            return True
    return False


def _copy(folder: int, name: str, target: Path) -> None:
    with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as original:
        if os.fstat(original.fileno()).st_size:
            with target.open("xb") as copy:
                shutil.copyfileobj(original, copy)


def _changed_at(folder: Path) -> int:
    return folder.stat().st_mtime_ns if folder.is_dir() else 0
