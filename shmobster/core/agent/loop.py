"""One turn: ask the model, use its tools, and repeat until it answers or something must wait for a person."""

from dataclasses import replace

from shmobster.call import Call
from shmobster.conversation.incoming import Event
from shmobster.conversation.message import Prose, Text
from shmobster.core.agent.footer import footer
from shmobster.core.agent.opening import opening
from shmobster.core.agent.system import system_prompt
from shmobster.core.agent.toolbox import Toolbox
from shmobster.core.agent.transcript import Transcript
from shmobster.core.feature import Services
from shmobster.errors import VendorError
from shmobster.store.ledger import Status
from shmobster.waterfall.history import Prompt, Question, Reply, ToolResults

_LAST_STEP = "<limit>This turn has no steps left. Answer now with what you found and what is still to do.</limit>"
_NO_ANSWER = "I reached this turn's step limit before I had an answer. Mention me to carry on."
_STILL_WORKS = "`$ COMMAND`, `approve ID`, `deny ID` and the other verbs in `help` still work."


async def take_turn(event: Event, call: Call, services: Services) -> None:
    """Answer an event. After a crash this is called again, and goes on from the last saved step."""
    call, store, features = replace(call, by_model=True), services.store, services.features
    transcript = Transcript(store, event)
    if not transcript.current:
        transcript.add(await opening(event, call, transcript, services.outbox, store.redactor))
    transcript.quote([section for find in features.references for section in await find(event, call)])
    try:
        answer = await _work(transcript, call, services)
    except VendorError as error:
        await services.outbox.say(
            call, [Text(f"{error} {_STILL_WORKS}"), footer(call, store, services.approvals.requests)], "answer"
        )
        return
    if answer:
        await services.outbox.say(call, [Prose(answer), footer(call, store, services.approvals.requests)], "answer")
    for note in features.after_turn:
        await note(event, call, answer)


async def _work(transcript: Transcript, call: Call, services: Services) -> str:
    """Returns the answer. If the turn ends on a card, that is whatever the model said with its calls."""
    toolbox = await Toolbox.offered(call, services)
    while True:
        call = call.under(services.settings)
        match transcript.current[-1]:
            case Reply(text=text, calls=()):
                return text
            case Reply(calls=calls):
                outcomes = await toolbox.use(calls, call.within(transcript.steps))
                parked = any(outcome.status is Status.WAITING for outcome in outcomes)
                transcript.add(ToolResults(tuple(outcome.text for outcome in outcomes), parked))
            case ToolResults(parked=True):
                return next(entry.text for entry in reversed(transcript.current) if isinstance(entry, Reply))
            case _:
                transcript.add(await _ask(transcript, toolbox, call, services))


async def _ask(transcript: Transcript, toolbox: Toolbox, call: Call, services: Services) -> Reply:
    last = transcript.steps >= call.config.max_steps
    history = (*transcript.history, Prompt(_LAST_STEP)) if last else transcript.history
    services.workspace.warm(call)
    system = system_prompt(call, services.settings.spine, services.workspace.directory(call), services.store.clock())
    question = Question(system, history, call.place.channel, call.key, toolbox.specs, last)
    reply = await services.waterfall.complete(question)
    return Reply(reply.text or _NO_ANSWER, vendor=reply.vendor) if last else reply
