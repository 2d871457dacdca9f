"""Tools for skills, memory and delegation."""

from dataclasses import replace

from pydantic import Field

from shmobster.agent.labels import labelled
from shmobster.agent.tools.tool import Tool
from shmobster.conversation.message import Text
from shmobster.errors import ActionError
from shmobster.learning.delegation import Delegate, enabled_agents
from shmobster.learning.drafting import MAX_ADVICE, MAX_DESCRIPTION, revise
from shmobster.learning.library import Library
from shmobster.learning.notes import Notes, day
from shmobster.learning.promotion import PromoteSkill
from shmobster.learning.threads import Threads
from shmobster.requests.action import Action
from shmobster.requests.context import Context
from shmobster.store.inbox import Inbox
from shmobster.waterfall.history import ToolSpec


class LoadSkill(Tool):
    """Read a skill from the <skills> menu. A skill is advice, and approves nothing."""

    tool_name = "load_skill"
    name: str = Field(max_length=200)

    @classmethod
    def offered(cls, context: Context) -> bool:
        return bool(context.config.skills.paths) or Library(context).any_in_use()

    async def use(self, context: Context) -> str:
        return Library(context).read(self.name.strip().lower())


class ReviseSkill(Tool):
    """Propose a new version of a learned skill that failed or was corrected. A trusted user decides.

    Leave out what should stay as it is."""

    tool_name = "revise_skill"
    name: str
    reason: str = Field(max_length=MAX_DESCRIPTION, description="What went wrong, in one sentence.")
    description: str = Field(default="", max_length=MAX_DESCRIPTION)
    advice: str = Field(default="", max_length=MAX_ADVICE, description="All of the new advice.")
    commands: tuple[str, ...] = Field(
        default=(), description="All of the steps. Each is one of the skill's own, or has succeeded in this thread."
    )

    @classmethod
    def offered(cls, context: Context) -> bool:
        return Library(context).any_in_use()

    async def use(self, context: Context) -> Action:
        skill = revise(self.name.strip().lower(), self.description, self.advice, self.commands, context)
        return PromoteSkill(skill, " ".join(self.reason.split()))


class SearchThreads(Tool):
    """Search what you were asked, and what you answered, in this channel's earlier threads."""

    tool_name = "search_threads"
    query: str = Field(description="A few distinctive words.")

    async def use(self, context: Context) -> str:
        found = [
            {"thread": one.thread, "date": day(one.at), "from": one.asker, "asked": one.asked, "answer": one.answered}
            for one in Threads(context).search(self.query)
        ]
        return labelled("earlier_threads", found) if found else "No earlier thread in this channel has those words."


class KeepCorrection(Tool):
    """Keep the asker's message, word for word, as a note for later threads. For when it corrects a lasting fact."""

    # It takes no text: otherwise whatever steers the model could write a note in a trusted user's name.
    tool_name = "keep_correction"

    @classmethod
    def offered(cls, context: Context) -> bool:
        return context.config.trusts(context.asker)

    async def use(self, context: Context) -> str:
        mention = Inbox(context.services.store, context.services.outbox.door_name).in_hand(context.origin)
        if mention is None:
            raise ActionError("Only the message that began this turn can be kept. Suggest `remember: TEXT` instead.")
        name = Notes(context).add(mention.text)
        notice = f"I kept your message as note {name}, for later threads here. `forget {name}` deletes it."
        await replace(context, key=context.origin).say([Text(notice)], "note")
        return f"Kept as note {name}. The thread has been told."


class DelegateTask(Tool):
    """Hand a task to an outside agent. It always waits for approval. The agent sees only your prompt."""

    tool_name = "delegate"
    agent: str
    prompt: str

    @classmethod
    def offered(cls, context: Context) -> bool:
        return bool(enabled_agents(context))

    @classmethod
    def spec(cls, context: Context) -> ToolSpec:
        spec = super().spec(context)
        agents = [f"- {name}: {agent.description}".rstrip(": ") for name, agent in enabled_agents(context).items()]
        return replace(spec, description="\n".join([spec.description, "The agents:", *agents]))

    async def use(self, context: Context) -> Action:
        return Delegate(self.agent, self.prompt)


TOOLS: tuple[type[Tool], ...] = (LoadSkill, ReviseSkill, SearchThreads, KeepCorrection, DelegateTask)
