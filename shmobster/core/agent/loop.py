"""One turn: ask the model, use its tools, and repeat until it answers, or a card waits, or the asker writes again."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from shmobster.call import Call
from shmobster.conversation.incoming import Event, Kind
from shmobster.conversation.message import Footnote, Part, Prose, Text
from shmobster.core.agent.footer import footer
from shmobster.core.agent.model import Model
from shmobster.core.agent.opening import Opening
from shmobster.core.agent.toolbox import Toolbox
from shmobster.core.agent.transcript import Role, Row, Transcript
from shmobster.core.feature import Services
from shmobster.core.labels import SILENCE, labelled
from shmobster.errors import VendorError
from shmobster.offload import off_loop
from shmobster.store.ledger import Status
from shmobster.waterfall.history import Prompt, Reply, ToolResults

# Characters beside a call. Fewer only say what comes next.
_WORTH_KEEPING, _WORTH_POSTING = 80, 200
_LAST_STEP = Prompt(labelled("limit", "This turn has no steps left. Say now what you found and what is still to do."))
_NO_ANSWER = "I had no answer yet when this turn ended."
_AT_LIMIT = 'I paused at the step limit of {}. Mention me with "go on", and I will carry on from here.'
_STILL_WORKS = "`$ COMMAND`, `approve ID`, `deny ID` and the other verbs in `help` still work."


@dataclass(frozen=True)
class Steering:
    """What has happened in the thread while a turn runs."""

    asker_wrote: Callable[[], bool]  # a new message from the turn's asker waits, and will be the next turn
    edited: Callable[[], bool]  # a message has been edited since this was last asked


async def take_turn(event: Event, call: Call, services: Services, steering: Steering) -> None:
    """Answer an event. After a crash this is called again, and goes on from the last saved step."""
    call = replace(call, by_model=True)
    turn = _Turn(event, services, await Toolbox.gather(call, services), steering)
    await turn.begin(call)
    try:
        answer = await turn.work(call)
    except VendorError as error:
        await turn.conclude(call, Text(f"{error} {_STILL_WORKS}"))
        return
    if answer and not (event.kind is Kind.TRIGGERED and answer.strip(" .`*\n") == SILENCE):
        await turn.conclude(call, Prose(answer))
    for note in services.features.after_turn:
        await note(event, call, answer)


class _Turn:
    def __init__(self, event: Event, services: Services, toolbox: Toolbox, steering: Steering) -> None:
        self._event, self._services, self._toolbox, self._steering = event, services, toolbox, steering
        self._transcript = Transcript(services.store, event)
        self._model = Model(self._transcript, toolbox, services)
        self._at_limit = False
        self._aside = ""  # its last words beside a call, if the thread has not seen them

    async def begin(self, call: Call) -> None:
        if self._transcript.begun:
            return
        opening = Opening(self._event, call, self._transcript, self._services)
        await opening.read(edited=self._steering.edited())
        found = [one for find in self._services.features.references for one in await find(self._event, call)]
        references, versions = self._transcript.news(found)
        self._model.tell(call, [*references, *opening.rows], versions | opening.told)

    async def work(self, call: Call) -> str:
        """Returns the answer. If the turn ends on a card, that is whatever the model said with its calls."""
        transcript = self._transcript
        while True:
            call = call.under(self._services.settings)
            match transcript.history[-2:]:
                case (*_, Reply(text=text, calls=())):
                    # A short answer may only point back at what was said beside a call.
                    return f"{self._aside}\n\n{text}" if len(self._aside) >= max(_WORTH_KEEPING, len(text)) else text
                case (*_, Reply() as reply):
                    await self._use_tools(reply, call)
                case (Reply(text=text), ToolResults(parked=True)):
                    return text if len(text) < _WORTH_POSTING else ""
                case (_, ToolResults()) if self._steering.asker_wrote():
                    transcript.hand_over()
                    return ""
                case _:
                    await self._ask(call)

    async def conclude(self, call: Call, answer: Part) -> None:
        offer = [Footnote(_AT_LIMIT.format(call.config.max_steps))] if self._at_limit else []
        facts = footer(call, self._services.store, self._services.approvals.requests)
        await self._services.outbox.say(call, [answer, *offer, facts], "answer")

    async def _use_tools(self, reply: Reply, call: Call) -> None:
        step = call.within(self._transcript.steps)
        if len(reply.text) >= _WORTH_POSTING:
            await self._services.outbox.say(step, [Prose(reply.text)], "words")
            self._aside = ""
        elif len(reply.text) >= _WORTH_KEEPING:
            self._aside = reply.text
        outcomes = await self._toolbox.use(reply.calls, step, self._steering.asker_wrote)
        parked = any(outcome.status is Status.WAITING for outcome in outcomes)
        self._transcript.add([Row(ToolResults(tuple(outcome.text for outcome in outcomes), parked), Role.MODEL)])

    async def _ask(self, call: Call) -> None:
        transcript = self._transcript
        opening = Opening(self._event, call, transcript, self._services)
        if self._steering.edited():
            await opening.read_edits()
        self._at_limit = transcript.steps >= call.config.max_steps
        limit = [Row(_LAST_STEP, Role.DATA)] if self._at_limit and transcript.history[-1] != _LAST_STEP else []
        self._model.tell(call, [*opening.rows, *limit], opening.told)
        self._services.workspace.warm(call)
        reply = await self._model.ask(call, must_answer=self._at_limit)
        if self._at_limit and reply.calls:
            reply = Reply(reply.text or _NO_ANSWER, vendor=reply.vendor)
        # The store and the vendor each redact these on the event loop, and will find the answers remembered.
        texts = [reply.text, *(one.arguments for one in reply.calls)]
        await off_loop(call.place.channel, self._services.store.redactor.tree, texts, size=sum(map(len, texts)))
        transcript.add([Row(reply, Role.MODEL)])
