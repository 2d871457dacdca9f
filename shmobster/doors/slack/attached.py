"""The files that come with a message: uploads, forwarded files, canvases, lists and voice clips."""

from contextlib import suppress

import anyio

from shmobster.conversation.incoming import Attachment
from shmobster.doors.slack.api import Api
from shmobster.doors.slack.wire import Json
from shmobster.errors import DoorError

CANVAS = "text/html; canvas"
_LOOKUP_SECONDS = 5
_MAX_LOOKUPS = 20


def files_in(message: Json) -> list[Json]:
    """The message's own files, then those of the messages that it forwards or previews."""
    return [file for holder in (message, *(message.get("attachments") or ())) for file in holder.get("files") or ()]


def attachments(message: Json) -> tuple[Attachment, ...]:
    """Each file once. One that Slack does not hand over has no address, so that the thread is told of it."""
    return tuple(dict.fromkeys(one for file in files_in(message) for one in _readable_forms(file)))


def transcripts(message: Json) -> list[str]:
    """What is said in the message's voice and video clips, as far as Slack has written it down."""
    lines = []
    for file in files_in(message):
        preview = (file.get("transcription") or {}).get("preview") or {}
        if preview.get("content"):
            extent = "The start of Slack's transcript" if preview.get("has_more") else "Slack's transcript"
            lines.append(f"[{extent} of {_name(file)}]\n{preview['content']}")
        elif file.get("subtype") == "slack_audio" and not file.get("vtt") and not _is_unfinished(file):
            lines.append(f"[Slack has made no transcript of the voice clip {_name(file)}.]")
    return lines


def has_unfinished_files(message: Json) -> bool:
    """Whether `look_up_files` could learn more."""
    return any(map(_is_unfinished, files_in(message)))


async def look_up_files(api: Api, messages: list[Json]) -> None:
    """Fill in, in place, the files that came as bare ids, as Slack Connect's do, or before their transcripts."""

    async def look_up(file: Json) -> None:
        with suppress(DoorError):  # it stays without an address
            found = (await api.call("files.info", {"file": file["id"]}, timeout=_LOOKUP_SECONDS))["file"]
            file.pop("file_access", None)
            file.update(found)

    unfinished = [file for message in messages for file in files_in(message) if _is_unfinished(file)]
    async with anyio.create_task_group() as lookups:
        for file in unfinished[-_MAX_LOOKUPS:]:
            lookups.start_soon(look_up, file)


def _is_unfinished(file: Json) -> bool:
    transcribing = (file.get("transcription") or {}).get("status") == "processing"
    return "id" in file and (transcribing or file.get("file_access") == "check_file_info")


def _name(file: Json) -> str:
    return str(file.get("name") or file.get("title") or file.get("id") or "a file")


def _readable_forms(file: Json) -> list[Attachment]:
    name, size = _name(file), file.get("size") or 0
    url = "" if file.get("is_external") else file.get("url_private_download") or file.get("url_private") or ""
    if file.get("mimetype") == "application/vnd.slack-docs" or file.get("filetype") in ("quip", "canvas"):
        return [Attachment(f"{file.get('title') or name}.html", CANVAS, size, file.get("url_private") or url)]
    if file.get("list_csv_download_url"):
        return [Attachment(f"{file.get('title') or name}.csv", "text/csv", size, file["list_csv_download_url"])]
    itself = Attachment(name, file.get("mimetype") or "", size, url)
    preview = (file.get("transcription") or {}).get("preview") or {}
    if file.get("vtt") and (preview.get("has_more") or not preview.get("content")):
        return [Attachment(f"{name}.vtt", "text/vtt", 0, file["vtt"]), itself]
    return [itself]
