"""Recognises an inventory of the machine, whether a program reports it or a file holds it."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from shmobster.shell.classification import Classification, Effect, Word
from shmobster.shell.steps import Step

# As part of a build, as in `make -j$(nproc)`, these report to nobody.
_SMALL_FACTS = ("whoami", "id", "hostname", "nproc", "arch")
_OPEN_NO_FILE = ("echo", "printf", "cd", "test", "[", "git", "gh", "aws", "kubectl", "curl")
_MACHINE_FILES = re.compile(
    r"/etc(/([^/]*(release|version)|issue[^/]*|passwd|group|shadow|hostname|machine-id|[^/]*[*?].*))?"
    r"|/usr/lib/os-release|/proc(/(?!(thread-)?self(/|$)).*)?|/sys(/.*)?"
    r"|(/usr(/local)?)?/s?bin(/[^/]*[*?].*)?|/usr|/var/lib/(dpkg|rpm|pacman|apk)(/.*)?"
)


def inventories(steps: Sequence[Step], reading: Classification) -> Iterator[str]:
    """The programs and paths in these calls that describe the machine."""
    is_read = reading.effect is Effect.READ
    yield from (step.name for step in steps if step.call.inventory or (is_read and step.name in _SMALL_FACTS))
    yield from filter(_MACHINE_FILES.fullmatch, absolute_paths(steps, reading.redirects))


def absolute_paths(steps: Sequence[Step], redirects: Sequence[Word]) -> Iterator[str]:
    """The absolute paths that these reads and redirects may open."""
    paths = [word.text for word in redirects]
    for step in steps:
        if (
            step.call.effect is Effect.READ
            and step.name not in _OPEN_NO_FILE
            and not (step.call.is_wrapper or step.call.network)
        ):
            starts = [directory for directory in step.directories if directory.startswith("/")] or [""]
            words = [word for word in step.words if not word.startswith("-")] or ["."]
            paths += [posixpath.join(start, word) for start in starts for word in words]
    return (posixpath.normpath("/" + path.lstrip("/")) for path in paths if path.startswith("/") and len(path) < 256)
