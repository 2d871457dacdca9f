"""A turn's first message: what was said in the thread, as labelled data."""

from contextlib import suppress

import anyio

from shmobster.call import Call
from shmobster.conversation.incoming import Event, Kind, Post
from shmobster.conversation.message import Text
from shmobster.core.agent.attachments import MAX_FILES, AttachedFile, read_all
from shmobster.core.agent.transcript import Transcript
from shmobster.core.labels import labelled
from shmobster.core.outbox import Outbox
from shmobster.errors import DoorError
from shmobster.redaction import Redactor
from shmobster.redaction.hidden import strip_hidden
from shmobster.waterfall.history import Prompt

MAX_POSTS = 60  # besides the root
# In characters:
MAX_POST = 12_000
MAX_THREAD = 48_000
MAX_REQUEST = 60_000
MAX_FILES_TEXT = 80_000
_ROTATE = (
    "Something that you posted in this thread holds what looks like a secret. "
    "I did not keep it or pass it on, but others can see it: rotate it."
)


async def opening(event: Event, call: Call, transcript: Transcript, outbox: Outbox, redactor: Redactor) -> Prompt:
    """What the transcript does not hold yet."""
    if event.kind is Kind.DECISION:
        return Prompt(labelled("decision", event.text))
    reader = _Reader(redactor)
    sections: list[str] = []
    posts: list[Post] = []
    try:
        posts, sections = reader.thread(await _unseen(event, outbox, transcript))
    except DoorError as error:
        sections.append(labelled("note", f"The thread's earlier messages could not be read. {error}"))
        await outbox.say(
            call, [Text(f"I could not read this thread, so I have only your message. {error}")], "no-thread"
        )
    own = [(event.person.id if not event.person.is_bot else "", file) for file in event.attachments]
    root_then_newest = [*posts[:1], *reversed(posts[1:])]
    earlier = [(_author(post), file) for post in root_then_newest if not post.is_own for file in post.attachments]
    readings: list[AttachedFile] = []
    if files := [*own, *earlier[: max(MAX_FILES - len(own), 0)]]:
        readings = await read_all([file for _, file in files], outbox)
        sections += await anyio.to_thread.run_sync(reader.files, readings, [author for author, _ in files])
    if unread := [f"I could not read {file.name}: {file.problem}." for file in readings if file.problem]:
        await outbox.say(call, [Text("\n".join(unread))], "unread")
    sections.append(labelled("request", reader.fit(event.text, MAX_REQUEST), by=event.person.id))
    for author in sorted(reader.careless):
        with suppress(DoorError):
            await outbox.whisper(event.place, author, [Text(_ROTATE)])
    return Prompt("\n".join(sections), tuple(file.image for file in readings if file.image))


async def _unseen(event: Event, outbox: Outbox, transcript: Transcript) -> list[Post]:
    if event.ts == event.place.thread:
        return []
    posts = await outbox.thread(event.place, after=transcript.seen_until, before=event.ts)
    return [post for post in posts if not _is_known(post, transcript)]


def _is_known(post: Post, transcript: Transcript) -> bool:
    """Whether it is one of the bot's posts that would tell the model nothing new."""
    work, _, name = post.key.rpartition("/")
    if name in ("answer", "result"):
        return work.replace("request:", "decision:", 1) in transcript.keys
    return name in ("card", "progress", "unread", "no-thread")


def _author(post: Post) -> str:
    return "" if post.is_bot else post.author


class _Reader:
    def __init__(self, redactor: Redactor) -> None:
        self._redact = redactor.redact
        self.careless: set[str] = set()  # people whose words held a secret

    def thread(self, posts: list[Post]) -> tuple[list[Post], list[str]]:
        """The oldest post, which at first is the root, and as many of the newest as fit."""
        if not posts:
            return [], []
        newest, room = [], MAX_THREAD
        for post in reversed(posts[1:][-MAX_POSTS:]):
            if (room := room - len(entry := self._entry(post))) < 0:
                break
            newest.append(entry)
        skipped = len(posts) - 1 - len(newest)
        gap = [labelled("note", f"Messages left out here: {skipped:,}.")] if skipped else []
        shown = ["<thread>", self._entry(posts[0]), *gap, *reversed(newest), "</thread>"]
        return [posts[0], *posts[1 + skipped :]], shown

    def files(self, readings: list[AttachedFile], authors: list[str]) -> list[str]:
        """Short files take what they need, and long ones share the rest."""
        shown, room = {}, MAX_FILES_TEXT
        for done, (index, file) in enumerate(sorted(enumerate(readings), key=lambda pair: len(pair[1].text))):
            text = self.fit(file.text, room // (len(readings) - done), authors[index])
            room -= len(text)
            image = "attached" if file.image else ""
            shown[index] = labelled("attachment", text, name=file.name, unread=file.problem, image=image)
        return [shown[index] for index in sorted(shown)]

    def fit(self, said: str, most: int, author: str = "") -> str:
        """Both ends of a long text. It is redacted first, since a cut could leave half of a secret."""
        text = self._redact(said := strip_hidden(said))
        if author and text != said:
            self.careless.add(author)
        if len(text) <= most:
            return text
        return f"{text[: most // 2]}\n[{len(text) - most:,} characters left out]\n{text[-(most // 2) :]}"

    def _entry(self, post: Post) -> str:
        return labelled(
            "thread_post",
            self.fit(post.text, MAX_POST, _author(post)),
            by="you" if post.is_own else post.speaker,
            kind="bot" if post.is_bot else "",
            files=", ".join(file.name for file in post.attachments),
        )
