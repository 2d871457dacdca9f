"""What a turn begins with: all that was said or edited in the thread since the last one, as labelled data."""

from contextlib import suppress

from shmobster.call import Call
from shmobster.conversation.incoming import Attachment, Event, Kind, Post
from shmobster.conversation.message import Text
from shmobster.core.agent.transcript import Role, Row, Transcript, version_of
from shmobster.core.feature import Services
from shmobster.core.labels import labelled
from shmobster.core.reference import AttachedFile
from shmobster.errors import DoorError
from shmobster.redaction.hidden import strip_hidden
from shmobster.text import both_ends
from shmobster.waterfall.history import Prompt

MAX_POSTS = 60  # besides the root
# In characters:
MAX_POST = 12_000
MAX_THREAD = 48_000
MAX_REQUEST = 60_000
_OUTSIDER = "a guest, or from another organisation"
_STEERS = labelled(
    "note", "The asker sent this while you were at work. Take it into account, and finish what still applies."
)
_ROTATE = (
    "Something that you posted in this thread holds what looks like a secret. "
    "I did not pass it on, but others can see it: rotate it."
)


class Opening:
    """Gathers the rows that the transcript lacks, and the version of each post that they cover."""

    def __init__(self, event: Event, call: Call, transcript: Transcript, services: Services) -> None:
        self._event, self._call, self._transcript = event, call, transcript
        self._outbox, self._redact = services.outbox, services.store.redactor.redact
        self._keepers = services.features.attachment_keepers
        self._careless: set[str] = set()  # people whose words held a secret
        self.rows: list[Row] = []
        self.told: dict[str, str] = {}

    async def read(self, *, edited: bool) -> None:
        """Gather the thread's news, the attached files and the request itself."""
        event = self._event
        if event.kind is Kind.TRIGGERED:
            self._add(event.text)
            return
        if event.kind is Kind.DECISION:
            if edited:
                await self.read_edits()
            self._add(labelled("decision", event.text), Role.DATA)
            return
        posts = self._show(await self._news()) if not event.opens_thread else []
        own = [("" if event.person.is_bot else event.person.id, file) for file in event.attachments]
        root_then_newest = [*posts[:1], *reversed(posts[1:])]
        await self._attach([*own, *((_author(p), f) for p in root_then_newest if not p.is_own for f in p.attachments)])
        if self._transcript.takes_over:
            self._add(_STEERS, Role.DATA)
        outsider = _OUTSIDER if event.person.is_outsider else ""
        self._add(labelled("request", self._fit(event.text, MAX_REQUEST), by=event.person.id, outsider=outsider))
        await self._warn_of_secrets()

    async def read_edits(self) -> None:
        """Gather only the messages that have changed since the model saw them."""
        with suppress(DoorError):  # the next mention reads the thread again
            posts = await self._outbox.thread(self._event.place)
            self._show([post for post in posts if self._was_seen(post) and self._is_news(post)])
            await self._warn_of_secrets()

    async def _news(self) -> list[Post]:
        try:
            posts = await self._outbox.thread(self._event.place, before=self._event.ts)
        except DoorError as error:
            self._add(labelled("note", f"The thread's earlier messages could not be read. {error}"), Role.DATA)
            notice = f"I could not read this thread, so I have only your message. {error}"
            await self._outbox.say(self._call, [Text(notice)], "no-thread")
            return []
        return [post for post in posts if self._is_news(post)]

    def _was_seen(self, post: Post) -> bool:
        asked = post.ts == self._event.ts or post.ts in self._transcript.asked_in
        return asked or _topic(post) in self._transcript.told

    def _is_news(self, post: Post) -> bool:
        if seen := self._transcript.told.get(_topic(post)):
            return seen != _version(post) and not post.is_own
        # The model got a mention as its request, which is not the same text as its post.
        return post.edited if self._was_seen(post) else self._outbox.is_news(post)

    def _show(self, posts: list[Post]) -> list[Post]:
        """Add the oldest post, which at first is the root, and as many of the newest as fit. Returns the new ones."""
        if not posts:
            return []
        newest, room = [], MAX_THREAD
        for post in reversed(posts[1:][-MAX_POSTS:]):
            if (room := room - len(entry := self._entry(post))) < 0:
                break
            newest.append(entry)
        skipped = len(posts) - 1 - len(newest)
        gap = [labelled("note", f"Messages left out here: {skipped:,}.")] if skipped else []
        self._add("\n".join(["<thread>", self._entry(posts[0]), *gap, *reversed(newest), "</thread>"]))
        self.told |= {_topic(post): _version(post) for post in posts}
        return [posts[0], *posts[1 + skipped :]]

    async def _attach(self, files: list[tuple[str, Attachment]]) -> None:
        """`files` pairs each attachment with the person who sent it."""
        if not files:
            return
        attachments = [file for _, file in files]
        kept = [AttachedFile(file.name, problem="this bot takes no attachments") for file in attachments]
        for keep in self._keepers:
            kept = await keep(self._call, attachments)
        for (author, _), file in zip(files, kept, strict=True):
            if author and file.held_secret:
                self._careless.add(author)
            facts = {"path": file.path, "bytes": str(file.size or ""), "note": file.remark, "unread": file.problem}
            text = labelled("attachment", file.text, name=file.name, image="attached" if file.image else "", **facts)
            self.rows.append(Row(Prompt(text, (file.image,) if file.image else ()), Role.DATA))
        if unread := [f"I could not read {file.name}: {file.problem}." for file in kept if file.problem]:
            await self._outbox.say(self._call, [Text("\n".join(unread))], "unread")

    async def _warn_of_secrets(self) -> None:
        for author in sorted(self._careless):
            with suppress(DoorError):
                await self._outbox.whisper(self._event.place, author, [Text(_ROTATE)])

    def _add(self, text: str, role: Role = Role.WORDS) -> None:
        self.rows.append(Row(Prompt(text), role))

    def _fit(self, said: str, most: int, author: str = "") -> str:
        """Both ends of a long text. It is redacted first, since a cut could leave half of a secret."""
        text = self._redact(said := strip_hidden(said))
        if author and text != said:
            self._careless.add(author)
        return both_ends(text, most)

    def _entry(self, post: Post) -> str:
        return labelled(
            "thread_post",
            self._fit(post.text, MAX_POST, _author(post)),
            by="you" if post.is_own else post.speaker,
            kind="bot" if post.is_bot else "",
            outsider=_OUTSIDER if post.is_outsider else "",
            edited="this replaces the text that you saw before" if self._was_seen(post) else "",
            files=", ".join(file.name for file in post.attachments),
        )


def _topic(post: Post) -> str:
    return f"post {post.ts}"


def _version(post: Post) -> str:
    return version_of(repr((post.text, [file.name for file in post.attachments])))


def _author(post: Post) -> str:
    return "" if post.is_bot else post.author
