"""Verbs for skills and memory."""

import math
from contextlib import suppress

from shmobster.conversation.message import Code, Footnote, Heading, Part, People, Text
from shmobster.errors import ActionError, DoorError
from shmobster.learning.drafting import draft
from shmobster.learning.library import Library
from shmobster.learning.notes import Note, Notes, day
from shmobster.learning.promotion import PromoteSkill
from shmobster.learning.threads import Threads
from shmobster.verbs.verb import Spoken, Verb

PAGE = 15  # notes or versions in one message
_REMEMBER = r"(?:remember\s*:|`remember\s*:`|`remember`\s*:)(.*)"
_NAME = r"([\w./-]+)"
_NUMBER = r"(?:\s+(?:to\s+)?(?:v|version\s+)?([0-9]{1,6}))?"


async def remember(spoken: Spoken) -> None:
    name = Notes(spoken.context).add(spoken.arguments[0])
    await spoken.reply(f"Remembered in this channel as note {name}. `forget {name}` deletes it.")


async def forget(spoken: Spoken) -> None:
    name = spoken.arguments[0].lower()
    gone = await Notes(spoken.context).forget(name)
    delay = "" if gone else " Another program is reading the store, so a copy is left in its log for now."
    await spoken.reply(f"Note {name} is deleted.{delay} Chat messages that show it are not changed.")


async def list_notes(spoken: Spoken) -> None:
    notes, page = Notes(spoken.context), int(spoken.arguments[0] or 1)
    count = notes.count()
    pages = math.ceil(count / PAGE)
    if not count:
        await spoken.reply("Nothing is remembered in this channel. `remember: TEXT` adds a note.")
    elif not 1 <= page <= pages:
        await spoken.reply(f"There is no page {page}. The last is {pages}.")
    else:
        more = [Footnote(f"Page {page} of {pages}. `notes {page + 1}` shows older ones.")] if page < pages else []
        listed = _shown(notes.newest(PAGE, (page - 1) * PAGE))
        await spoken.reply([Heading(f"Notes in this channel: {count:,}"), *listed, *more])


async def search_notes(spoken: Spoken) -> None:
    found = Notes(spoken.context).search(spoken.arguments[0], limit=PAGE)[:PAGE]
    await spoken.reply(_shown(found) or "No note in this channel has those words.")


def _shown(notes: list[Note]) -> list[Part]:
    parts: list[Part] = []
    for note in notes:
        label = f"{note.id}, {day(note.at)}, {'trusted, ' if note.trusted else ''}by"
        parts += [People(label, (note.author,)), Text(note.text)]
    return parts


async def search_threads(spoken: Spoken) -> None:
    parts: list[Part] = []
    for found in Threads(spoken.context).search(spoken.arguments[0]):
        link = ""
        with suppress(DoorError):  # a thread at the terminal, or a deleted one, has none
            link = await spoken.context.services.outbox.permalink(spoken.event.place.channel, found.thread)
        said = "\n".join(filter(None, [found.asked, found.answered and f"→ {found.answered}", link]))
        parts += [People(f"{day(found.at)}, asked by", (found.asker,)), Text(said)]
    await spoken.reply(parts or "No earlier thread in this channel has those words.")


async def learn(spoken: Spoken) -> None:
    context = spoken.context
    with spoken.work.stoppable(context.place, context.asker):
        async with context.services.outbox.working(spoken.event):
            skill = await draft(spoken.arguments[0].lower(), context)
        await spoken.submit(PromoteSkill(skill))


async def list_skills(spoken: Spoken) -> None:
    library = Library(spoken.context)
    lines = [f"{name} ({_state(name, library)})" for name in library.names()]
    lines += [f"{name}: {skill.description[:120]}" for name, skill in library.folders.skills.items()]
    lines += [problem.for_channel for problem in library.folders.problems]
    if lines:
        await spoken.reply([Heading("Skills in this channel"), Text("\n".join(f"• {line}" for line in lines))])
    else:
        await spoken.reply("This channel has no skills. `learn NAME` drafts one from a thread.")


def _state(name: str, library: Library) -> str:
    version = library.in_use(name)
    if version is None:
        return "retired"
    why = library.withheld(version.skill)
    return f"learned here, version {version.number}" + (f"; not offered, because {why}" if why else "")


async def show_skill(spoken: Spoken) -> None:
    library, name, number = Library(spoken.context), spoken.arguments[0].lower(), spoken.arguments[1]
    if not number and (skill := library.folders.skills.get(name)):
        await spoken.reply([Heading(name), Text(skill.description), Code(skill.body, "markdown")])
        return
    versions = library.history(name)
    if number and not 1 <= int(number) <= len(versions):
        raise ActionError(f"{name} has no version {number}. Its newest is {len(versions)}.")
    shown = versions[int(number) - 1] if number else library.in_use(name) or versions[-1]
    title = Heading(f"{name}, version {shown.number}")
    await spoken.reply([title, Code(shown.skill.text(shown.promoted_by), "markdown")])


async def list_versions(spoken: Spoken) -> None:
    library, name = Library(spoken.context), spoken.arguments[0].lower()
    listed = [
        People(f"Version {one.number}, {day(one.at)}, request {one.request}, promoted by", (one.promoted_by,))
        for one in library.history(name)[-PAGE:]
    ]
    await spoken.reply([Heading(name), Text(f"Now: {_state(name, library)}."), *listed])


async def roll_back(spoken: Spoken) -> None:
    library, name, number = Library(spoken.context), spoken.arguments[0].lower(), spoken.arguments[1]
    library.roll_back(name, int(number) if number else None)
    await spoken.reply(f"Rolled back {name} ({_state(name, library)}).")


async def retire(spoken: Spoken) -> None:
    name = spoken.arguments[0].lower()
    Library(spoken.context).retire(name)
    await spoken.reply(f"Skill {name} is retired. `rollback skill {name}` brings it back.")


VERBS = (
    Verb("remember: TEXT", "keep a note for this channel", _REMEMBER, remember, verbatim=True),
    Verb("forget ID", "delete a note", r"forget\s+(?:note\s+)?(?=[a-z]*[0-9])([a-z0-9]{1,16})", forget),
    Verb("notes [PAGE]", "list what is remembered", r"(?:notes|memory|memories)(?:\s+([0-9]{1,6}))?", list_notes),
    Verb("search notes: WORDS", "find a note", r"search\s+notes\s*:(.+)", search_notes),
    Verb("search threads: WORDS", "find an earlier thread", r"search\s+threads\s*:(.+)", search_threads),
    Verb("learn NAME", "draft a skill from this thread", rf"learn\s+{_NAME}", learn),
    Verb("skills", "list the skills", "skills", list_skills),
    Verb("show skill NAME [N]", "read one, or its version N", rf"show\s+skill\s+{_NAME}{_NUMBER}", show_skill),
    Verb("skill versions NAME", "list its versions", rf"skill\s+versions\s+{_NAME}", list_versions),
    Verb("rollback skill NAME [N]", "go back a version", rf"roll\s*back\s+skill\s+{_NAME}{_NUMBER}", roll_back),
    Verb("retire skill NAME", "take one out of use", rf"retire\s+skill\s+{_NAME}", retire),
)
