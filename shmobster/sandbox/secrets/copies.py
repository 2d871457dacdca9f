"""Takes masks out of the files that a command wrote, where one could later pass for the real value."""

import contextlib
import os
import stat
from collections.abc import Iterable

from shmobster.sandbox.files.paths import open_folder, read_regular

_LARGEST = 8 << 20
_NOT_SEARCHED = ("/.git/", "/node_modules/", "/site-packages/")


def remove_masks(folders: Iterable[str], since_ns: int, mask: bytes, stand_ins: Iterable[str]) -> list[str]:
    """Remove each new copy of a stand-in, and empty the masked values in other new text. Returns those paths."""
    copies, mended = {read_regular(path, _LARGEST) for path in stand_ins} - {None}, []
    for folder in folders:
        if any(part in f"{folder}/" for part in _NOT_SEARCHED):
            continue
        with contextlib.suppress(OSError):
            for entry in list(os.scandir(folder)):
                with contextlib.suppress(OSError):
                    status = entry.stat(follow_symlinks=False)
                    is_new = stat.S_ISREG(status.st_mode) and status.st_ctime_ns >= since_ns
                    if is_new and _mend(entry.path, mask, copies):
                        mended.append(entry.path)
    return sorted(mended)


def _mend(path: str, mask: bytes, copies: set[bytes | None]) -> bool:
    content = read_regular(path, _LARGEST)
    if not content or not (content in copies or (mask in content and b"\0" not in content)):
        return False
    folder, name = os.path.split(path)
    with open_folder(folder) as handle:
        if content in copies:
            os.unlink(f"{handle}/{name}")
        else:
            with open(os.open(f"{handle}/{name}", os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "wb") as file:
                file.write(content.replace(mask, b""))
                file.truncate()
    return True
