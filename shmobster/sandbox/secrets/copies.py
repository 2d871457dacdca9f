"""Takes masks out of the files that a command wrote, where one could later pass for the real value."""

import contextlib
import os
import stat
from collections.abc import Iterable, Sequence

from shmobster.redaction.redactor import replace_spans
from shmobster.sandbox.files.paths import open_folder, read_regular
from shmobster.sandbox.secrets.masks import Masked
from shmobster.sandbox.secrets.named import Named, find_values

_LARGEST = 8 << 20
_NOT_SEARCHED = ("/.git/", "/node_modules/", "/site-packages/")


def remove_masks(folders: Iterable[str], since_ns: int, mask: bytes, files: Sequence[Masked]) -> list[str]:
    """Remove each new copy of a stand-in, and empty the masked values in other new text. Returns those paths."""
    copies, mended = {read_regular(path, _LARGEST) for path in {one.stand_in for one in files}} - {None}, []
    cut = [named for one in files for named in one.cut_masks]
    for folder in folders:
        if any(part in f"{folder}/" for part in _NOT_SEARCHED):
            continue
        with contextlib.suppress(OSError):
            for entry in list(os.scandir(folder)):
                with contextlib.suppress(OSError):
                    status = entry.stat(follow_symlinks=False)
                    is_new = stat.S_ISREG(status.st_mode) and status.st_ctime_ns >= since_ns
                    if is_new and _mend(entry.path, mask, cut, copies):
                        mended.append(entry.path)
    return sorted(mended)


def _mend(path: str, mask: bytes, cut: list[Named], copies: set[bytes | None]) -> bool:
    content = read_regular(path, _LARGEST)
    if not content:
        return False
    emptied = content
    if b"\0" not in content:
        emptied = content.replace(mask, b"")
        emptied = replace_spans(emptied, sorted(find_values(emptied, cut)), marker=b"")
    if content not in copies and emptied == content:
        return False
    folder, name = os.path.split(path)
    with open_folder(folder) as handle:
        if content in copies:
            os.unlink(f"{handle}/{name}")
        else:
            with open(os.open(f"{handle}/{name}", os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "wb") as file:
                file.write(emptied)
                file.truncate()
    return True
