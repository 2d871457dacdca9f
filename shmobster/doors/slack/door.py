"""The Web API side of the Slack door."""

import hashlib
import logging
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import replace
from typing import BinaryIO

import anyio
from anyio.abc import TaskGroup

from shmobster.conversation.door import Progress
from shmobster.conversation.incoming import Attachment, Event, Place, Post
from shmobster.conversation.message import Buttons, Code, Footnote, Message, Part, People, Prose, Text
from shmobster.doors.slack import attached, decoding, events, files, messages
from shmobster.doors.slack.api import Api
from shmobster.doors.slack.pages import Page, paginate
from shmobster.doors.slack.people import SlackDirectory
from shmobster.doors.slack.progress import Signals
from shmobster.doors.slack.sessions import Sessions
from shmobster.doors.slack.wire import Json
from shmobster.errors import DoorError

log = logging.getLogger(__name__)
MAX_OUTPUT = 12_000  # characters of one part, past which it goes as a file
MAX_PROSE = 80_000  # likewise
READ_SECONDS = 15
_NO_PREVIEW = "[Slack showed no preview of a linked message, so what it says is not known.]"
_COMPLETION_PAUSES = (0, 0.5, 1, 1.5)  # before each look at a message that Slack is still adding to
_EXCERPT = 1_500
_TIDY_SECONDS = 2
_RENDER_INLINE = 4_000


@asynccontextmanager
async def open_door(api: Api) -> AsyncIterator["SlackDoor"]:
    """The door. On the way out it has a moment to take down its signs of progress."""
    async with anyio.create_task_group() as tasks:
        yield SlackDoor(api, tasks)
        tasks.cancel_scope.deadline = anyio.current_time() + _TIDY_SECONDS


class SlackDoor:
    """Slack as a `Door`. A reference is the ts of each of a message's pages, joined by commas."""

    name = "slack"
    card_lines = 60

    def __init__(self, api: Api, tasks: TaskGroup) -> None:
        self._api, self.directory, self.sessions = api, SlackDirectory(api), Sessions(api, tasks)
        self._signals = Signals(api, tasks, self.sessions)

    async def complete(self, event: Event) -> Event:
        message: Json = {}
        for pause in _COMPLETION_PAUSES:
            await anyio.sleep(pause)
            try:
                message = await messages.one(self._api, event.place, event.ts, READ_SECONDS)
            except DoorError as error:
                return replace(event, text=f"{event.text}\n[What came with this message could not be read. {error}]")
            await attached.look_up_files(self._api, [message])
            if not decoding.lacks_previews(message) and not attached.has_unfinished_files(message):
                break
        # Its words stay as they were first sent: an edit never changes a request.
        added = [extra for extra in decoding.extras(message) if extra not in event.text]
        added += [_NO_PREVIEW] if decoding.lacks_previews(message) else []
        text = "\n".join([event.text, *added])
        return replace(event, text=text, attachments=attached.attachments(message), is_partial=False)

    async def post(self, place: Place, message: Message, key: str, *, maybe_sent: bool) -> str:
        is_card = _has_buttons(message)
        if not is_card:  # nothing that is being approved is folded or filed here
            message = [shown for part in message for shown in await self._filed(place, part, key, maybe_sent)]
        sent = await messages.already_sent(self._api, place, key) if maybe_sent else {}
        pages = enumerate(await self._pages(message, fold=not is_card))
        reference = ",".join([sent.get(n) or await messages.post(self._api, place, page, key, n) for n, page in pages])
        if is_card:
            self.sessions.card_changed(place, reference, is_open=True)
        return reference

    async def update(self, place: Place, reference: str, message: Message) -> None:
        self.sessions.card_changed(place, reference, is_open=_has_buttons(message))
        stamps, pages = reference.split(","), await self._pages(message)
        # From the end, where the buttons are.
        for ts in stamps[len(pages) :]:
            with suppress(DoorError):  # an earlier update may have deleted it
                await messages.delete(self._api, place, ts)
        for ts, page in reversed(list(zip(stamps, pages, strict=False))):
            await messages.update(self._api, place, ts, page)
        if extra := pages[len(stamps) :]:
            key = f"{stamps[0]}/card"
            sent = await messages.already_sent(self._api, place, key)
            for number, page in enumerate(extra):
                if number in sent:
                    await messages.update(self._api, place, sent[number], page)
                else:
                    await messages.post(self._api, place, page, key, number)

    async def whisper(self, place: Place, user: str, message: Message) -> None:
        for page in await self._pages(message):
            await messages.whisper(self._api, place, user, page)

    async def upload(self, place: Place, name: str, content: bytes) -> None:
        await files.upload(self._api, place, name, content)

    async def download(self, attachment: Attachment) -> bytes:
        return await files.download(self._api, attachment)

    async def save(self, attachment: Attachment, into: BinaryIO, limit: int) -> None:
        await files.save(self._api, attachment, into, limit)

    async def thread(self, place: Place, after: str = "", before: str = "") -> list[Post]:
        return await self._posts(await messages.replies(self._api, place, after, before, READ_SECONDS))

    async def history(self, channel: str, limit: int, before: str = "") -> list[Post]:
        return await self._posts(await messages.history(self._api, channel, limit, before, READ_SECONDS))

    async def permalink(self, channel: str, ts: str) -> str:
        return await messages.permalink(self._api, channel, ts, READ_SECONDS)

    def working(self, event: Event) -> AbstractAsyncContextManager[Progress]:
        return self._signals.working(event)

    async def _pages(self, message: Message, *, fold: bool = False) -> list[Page]:
        named = [user for part in message if isinstance(part, People) and not part.ping for user in part.ids]
        names = {user: profile.label for user, profile in (await self.directory.profiles(named)).items()}
        if sum(len(part.text) for part in message if not isinstance(part, Buttons)) <= _RENDER_INLINE:
            return paginate(message, names, fold)
        return await anyio.to_thread.run_sync(paginate, message, names, fold)

    async def _filed(self, place: Place, part: Part, key: str, maybe_sent: bool) -> list[Part]:
        """A very long part goes as a file, and its two ends stand in for it."""
        if not isinstance(part, Code | Text | Prose):
            return [part]
        if len(part.text) <= (MAX_PROSE if isinstance(part, Prose) else MAX_OUTPUT):
            return [part]
        content = part.text.encode(errors="replace")
        mark = hashlib.sha256(key.encode() + content).hexdigest()[:6]
        name = f"answer-{mark}.md" if isinstance(part, Prose) else f"output-{mark}.txt"
        try:
            earlier = await messages.recent(self._api, place) if maybe_sent else []
            if not any(file.get("name") == name for message in earlier for file in message.get("files") or ()):
                await self.upload(place, name, content)
        except DoorError as error:
            log.warning("Splitting a long message, since it could not go as a file: %s", error)
            return [part]
        head, tail = part.text[:_EXCERPT], part.text[-_EXCERPT:]
        head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2].rstrip() or tail
        kind = Code if isinstance(part, Code) else Text  # a cut through Markdown could land inside a fence
        return [kind(head), Footnote(f"The middle is left out here. The whole is in {name}."), kind(tail)]

    async def _posts(self, found: list[Json]) -> list[Post]:
        me = await self._api.me()
        root_then_newest = [*found[:1], *reversed(found)]
        people = (message["user"] for message in root_then_newest if message.get("user") not in (None, "", me.user))
        profiles = await self.directory.profiles(people)
        await attached.look_up_files(self._api, found)
        return [events.post(message, me, profiles.get(message.get("user", ""))) for message in found]


def _has_buttons(message: Message) -> bool:
    return any(isinstance(part, Buttons) for part in message)
