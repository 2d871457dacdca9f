"""Looks for secret files in an archive, where no mask or redactor reaches."""

import contextlib
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence

from shmobster.errors import ActionError
from shmobster.redaction.secret_files import must_stay_hidden
from shmobster.settings.patterns import covers

_MOST_UNPACKED, _MOST_FILES = 500_000_000, 100_000


def refuse_secret_files(name: str, content: bytes, unmask: Sequence[str]) -> None:
    """Raises ActionError if this is a zip or tar archive that holds one."""
    is_unmasked = covers(unmask)
    for path in _paths_in(name, content):
        if must_stay_hidden(path.removeprefix("./"), is_unmasked):
            raise ActionError(f"{name} holds {path}, which may hold secrets. Upload an archive without it.")


def _paths_in(name: str, content: bytes) -> Iterator[str]:
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(content)) as zipped:
        yield from zipped.namelist()
    not_a_whole_tar = (tarfile.TarError, EOFError, OSError, zlib.error, lzma.LZMAError)
    with contextlib.suppress(*not_a_whole_tar), tarfile.open(fileobj=io.BytesIO(content)) as archive:
        for count, member in enumerate(archive):
            if count > _MOST_FILES or member.offset_data + member.size > _MOST_UNPACKED:
                raise ActionError(f"{name} unpacks to over 500 MB or 100,000 files, too much to check for secrets.")
            if member.isfile():
                yield member.name
