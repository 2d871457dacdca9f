"""A turn's first message: what was said in the thread, as labelled data."""

import json

from shmobster.conversation.incoming import Event, Kind
from shmobster.requests.context import Context
from shmobster.waterfall.history import Prompt

MAX_POSTS = 60


def labelled(label: str, data: object) -> str:
    """JSON with no `<` in it, so that no text can close its label or open another."""
    body = json.dumps(data, ensure_ascii=False).replace("<", "\\u003c")
    return f"<{label}>\n{body}\n</{label}>"


async def opening(event: Event, context: Context, seen_until: str) -> Prompt:
    if event.kind is Kind.DECISION:
        return Prompt(labelled("decision", event.text))
    sections = []
    if event.ts != event.place.thread:
        posts = await context.services.outbox.thread(event.place, after=seen_until)
        posts = [post for post in posts if seen_until < post.ts < event.ts and not post.key.endswith("/answer")]
        kept = posts[:1] + posts[1:][-MAX_POSTS:]
        sections.append(labelled("thread", [{"from": post.speaker, "text": post.text} for post in kept]))
    sections.append(labelled("request", {"from": event.person.id, "text": event.text}))
    return Prompt("\n".join(sections))
