"""What the channel has learned that bears on a request. It goes to the model as data, never in the system role."""

from shmobster.agent.labels import labelled
from shmobster.conversation.incoming import Event, Kind
from shmobster.learning.library import Library
from shmobster.learning.notes import Notes, day
from shmobster.learning.threads import Threads
from shmobster.requests.context import Context

_EARLIER_TURNS = 6  # whose words also choose the notes, so that a follow-up keeps those of the question before it


def references(event: Event, context: Context) -> list[str]:
    """Labelled sections, placed before the request."""
    sections = {"skills": Library(context).menu(), "notes": _notes(event, context)}
    return [labelled(label, items) for label, items in sections.items() if items]


def remember_turn(event: Event, context: Context, answer: str) -> None:
    """Called when a turn has ended, perhaps twice after a crash."""
    Threads(context).add(event.key, _asked(event), answer)


def _notes(event: Event, context: Context) -> list[dict[str, object]]:
    notes = Notes(context)
    if not notes.any():
        return []
    earlier = [exchange.asked for exchange in reversed(Threads(context).here(_EARLIER_TURNS))]
    return [
        {"id": note.id, "author": note.author, "trusted": note.trusted, "date": day(note.at), "text": note.text}
        for note in notes.recall(_asked(event), *earlier)
    ]


def _asked(event: Event) -> str:
    return "" if event.kind is Kind.DECISION else event.text
