"""The Web API side of the Slack door."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from slack_sdk.web.async_client import AsyncWebClient

from shmobster.conversation.door import Progress
from shmobster.conversation.incoming import Attachment, Event, Place, Post
from shmobster.conversation.message import Buttons, Message, Part, People
from shmobster.errors import DoorError


def _block(part: Part) -> dict[str, Any]:
    if isinstance(part, Buttons):
        buttons = [
            {
                "type": "button",
                "text": {"type": "plain_text", "text": b},
                "action_id": b.lower(),
                "value": part.request_id,
            }
            for b in part.labels
        ]
        return {"type": "actions", "elements": buttons}
    text = f"{part.text} {' '.join(part.ids)}" if isinstance(part, People) else part.text
    return {"type": "section", "text": {"type": "plain_text", "text": text.replace("<!", "< !")[:3000]}}


class SlackDoor:
    name = "slack"

    def __init__(self, client: AsyncWebClient) -> None:
        self._client = client

    async def post(self, place: Place, message: Message, key: str, *, maybe_sent: bool) -> str:
        posted = await self._client.chat_postMessage(
            channel=place.channel,
            thread_ts=place.thread or None,
            text="shmobster",
            blocks=list(map(_block, message)),
            unfurl_links=False,
            unfurl_media=False,
        )
        return str(posted["ts"])

    async def update(self, place: Place, reference: str, message: Message) -> None:
        await self._client.chat_update(
            channel=place.channel, ts=reference, text="shmobster", blocks=list(map(_block, message))
        )

    async def whisper(self, place: Place, user: str, message: Message) -> None:
        await self._client.chat_postEphemeral(
            channel=place.channel,
            thread_ts=place.thread,
            user=user,
            text="shmobster",
            blocks=list(map(_block, message)),
        )

    async def upload(self, place: Place, name: str, content: bytes) -> None:
        await self._client.files_upload_v2(
            channel=place.channel, thread_ts=place.thread, filename=name, content=content
        )

    async def download(self, attachment: Attachment) -> bytes:
        raise DoorError("Attachments cannot be read.")

    async def thread(self, place: Place, after: str = "") -> list[Post]:
        pages = await self._client.conversations_replies(channel=place.channel, ts=place.thread, limit=200)
        return [Post(m["ts"], m.get("user", ""), m["text"]) async for page in pages for m in page["messages"]]

    async def history(self, channel: str, limit: int, before: str = "") -> list[Post]:
        page = await self._client.conversations_history(channel=channel, limit=limit, latest=before or None)
        return [Post(m["ts"], m.get("user", ""), m["text"]) for m in reversed(page["messages"])]

    async def permalink(self, channel: str, ts: str) -> str:
        return str((await self._client.chat_getPermalink(channel=channel, message_ts=ts))["permalink"])

    @asynccontextmanager
    async def working(self, event: Event) -> AsyncIterator[Progress]:
        yield lambda _text: None
