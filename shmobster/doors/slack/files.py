"""Files to and from Slack."""

import io
import json
from typing import BinaryIO

import aiohttp
import anyio
from yarl import URL

from shmobster.conversation.incoming import Attachment, Place
from shmobster.doors.slack import messages
from shmobster.doors.slack.api import FIRST_PAUSE, Api
from shmobster.doors.slack.attached import CANVAS
from shmobster.doors.slack.wire import Json
from shmobster.errors import DoorError
from shmobster.http import proxy_for

MAX_DOWNLOAD = 20_000_000
_SLACK_DOMAINS = (".slack.com", ".slack-gov.com")
_TRIES = 3
_SECONDS = 20  # of silence
_WHOLE_SECONDS = 300


async def upload(api: Api, place: Place, name: str, content: bytes) -> None:
    """Share a file in the place."""
    if not content:
        raise DoorError(f"{name} is empty, and Slack takes no empty file.")
    name = name.replace("<", "_").replace(">", "_")
    slot = await api.call("files.getUploadURLExternal", {"filename": name, "length": len(content)})
    for attempt in range(1, _TRIES + 1):
        try:
            url = slot["upload_url"]
            async with api.session.post(url, data=content, proxy=proxy_for(url), raise_for_status=True):
                break
        except (aiohttp.ClientError, OSError) as error:
            if attempt == _TRIES:
                raise DoorError(f"Slack did not take {name}: {_cause(error)}.") from None
            await anyio.sleep(FIRST_PAUSE * attempt)

    async def took_effect() -> Json | None:
        shared = (file for message in await messages.recent(api, place) for file in message.get("files") or ())
        return next((file for file in shared if file.get("id") == slot["file_id"]), None)

    files = json.dumps([{"id": slot["file_id"], "title": name}])
    arguments = {"files": files, "channel_id": place.channel, "thread_ts": place.thread}
    await api.call("files.completeUploadExternal", arguments, took_effect=took_effect)


async def download(api: Api, attachment: Attachment) -> bytes:
    """The whole of a small file."""
    content = io.BytesIO()
    await save(api, attachment, content, MAX_DOWNLOAD)
    return content.getvalue()


async def save(api: Api, attachment: Attachment, into: BinaryIO, limit: int) -> None:
    """Write a file out as it arrives. The errors' messages finish the sentence "I could not read NAME: …"."""
    if not _is_slacks(attachment.url, api.slack.api_url):
        raise DoorError("Slack does not hold it, or does not show it to apps")
    attempt = 1
    while True:
        try:
            return await _fetch(api, attachment, into, limit)
        except (aiohttp.ClientError, OSError) as error:
            lasting = isinstance(error, aiohttp.ClientResponseError) and error.status < 500 and error.status != 429
            if lasting or attempt == _TRIES:
                raise DoorError(f"the download failed ({_cause(error)})") from None
        await anyio.sleep(FIRST_PAUSE * attempt)
        attempt += 1


async def _fetch(api: Api, attachment: Attachment, into: BinaryIO, limit: int) -> None:
    into.seek(0)
    into.truncate()
    # aiohttp drops the token on a redirect to another origin.
    async with api.session.get(
        attachment.url,
        headers={"Authorization": f"Bearer {api.client.token}"},
        proxy=proxy_for(attachment.url),
        timeout=aiohttp.ClientTimeout(total=_WHOLE_SECONDS, connect=_SECONDS, sock_read=_SECONDS),
        raise_for_status=True,
    ) as response:
        async for chunk in response.content.iter_any():
            if into.tell() + len(chunk) > limit:
                raise DoorError(f"it is over the limit of {limit / 1e6:g} MB")
            into.write(chunk)
    if attachment.media_type == CANVAS:  # its stated size is not its page's
        is_that_page = "redir" not in response.url.query
    else:
        is_that_page = "html" in attachment.media_type and into.tell() == attachment.size
    if response.content_type == "text/html" and not is_that_page:
        raise DoorError("Slack sent its login page instead. The app needs the files:read scope")


def _is_slacks(address: str, api_url: str) -> bool:
    try:
        url, configured = URL(address), URL(api_url)
    except ValueError:
        return False
    if (url.scheme, url.host, url.port) == (configured.scheme, configured.host, configured.port):
        return True
    return url.scheme == "https" and f".{url.host}".endswith(_SLACK_DOMAINS)


def _cause(error: Exception) -> str:
    return f"HTTP {error.status}" if isinstance(error, aiohttp.ClientResponseError) else type(error).__name__
