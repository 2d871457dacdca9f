"""What the channel has learned that bears on a request. It goes to the model as data, never in the system role."""

from shmobster.conversation.incoming import Event
from shmobster.requests.context import Context


def references(event: Event, context: Context) -> list[str]:
    """Labelled sections, placed before the request."""
    return []


def remember_turn(event: Event, context: Context, answer: str) -> None:
    """Called when a turn has ended, perhaps twice after a crash."""
