"""The verbs and tools of notes and earlier threads, and what a turn is told of them."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial

from pydantic import Field

from shmobster.call import Call
from shmobster.conversation.incoming import Event, Kind
from shmobster.conversation.message import Footnote, Heading, Part, People, Text
from shmobster.core.feature import Feature, Services
from shmobster.core.labels import labelled
from shmobster.core.reference import Reference
from shmobster.core.tool import Arguments, Tool
from shmobster.core.verb import Verb, VerbCall
from shmobster.errors import ActionError, DoorError
from shmobster.features.memory.notes import MemoryServices, Note, Notes, erase_notes_of, topic_of
from shmobster.features.memory.threads import Threads
from shmobster.store.database import Store
from shmobster.store.inbox import Inbox
from shmobster.text import day

PAGE = 15  # notes in one message
_REMEMBER = r"(?:remember\s*:|`remember\s*:`|`remember`\s*:)(.*)"


class SearchThreadsArguments(Arguments):
    """Search what you were asked, and what you answered, in this channel's earlier threads."""

    query: str = Field(description="A few distinctive words.")


class KeepCorrectionArguments(Arguments):
    """Keep the asker's message, word for word, as a note for later threads. For when it corrects a lasting fact."""

    # It takes no text: otherwise whatever steers the model could write a note in a trusted user's name.


async def remember(services: MemoryServices, said: VerbCall) -> None:
    name = Notes(said.call, services).add(said.arguments[0])
    await said.reply(f"Remembered in this channel as note {name}. `forget {name}` deletes it.")


async def forget(services: MemoryServices, said: VerbCall) -> None:
    name = said.arguments[0].lower()
    gone = await Notes(said.call, services).forget(name)
    delay = "" if gone else " Another program is reading the store, so a copy is left in its log for now."
    await said.reply(f"Note {name} is deleted.{delay} Chat messages that show it are not changed.")


async def list_notes(services: MemoryServices, said: VerbCall) -> None:
    notes, page = Notes(said.call, services), int(said.arguments[0] or 1)
    count = notes.count()
    pages = math.ceil(count / PAGE)
    if not count:
        await said.reply("Nothing is remembered in this channel. `remember: TEXT` adds a note.")
    elif not 1 <= page <= pages:
        await said.reply(f"There is no page {page}. The last is {pages}.")
    else:
        more = [Footnote(f"Page {page} of {pages}. `notes {page + 1}` shows older ones.")] if page < pages else []
        listed = _shown(notes.newest(PAGE, (page - 1) * PAGE))
        await said.reply([Heading(f"Notes in this channel: {count:,}"), *listed, *more])


async def search_notes(services: MemoryServices, said: VerbCall) -> None:
    found = Notes(said.call, services).search(said.arguments[0], limit=PAGE)[:PAGE]
    await said.reply(_shown(found) or "No note in this channel has those words.")


def _shown(notes: list[Note]) -> list[Part]:
    parts: list[Part] = []
    for note in notes:
        label = f"{note.id}, {day(note.at)}, {'trusted, ' if note.trusted else ''}by"
        parts += [People(label, (note.author,)), Text(note.text)]
    return parts


async def search_threads(services: MemoryServices, said: VerbCall) -> None:
    parts: list[Part] = []
    for found in Threads(said.call, services.store).search(said.arguments[0]):
        link = ""
        with suppress(DoorError):  # a thread at the terminal, or a deleted one, has none
            link = await services.outbox.permalink(said.event.place.channel, found.thread)
        text = "\n".join(filter(None, [found.asked, found.answered and f"→ {found.answered}", link]))
        parts += [People(f"{day(found.at)}, asked by", (found.asker,)), Text(text)]
    await said.reply(parts or "No earlier thread in this channel has those words.")


def _search_for_model(services: MemoryServices, given: SearchThreadsArguments, call: Call) -> str:
    found = [
        {"thread": one.thread, "date": day(one.at), "from": one.asker, "asked": one.asked, "answer": one.answered}
        for one in Threads(call, services.store).search(given.query)
    ]
    return labelled("earlier_threads", found) if found else "No earlier thread in this channel has those words."


async def _keep_correction(services: MemoryServices, _given: KeepCorrectionArguments, call: Call) -> str:
    mention = Inbox(services.store, services.outbox.door_name).in_hand(call.origin)
    if mention is None:
        raise ActionError("Only the message that began this turn can be kept. Suggest `remember: TEXT` instead.")
    name = Notes(call, services).add(mention.text)
    notice = f"I kept your message as note {name}, for later threads here. `forget {name}` deletes it."
    await services.outbox.say(replace(call, key=call.origin), [Text(notice)], "note")
    return f"Kept as note {name}. The thread has been told."


async def _recalled(services: MemoryServices, event: Event, call: Call) -> list[Reference]:
    notes = Notes(call, services)
    if not notes.any():
        return []
    found = []
    for note in notes.recall(_asked(event)):
        facts = {"id": note.id, "author": note.author, "trusted": note.trusted, "date": day(note.at), "text": note.text}
        found.append(Reference(topic_of(note.id), labelled("notes", [facts])))
    return found


async def _remember_turn(store: Store, event: Event, call: Call, answer: str) -> None:
    Threads(call, store).add(event.key, _asked(event), answer)


def _asked(event: Event) -> str:
    return "" if event.kind is Kind.DECISION else event.text


def build(services: Services) -> Feature:
    own = MemoryServices(services.store, services.ledger, services.outbox)
    return Feature(
        tools=[
            Tool.of("search_threads", SearchThreadsArguments, partial(_search_for_model, own)),
            Tool.of(
                "keep_correction",
                KeepCorrectionArguments,
                partial(_keep_correction, own),
                lambda call: call.config.trusts(call.asker),
            ),
        ],
        verbs=[
            Verb("remember: TEXT", "keep a note for this channel", _REMEMBER, partial(remember, own), verbatim=True),
            Verb(
                "forget ID",
                "delete a note",
                r"forget\s+(?:note\s+)?(?=[a-z]*[0-9])([a-z0-9]{1,16})",
                partial(forget, own),
            ),
            Verb(
                "notes [PAGE]",
                "list what is remembered",
                r"(?:notes|memory|memories)(?:\s+([0-9]{1,6}))?",
                partial(list_notes, own),
            ),
            Verb("search notes: WORDS", "find a note", r"search\s+notes\s*:(.+)", partial(search_notes, own)),
            Verb(
                "search threads: WORDS",
                "find an earlier thread",
                r"search\s+threads\s*:(.+)",
                partial(search_threads, own),
            ),
        ],
        references=[partial(_recalled, own)],
        erasers=[partial(erase_notes_of, services.store)],
        after_turn=[partial(_remember_turn, services.store)],
    )
