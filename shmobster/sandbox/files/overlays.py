"""Overlays: a folder shown with changes on top that never reach it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

# Bubblewrap before 0.11 cannot mount an overlay. So a first one makes a user namespace, in which this mounts each
# overlay on its own top folder, and then starts the real one. Descriptors stand for the paths, which may hold commas.
_OUTER = ("--dev-bind", "/", "/", "--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL", "--die-with-parent")
_MOUNT = r"""
set -e
while [[ $1 != -- ]]; do
  options=userxattr opened=()
  while [[ $1 != on ]]; do exec {fd}< "$2"; opened+=("$fd"); options+=$1/proc/self/fd/$fd; shift 2; done
  PATH=/usr/bin:/bin mount -t overlay -o "$options" overlay "$2"; shift 2
  for fd in "${opened[@]}"; do exec {fd}<&-; done
done
shift; exec "$@"
"""


@dataclass(frozen=True)
class Overlay:
    """Folders shown as one. With no `upper` it is read-only."""

    lower: tuple[str, ...]  # the bottom one first
    upper: str = ""  # takes the writes
    work: str = ""  # an empty folder beside `upper`, for the kernel

    @property
    def top(self) -> str:
        """The folder that `mounted_first` mounts it on."""
        return self.upper or self.lower[-1]

    def options(self, target: str, *, native: bool) -> tuple[str, ...]:
        """What shows it at `target`: bubblewrap's own options, or a bind of what `mounted_first` made."""
        if not native:
            return "--bind" if self.upper else "--ro-bind", self.top, target
        sources = [word for folder in self.lower for word in ("--overlay-src", folder)]
        return *sources, *(("--overlay", self.upper, self.work) if self.upper else ("--ro-overlay",)), target


def mounted_first(bwrap: str, overlays: Sequence[Overlay]) -> tuple[str, ...]:
    """The words to put before the command line of a bubblewrap that cannot mount these itself."""
    words: list[str] = []
    for overlay in overlays:
        for index, folder in enumerate(reversed(overlay.lower)):
            words += [":" if index else ",lowerdir=", folder]
        words += [",upperdir=", overlay.upper, ",workdir=", overlay.work] if overlay.upper else []
        words += ["on", overlay.top]
    return (bwrap, *_OUTER, "/bin/bash", "--norc", "-c", _MOUNT, "bash", *words, "--") if words else ()


def work_folder(upper: str) -> str:
    """A name for a new work folder. Two mounts that shared one would empty it under each other."""
    return f"{upper}.work-{os.urandom(6).hex()}"
