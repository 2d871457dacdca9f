"""A turn's first message: what was said in the thread, as labelled data."""

import json
from collections.abc import Iterator

import anyio

from shmobster.agent.attachments import MAX_FILES, Reading, read_all
from shmobster.conversation.incoming import Event, Kind, Post
from shmobster.conversation.message import Text
from shmobster.errors import DoorError
from shmobster.redactor.hidden import strip_hidden
from shmobster.requests.context import Context
from shmobster.waterfall.history import Prompt

MAX_POSTS = 60  # besides the root
MAX_POST, MAX_THREAD, MAX_REQUEST, MAX_FILES_TEXT = 12_000, 48_000, 60_000, 80_000  # characters


def labelled(label: str, data: object) -> str:
    """JSON with no `<` in it, so that no text can close its label or open another."""
    body = json.dumps(data, ensure_ascii=False).replace("<", "\\u003c")
    return f"<{label}>\n{body}\n</{label}>"


async def opening(event: Event, context: Context, seen_until: str) -> Prompt:
    """The transcript already holds the thread up to `seen_until`."""
    if event.kind is Kind.DECISION:
        return Prompt(labelled("decision", event.text))
    sections: list[str] = []
    posts: list[Post] = []
    try:
        posts, shown = await _thread(event, context, seen_until)
        sections += [labelled("thread", shown)] if shown else []
    except DoorError as error:
        sections.append(labelled("note", f"The thread's earlier messages could not be read. {error}"))
        await context.say([Text(f"I could not read this thread, so I have only your message. {error}")], "no-thread")
    earlier = [file for post in posts[:1] + posts[:0:-1] if not post.is_own for file in post.attachments]
    readings: list[Reading] = []
    if files := [*event.attachments, *earlier[: max(MAX_FILES - len(event.attachments), 0)]]:
        readings = await read_all(files, context.services.outbox)
        sections.append(labelled("attachments", await anyio.to_thread.run_sync(_contents, readings, context)))
    if unread := [f"I could not read {file.name}: {file.problem}." for file in readings if file.problem]:
        await context.say([Text("\n".join(unread))], "unread")
    sections.append(labelled("request", {"from": event.person.id, "text": _fit(event.text, MAX_REQUEST, context)}))
    return Prompt("\n".join(sections), tuple(file.image for file in readings if file.image))


async def _thread(event: Event, context: Context, seen_until: str) -> tuple[list[Post], list[dict[str, object]]]:
    """The oldest unseen post, which at first is the root, and as many of the newest as fit."""
    if event.ts == event.place.thread:
        return [], []
    posts = await context.services.outbox.thread(event.place, after=seen_until)
    posts = [post for post in posts if post.ts < event.ts and not _is_known(post, context, bool(seen_until))]
    if not posts:
        return [], []
    newest = list(_newest(posts[1:], context))[::-1]
    shown = [_entry(posts[0], _fit(posts[0].text, MAX_POST, context))]
    if skipped := len(posts) - 1 - len(newest):
        shown.append({"messages_left_out": skipped})
    return [posts[0], *(post for post, _ in newest)], shown + [_entry(post, text) for post, text in newest]


def _newest(posts: list[Post], context: Context) -> Iterator[tuple[Post, str]]:
    room = MAX_THREAD
    for post in reversed(posts[-MAX_POSTS:]):
        text = _fit(post.text, MAX_POST, context)
        if (room := room - len(text)) < 0:
            return
        yield post, text


def _is_known(post: Post, context: Context, has_transcript: bool) -> bool:
    """Whether it is one of the bot's posts that would tell the model nothing new."""
    work, _, name = post.key.rpartition("/")
    if name in ("card", "progress", "unread", "no-thread"):
        return True
    if name == "result" and has_transcript:
        request = context.services.desk.requests.get(work.removeprefix("request:"), context.place.channel)
        return request is not None and request.by_model
    return name == "answer" and has_transcript


def _entry(post: Post, text: str) -> dict[str, object]:
    entry: dict[str, object] = {"from": "you, the bot" if post.is_own else strip_hidden(post.speaker), "text": text}
    if post.is_bot and not post.is_own:
        entry["is_bot"] = True
    if post.attachments:
        entry["files"] = [strip_hidden(file.name) for file in post.attachments]
    return entry


def _contents(readings: list[Reading], context: Context) -> list[dict[str, str]]:
    """Short files take what they need, and long ones share the rest."""
    texts, room = {}, MAX_FILES_TEXT
    by_size = sorted(range(len(readings)), key=lambda index: len(readings[index].text))
    for done, index in enumerate(by_size):
        texts[index] = _fit(readings[index].text, room // (len(readings) - done), context)
        room -= len(texts[index])
    return [
        {"name": strip_hidden(file.name)}
        | (
            {"unread": file.problem}
            if file.problem
            else {"image": "attached"}
            if file.image
            else {"text": texts[index]}
        )
        for index, file in enumerate(readings)
    ]


def _fit(text: str, most: int, context: Context) -> str:
    """Both ends of a long text. It is redacted first, since a cut could leave half of a secret."""
    text = context.services.settings.redactor.redact(strip_hidden(text))
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n[{len(text) - most:,} characters left out]\n{text[-(most // 2) :]}"
