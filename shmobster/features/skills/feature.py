"""The verbs and tools of skills."""

from functools import partial

from pydantic import Field

from shmobster.call import Call
from shmobster.conversation.incoming import Event
from shmobster.conversation.message import Code, Footnote, Heading, People, Text
from shmobster.core.action import kinds
from shmobster.core.feature import Check, Chore, Feature, Services
from shmobster.core.labels import labelled
from shmobster.core.reference import Reference
from shmobster.core.tool import Arguments, Tool
from shmobster.core.verb import Verb, VerbCall
from shmobster.errors import ActionError
from shmobster.features.skills.drafting import MAX_ADVICE, MAX_DESCRIPTION, draft, revise
from shmobster.features.skills.folders import SkillWatcher
from shmobster.features.skills.library import Library, SkillServices
from shmobster.features.skills.promotion import PromoteSkill
from shmobster.features.skills.trajectory import went_well
from shmobster.text import day

PAGE = 15  # versions in one message
_OFFER = "If this task will come up again, tell me `learn NAME`, and I will draft a skill from this thread."
_NAME = r"([\w./-]+)"
_NUMBER = r"(?:\s+(?:to\s+)?(?:v|version\s+)?([0-9]{1,6}))?"


class LoadSkillArguments(Arguments):
    """Read a skill from the <skills> menu. A skill is advice, and approves nothing."""

    name: str = Field(max_length=200)


class ReviseSkillArguments(Arguments):
    """Propose a new version of a learned skill that failed or was corrected. A trusted user decides.

    Leave out what should stay as it is."""

    name: str
    reason: str = Field(max_length=MAX_DESCRIPTION, description="What went wrong, in one sentence.")
    description: str = Field(default="", max_length=MAX_DESCRIPTION)
    advice: str = Field(default="", max_length=MAX_ADVICE, description="All of the new procedure.")
    commands: tuple[str, ...] = Field(
        default=(),
        description="All of the example's steps. Each is one of the skill's own, or has succeeded in this thread.",
    )


async def learn(services: SkillServices, said: VerbCall) -> None:
    call = said.call
    with said.work.stoppable(call.place, call.asker):
        async with services.outbox.working(said.event):
            skill = await draft(said.arguments[0].lower(), call, services)
        await said.submit(PromoteSkill(skill))


async def list_skills(services: SkillServices, said: VerbCall) -> None:
    library = Library(said.call, services)
    lines = [f"{name} ({_state(name, library)})" for name in library.names()]
    lines += [f"{name}: {skill.description[:120]}" for name, skill in library.folders.skills.items()]
    lines += [problem.for_channel for problem in library.folders.problems]
    if lines:
        await said.reply([Heading("Skills in this channel"), Text("\n".join(f"• {line}" for line in lines))])
    else:
        await said.reply("This channel has no skills. `learn NAME` drafts one from a thread.")


def _state(name: str, library: Library) -> str:
    version = library.in_use(name)
    if version is None:
        return "retired"
    why = library.withheld(version.skill)
    return f"learned here, version {version.number}" + (f"; not offered, because {why}" if why else "")


async def show_skill(services: SkillServices, said: VerbCall) -> None:
    library, name, number = Library(said.call, services), said.arguments[0].lower(), said.arguments[1]
    if not number and (skill := library.folders.skills.get(name)):
        await said.reply([Heading(name), Text(skill.description), Code(skill.body, "markdown")])
        return
    versions = library.history(name)
    if number and not 1 <= int(number) <= len(versions):
        raise ActionError(f"{name} has no version {number}. Its newest is {len(versions)}.")
    shown = versions[int(number) - 1] if number else library.in_use(name) or versions[-1]
    title = Heading(f"{name}, version {shown.number}")
    await said.reply([title, Code(shown.skill.text(shown.promoted_by), "markdown")])


async def list_versions(services: SkillServices, said: VerbCall) -> None:
    library, name = Library(said.call, services), said.arguments[0].lower()
    listed = [
        People(f"Version {one.number}, {day(one.at)}, request {one.request}, promoted by", (one.promoted_by,))
        for one in library.history(name)[-PAGE:]
    ]
    await said.reply([Heading(name), Text(f"Now: {_state(name, library)}."), *listed])


async def roll_back(services: SkillServices, said: VerbCall) -> None:
    library, name, number = Library(said.call, services), said.arguments[0].lower(), said.arguments[1]
    library.roll_back(name, int(number) if number else None)
    await said.reply(f"Rolled back {name} ({_state(name, library)}).")


async def retire(services: SkillServices, said: VerbCall) -> None:
    name = said.arguments[0].lower()
    Library(said.call, services).retire(name)
    await said.reply(f"Skill {name} is retired. `rollback skill {name}` brings it back.")


def _revise(services: SkillServices, given: ReviseSkillArguments, call: Call) -> PromoteSkill:
    skill = revise(given.name.strip().lower(), given.description, given.advice, given.commands, call, services)
    return PromoteSkill(skill, " ".join(given.reason.split()))


async def _menu(services: SkillServices, _event: Event, call: Call) -> list[Reference]:
    lines = Library(call, services).menu()
    return [Reference("the skills", labelled("skills", lines) if lines else "")]


async def _offer_to_learn(services: SkillServices, _event: Event, call: Call, answer: str) -> None:
    if answer and went_well(call, services):
        place = call.place
        await services.outbox.send(place, [Footnote(_OFFER)], f"learn:{place.channel}:{place.thread}", news=False)


def build(services: Services) -> Feature:
    own = SkillServices(
        services.settings,
        services.store,
        services.ledger,
        services.outbox,
        services.gate,
        services.approvals,
        services.waterfall,
    )
    watcher = SkillWatcher(services.settings, services.outbox)

    def library(call: Call) -> Library:
        return Library(call, own)

    return Feature(
        tools=[
            Tool.of(
                "load_skill",
                LoadSkillArguments,
                lambda given, call: library(call).read(given.name.strip().lower()),
                lambda call: bool(call.config.skills.paths) or library(call).any_in_use(),
            ),
            Tool.of(
                "revise_skill", ReviseSkillArguments, partial(_revise, own), lambda call: library(call).any_in_use()
            ),
        ],
        verbs=[
            Verb("learn NAME", "draft a skill from this thread", rf"learn\s+{_NAME}", partial(learn, own)),
            Verb("skills", "list the skills", "skills", partial(list_skills, own)),
            Verb(
                "show skill NAME [N]",
                "read one, or its version N",
                rf"show\s+skill\s+{_NAME}{_NUMBER}",
                partial(show_skill, own),
            ),
            Verb(
                "skill versions NAME", "list its versions", rf"skill\s+versions\s+{_NAME}", partial(list_versions, own)
            ),
            Verb(
                "rollback skill NAME [N]",
                "go back a version",
                rf"roll\s*back\s+skill\s+{_NAME}{_NUMBER}",
                partial(roll_back, own),
            ),
            Verb("retire skill NAME", "take one out of use", rf"retire\s+skill\s+{_NAME}", partial(retire, own)),
        ],
        actions=kinds(own, PromoteSkill),
        chores=[Chore(1, watcher.tell_operator, at_start=True, per_door=False)],
        checks=[Check("Skills", watcher.problems)],
        references=[partial(_menu, own)],
        after_turn=[partial(_offer_to_learn, own)],
        holds=[lambda call: library(call).hold()],
    )
