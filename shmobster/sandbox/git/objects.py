"""Keeps a repository's objects alive for a copy that borrows them."""

import contextlib
import os
from pathlib import Path


def link_objects(source: Path, target: Path) -> bool:
    """Hard-link every file under `source` into `target`, so that a `git gc` there cannot take them away.

    Returns False if that is not possible, as across volumes. It blocks, and follows no link that a command made.
    """
    try:
        top = os.open(source, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return not os.path.lexists(source)
    try:
        if os.readlink(f"/proc/self/fd/{top}") != str(source):
            return False
        for folder, _, names, descriptor in os.fwalk(".", dir_fd=top):
            if folder.startswith("./info"):
                continue
            (target / folder).mkdir(parents=True, exist_ok=True)
            for name in names:
                with contextlib.suppress(FileExistsError):
                    os.link(name, target / folder / name, src_dir_fd=descriptor, follow_symlinks=False)
    except OSError:
        return False
    finally:
        os.close(top)
    return True
