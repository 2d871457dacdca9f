"""Where each thread's attachments are kept, and for how long."""

import hashlib
import re
import shutil
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath

from shmobster.conversation.incoming import Place
from shmobster.redaction.secret_files import kind_of
from shmobster.settings.home import Home

SHOWN_AT = "/attachments"
_MAX_NAME = 120  # bytes


class Folders:
    """A folder for each channel, with one in it for each thread."""

    def __init__(self, home: Home) -> None:
        self._root = home.state / "attachments"

    def of(self, place: Place) -> Path:
        """The thread's folder, which exists only once something was attached."""
        return _folder(self._root, place.channel, place.thread)

    def create(self, place: Place, name: str) -> Path:
        """A new, empty file in the thread's folder, under a name like this one that a shell needs no quotes for."""
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder := self.of(place)).mkdir(parents=True, exist_ok=True)
        plain = re.sub(r"[^\w.+-]", "_", name).encode()[-_MAX_NAME:].decode(errors="ignore")
        is_secret = kind_of(plain := plain.lstrip("-")) is not None  # it is masked by its name, so that must stay whole
        plain = plain if is_secret else plain.lstrip(".-") or "file"
        stem, suffix = PurePosixPath(plain).stem, PurePosixPath(plain).suffix
        path, number = folder / plain, 1
        while path.exists():
            number += 1
            path = folder / (f"copy-{number}/{plain}" if is_secret else f"{stem}-{number}{suffix}")
        path.parent.mkdir(exist_ok=True)
        path.touch()
        return path

    def make_room(self, place: Place, wanted: int, most: int) -> bool:
        """Delete the channel's oldest other threads' files until `wanted` more bytes keep it within `most`."""
        own = self.of(place)
        sizes = {folder: _size(folder) for folder in sorted(own.parent.glob("*"), key=_changed)}
        if sizes.get(own, 0) + wanted > most:
            return False
        for folder in list(sizes):
            if folder != own and sum(sizes.values()) + wanted > most:
                shutil.rmtree(folder, ignore_errors=True)
                del sizes[folder]
        return True

    def delete(self, places: list[Place]) -> None:
        """Delete these threads' files."""
        for folder in filter(Path.exists, map(self.of, places)):
            shutil.rmtree(folder)

    def prune(self, live: list[Place], before: float) -> None:
        """Delete the folders that were last added to before this time, unless their thread is still live."""
        kept = set(map(self.of, live))
        for folder in self._root.glob("*/*"):
            if folder not in kept and _changed(folder) < before:
                shutil.rmtree(folder, ignore_errors=True)


@lru_cache(1024)  # asked before each step and each command
def _folder(root: Path, channel: str, thread: str) -> Path:
    return root / _digest(channel) / _digest(thread)


def _digest(opaque_id: str) -> str:
    return hashlib.sha256(opaque_id.encode()).hexdigest()[:24]


def _size(folder: Path) -> int:
    size = 0
    for file in folder.rglob("*"):
        with suppress(FileNotFoundError):  # a download that failed meanwhile
            size += file.stat().st_size
    return size


def _changed(folder: Path) -> float:
    return folder.stat().st_mtime
