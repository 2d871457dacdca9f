"""What a rehearsal is served, so that an installer finds all that it needs and gets no code that is held."""

import contextlib
import io
import re
import zipfile
from collections.abc import Iterable

import anyio.to_thread

from shmobster.features.vetting.archive import MAX_ARCHIVE, unpack
from shmobster.features.vetting.findings import CheckError
from shmobster.features.vetting.package import Ecosystem, canonical
from shmobster.features.vetting.popular import is_popular
from shmobster.features.vetting.registry.pypi import SIMPLE
from shmobster.features.vetting.registry.web import Web
from shmobster.proxy.request import StandIn
from shmobster.settings.registries import without_login

_DESCRIBES = re.compile(r"[^/]+\.dist-info/(?:METADATA|WHEEL)")
_HASH_IN_A_LINK = re.compile(rb"#(?:md5|sha\d+)=[0-9a-fA-F]+")
_HASHES = re.compile(rb'"hashes"\s*:\s*\{[^{}]*\}')


def is_listing(url: str, indexes: Iterable[str]) -> bool:
    """Whether it is an index's page about a Python package that may be held."""
    index, _, name = url.removesuffix("/").rpartition("/")
    is_page = url.endswith("/") and index in map(without_login, indexes)
    return is_page and not is_popular(Ecosystem.PYPI, canonical(name))


async def without_hashes(url: str, web: Web) -> StandIn | None:
    """The page, without the hashes that no stand-in would match. None if the command must ask for it itself."""
    with contextlib.suppress(CheckError):
        if (page := await web.get(url, SIMPLE)) and page.url == url:  # its links start from its own address
            return StandIn(_HASHES.sub(b'"hashes":{}', _HASH_IN_A_LINK.sub(b"", page.body)), page.media_type)
    return None


async def without_code(url: str, web: Web) -> StandIn | None:
    """A wheel that has only the two files which describe this one. None if it cannot be read."""
    with contextlib.suppress(CheckError):
        if page := await web.get(url, "*/*", MAX_ARCHIVE):
            return StandIn(await anyio.to_thread.run_sync(_emptied, page.body), "application/octet-stream")
    return None


def _emptied(wheel: bytes) -> bytes:
    kept = {name: content for name, content in unpack(wheel).files.items() if _DESCRIBES.fullmatch(name)}
    records = {f"{name.partition('/')[0]}/RECORD": b"" for name in kept}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in (kept | records).items():
            archive.writestr(name, content)
    return buffer.getvalue()
