"""Turns what may be seen, and what may not, into bubblewrap's mounts."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from shmobster.errors import SandboxError
from shmobster.sandbox.files.overlays import Overlay
from shmobster.sandbox.files.paths import inode, outermost, parents, within_any

MOST_MOUNTS = 1500


@dataclass(frozen=True)
class Bind:
    source: str
    target: str
    writable: bool = False
    trusted: bool = False  # chosen by code: nothing in it is the bot's to hide
    changes: str = ""  # a folder that is laid over the source

    @property
    def folders(self) -> tuple[str, ...]:
        """What it shows, the bottom one first."""
        return (self.source, self.changes) if self.changes else (self.source,)


class _Mount(NamedTuple):
    target: str
    source: str  # the real path that it shows or covers
    options: tuple[str, ...]


@dataclass
class Layout:
    """Every rule is about a real path, and holds under each bind that shows that path."""

    binds: list[Bind] = field(default_factory=list)
    hidden: set[str] = field(default_factory=set)
    frozen: set[str] = field(default_factory=set)  # readable, but not writable
    pinned: set[str] = field(default_factory=set)  # writable, but not to be moved or replaced
    replaced: dict[str, bytes] = field(default_factory=dict)
    stand_ins: dict[str, str] = field(default_factory=dict)  # a file to show, read-only, in place of each
    links: dict[str, str] = field(default_factory=dict)
    overlays: dict[Bind, Overlay] = field(default_factory=dict)  # each takes the writes to its bind
    native_overlays: bool = True  # whether bubblewrap can mount them itself

    def overlay(self, bind: Bind) -> Overlay | None:
        """The overlay that shows a bind, if one does."""
        return self.overlays.get(bind) or (Overlay(bind.folders) if bind.changes else None)

    def options(self) -> tuple[list[str], list[tuple[int, int]]]:
        """The options, and the inode of all that they name."""
        mounts: list[_Mount] = []
        for bind in self.binds:
            own, *inner = self._mounts(bind)
            mounts += [own, *(mount for mount in inner if self._shown_by(mount.target) is bind)]
        if len(mounts) > MOST_MOUNTS:
            raise SandboxError(
                f"More than {MOST_MOUNTS} paths here need hiding or protecting. In `exclude`, name folders, not files."
            )
        mounts.sort(key=lambda mount: mount.target)  # a folder before what is in it
        options = [word for mount in mounts for word in mount.options]
        options += [word for link, target in self.links.items() for word in ("--symlink", target, link)]
        return options, [inode(mount.source) or (0, 0) for mount in mounts]

    def files(self) -> list[tuple[str, bytes]]:
        """The files that exist only inside, with their content."""
        return [
            (_target(bind, path), self.replaced[path])
            for bind in self.binds
            for path in _inside(bind, self.replaced)
            if bind.trusted or not within_any(path, set(_inside(bind, self.hidden)))
        ]

    def is_free(self, path: str) -> bool:
        """Whether a link can be put there."""
        taken = {*(bind.target for bind in self.binds), *self.links, "/proc", "/dev"}
        below = f"{path}/"
        return path != "/tmp" and not within_any(path, taken) and not any(t.startswith(below) for t in taken)

    def _shown_by(self, target: str) -> Bind:
        binds = {bind.target: bind for bind in self.binds}
        return next(binds[place] for place in (target, *parents(target)) if place in binds)

    def _mounts(self, bind: Bind) -> Iterator[_Mount]:
        overlay = self.overlay(bind)
        if bind.source in self.stand_ins:
            yield _Mount(bind.target, bind.source, ("--ro-bind", self.stand_ins[bind.source], bind.target))
        elif overlay:
            yield _Mount(bind.target, bind.source, overlay.options(bind.target, native=self.native_overlays))
        else:
            yield _bound(bind, bind.source, writable=bind.writable)
        hidden = [] if bind.trusted else outermost(_reachable(_inside(bind, self.hidden), bind))
        for path in hidden:
            target = _target(bind, path)
            # Mounted like this, /dev/null cannot be opened; and git and grep pass over a device.
            folder = ("--tmpfs", target, "--remount-ro", target)
            yield _Mount(target, path, folder if os.path.isdir(path) else ("--ro-bind", "/dev/null", target))
        covered = set(hidden)
        for path in (path for path in _inside(bind, self.stand_ins) if not within_any(path, covered)):
            yield _Mount(_target(bind, path), path, ("--ro-bind", self.stand_ins[path], _target(bind, path)))
        if not bind.writable:
            return
        frozen = outermost(p for p in _inside(bind, self.frozen) if os.path.exists(p) and not within_any(p, covered))
        yield from (_bound(bind, path, writable=False) for path in frozen if path not in self.stand_ins)
        if overlay:  # a folder cannot be renamed on an overlay, and a pin would let writes through to the real one
            return
        # A mount point cannot be renamed. Without this, moving a parent would leave the path bare for the next command.
        covered.update(frozen)
        pinned = [path for path in _inside(bind, self.pinned) if os.path.exists(path)]
        above = {folder for path in (*covered, *pinned) for folder in parents(path)}
        for path in _inside(bind, above.union(pinned)):
            if not within_any(path, covered):
                yield _bound(bind, path, writable=True)


def _bound(bind: Bind, path: str, *, writable: bool) -> _Mount:
    target = _target(bind, path)
    return _Mount(target, path, ("--bind" if writable else "--ro-bind", path, target))


def _reachable(paths: Iterable[str], bind: Bind) -> Iterator[str]:
    """Behind a folder that cannot be entered there may be anything, and a command could open it. So it stands in."""
    for path in paths:
        for place in (path, *parents(path)):
            if place == bind.source:
                raise SandboxError(f"The bot's account may not enter {bind.target}. Correct its mode.")
            try:
                os.stat(place)
            except PermissionError:
                continue
            except OSError:
                break
            yield place
            break


def _inside(bind: Bind, paths: Iterable[str]) -> list[str]:
    prefix = f"{bind.source.rstrip('/')}/"
    return [path for path in paths if path.startswith(prefix)]


def _target(bind: Bind, path: str) -> str:
    return bind.target + path[len(bind.source.rstrip("/")) :]
