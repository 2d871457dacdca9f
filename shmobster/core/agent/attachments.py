"""Reads the files that people attach, for the model."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass

import anyio

from shmobster.conversation.incoming import Attachment
from shmobster.core.outbox import Outbox
from shmobster.errors import DoorError

MAX_FILES = 10
MAX_TEXT_BYTES = 5_000_000
MAX_IMAGE_BYTES = 3_750_000  # 5 MB once encoded, which is the least that a vendor takes
_IMAGE_TYPES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF[\s\S]{4}WEBP",
}
_NEVER_TEXT = re.compile(
    r"(audio|video|font)/|image/(?!svg)|application/(pdf|zip|gzip|x-tar|msword|vnd\.(open|ms-[pw]))"
)
_UNKNOWN_KIND = "I read only UTF-8 text, and PNG, JPEG, GIF and WebP images"


@dataclass(frozen=True)
class AttachedFile:
    name: str
    text: str = ""
    image: str = ""  # a data: URL
    problem: str = ""


async def read_all(attachments: Sequence[Attachment], outbox: Outbox) -> list[AttachedFile]:
    readings = [AttachedFile(file.name, problem=f"I read at most {MAX_FILES} files at a time") for file in attachments]

    async def read(index: int, file: Attachment) -> None:
        try:
            _check(file, file.size)
            content = await outbox.download(file)
            _check(file, len(content))
            readings[index] = _interpret(file, content)
        except DoorError as error:
            readings[index] = AttachedFile(file.name, problem=str(error))

    async with anyio.create_task_group() as downloads:
        for index, file in enumerate(attachments[:MAX_FILES]):
            downloads.start_soon(read, index, file)
    return readings


def _check(file: Attachment, size: int) -> None:
    is_image = file.media_type in _IMAGE_TYPES
    if not is_image and _NEVER_TEXT.match(file.media_type):
        raise DoorError(_UNKNOWN_KIND)
    if size > (limit := MAX_IMAGE_BYTES if is_image else MAX_TEXT_BYTES):
        raise DoorError(f"it is over the limit of {limit / 1e6:g} MB")


def _interpret(file: Attachment, content: bytes) -> AttachedFile:
    if file.media_type in _IMAGE_TYPES:
        # Vendors reject a whole request for an image that is not of its stated type.
        kind = next((kind for kind, start in _IMAGE_TYPES.items() if re.match(start, content)), None)
        if kind is None:
            raise DoorError("it is not the image that its name says")
        return AttachedFile(file.name, image=f"data:{kind};base64,{base64.b64encode(content).decode()}")
    if b"\0" in content:
        raise DoorError(_UNKNOWN_KIND)
    return AttachedFile(file.name, content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n"))
