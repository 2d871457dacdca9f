"""Verbs that vet packages and files."""

from shmobster.conversation.incoming import Event
from shmobster.requests.context import Context
from shmobster.verbs.verb import Verb

VERBS: tuple[Verb, ...] = ()


async def watch(event: Event, context: Context) -> None:
    """A message was overheard in a channel whose policy has `watch`."""


async def recheck_watch_list(context: Context) -> None:
    """Called hourly. The context has no place."""


def review_health(context: Context) -> list[str]:
    """Lines for `status`."""
    return []
