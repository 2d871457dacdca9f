"""One turn: ask the model, use its tools, and repeat until it answers or something must wait for a person."""

from dataclasses import replace

from shmobster.agent.footer import footer
from shmobster.agent.opening import opening
from shmobster.agent.references import references, remember_turn
from shmobster.agent.system import system_prompt
from shmobster.agent.toolbox import Toolbox
from shmobster.agent.transcript import Transcript
from shmobster.conversation.incoming import Event
from shmobster.conversation.message import Prose, Text
from shmobster.errors import VendorError
from shmobster.requests.action import Status
from shmobster.requests.context import Context
from shmobster.waterfall.history import Prompt, Question, Reply, ToolResults

_LAST_STEP = "<limit>This turn has no steps left. Answer now with what you found and what is still to do.</limit>"
_NO_ANSWER = "I reached this turn's step limit before I had an answer. Mention me to carry on."
_STILL_WORKS = "`$ COMMAND`, `approve ID`, `deny ID` and the other verbs in `help` still work."


async def take_turn(event: Event, context: Context) -> None:
    """After a crash this is called again, and goes on from the last saved step."""
    context = replace(context, by_model=True)
    transcript = Transcript(context.services.store, event)
    if not transcript.current:
        transcript.add(await opening(event, context, transcript))
    transcript.quote(references(event, context))
    try:
        answer = await _work(transcript, context)
    except VendorError as error:
        await context.say([Text(f"{error} {_STILL_WORKS}"), footer(context)], "answer")
        return
    if answer:
        await context.say([Prose(answer), footer(context)], "answer")
    remember_turn(event, context, answer)


async def _work(transcript: Transcript, context: Context) -> str:
    """Returns the answer. If the turn ends on a card, that is whatever the model said with its calls."""
    toolbox = Toolbox(context)
    while True:
        match transcript.current[-1]:
            case Reply(text=text, calls=()):
                return text
            case Reply(calls=calls):
                outcomes = await toolbox.use(calls, context.within(transcript.steps))
                parked = any(outcome.status is Status.WAITING for outcome in outcomes)
                transcript.add(ToolResults(tuple(outcome.text for outcome in outcomes), parked))
            case ToolResults(parked=True):
                return next(entry.text for entry in reversed(transcript.current) if isinstance(entry, Reply))
            case _:
                transcript.add(await _ask(transcript, toolbox, context))


async def _ask(transcript: Transcript, toolbox: Toolbox, context: Context) -> Reply:
    services, last = context.services, transcript.steps >= context.config.max_steps
    history = (*transcript.history, Prompt(_LAST_STEP)) if last else transcript.history
    services.sandbox.warm(context.config, context.policy)
    question = Question(system_prompt(context), history, context.place.channel, context.key, toolbox.specs, last)
    reply = await services.waterfall.complete(question)
    return Reply(reply.text or _NO_ANSWER, vendor=reply.vendor) if last else reply
