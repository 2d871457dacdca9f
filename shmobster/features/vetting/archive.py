"""Reads a package's archive in memory. Nothing in it touches the disk under its own name, and nothing is run."""

import gzip
import io
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import IO

from shmobster.features.vetting.findings import CheckError

MAX_ARCHIVE = 20_000_000
MAX_UNPACKED = 60_000_000
MAX_FILES = 10_000
_TOO_LARGE = f"it unpacks to more than {MAX_UNPACKED // 1_000_000} MB"


@dataclass
class Contents:
    files: dict[str, bytes] = field(default_factory=dict)
    hostile: list[str] = field(default_factory=list)  # entries that would land, or lead, outside the package
    is_as_listed: bool = True  # it matches the registry's digest


def unpack(archive: bytes) -> Contents:
    contents, room = Contents(), MAX_UNPACKED
    try:
        entries = _zip_entries(archive) if archive.startswith(b"PK") else _tar_entries(archive)
        for count, (name, link, stream) in enumerate(entries, 1):
            if count > MAX_FILES:
                raise CheckError(f"it holds more than {MAX_FILES:,} files")
            if _escapes(name) or (link and _escapes(f"{PurePosixPath(name).parent / link}", resolve=True)):
                contents.hostile.append(name)
            elif stream:
                data = contents.files[str(PurePosixPath(name))] = stream.read(room + 1)
                if (room := room - len(data)) < 0:
                    raise CheckError(_TOO_LARGE)
    except (
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        OSError,
        EOFError,
        RuntimeError,
        ValueError,
    ) as error:
        raise CheckError("it is damaged, or is not a zip or a gzipped tar") from error
    return contents


def pack(files: Mapping[str, bytes]) -> bytes:
    """A tar of plain files."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def _escapes(name: str, *, resolve: bool = False) -> bool:
    path, depth = PurePosixPath(name.replace("\\", "/")), 0
    for part in path.parts:
        depth += -1 if part == ".." else 1
        if depth < 0 or (part == ".." and not resolve):
            return True
    return path.is_absolute()


def _zip_entries(archive: bytes) -> Iterator[tuple[str, str, IO[bytes] | None]]:
    with zipfile.ZipFile(io.BytesIO(archive)) as zipped:
        for entry in zipped.infolist():
            # Other methods are unpacked whole, however little is asked for.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise CheckError("it uses an unusual compression method")
            if stat.S_ISLNK(entry.external_attr >> 16):
                yield entry.filename, zipped.open(entry).read(4096).decode(errors="replace"), None
            else:
                yield entry.filename, "", None if entry.is_dir() else zipped.open(entry)


def _tar_entries(archive: bytes) -> Iterator[tuple[str, str, IO[bytes] | None]]:
    # Unzipped first, so that the limit also holds for headers and for entries that are skipped.
    plain = gzip.GzipFile(fileobj=io.BytesIO(archive)).read(MAX_UNPACKED + 1)
    if len(plain) > MAX_UNPACKED:
        raise CheckError(_TOO_LARGE)
    with tarfile.open(fileobj=io.BytesIO(plain), mode="r:") as tar:
        for entry in tar:
            yield entry.name, entry.linkname, tar.extractfile(entry) if entry.isfile() else None
