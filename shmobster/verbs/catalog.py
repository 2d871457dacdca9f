"""Every verb, and `help`."""

from shmobster.conversation.message import Code, Heading, Text
from shmobster.gate.account import describe_policy
from shmobster.verbs import basics, decisions, learning, receipts, vetting
from shmobster.verbs.verb import Spoken, Verb


async def show_help(spoken: Spoken) -> None:
    width = max(len(verb.usage) for verb in VERBS)
    await spoken.reply(
        [
            Heading("In this channel"),
            Text("\n".join(f"• {fact}" for fact in describe_policy(spoken.context.config, spoken.context.policy))),
            Text("Ask in your own words, or use a verb:"),
            Code("\n".join(f"{verb.usage:<{width}}  {verb.meaning}" for verb in VERBS)),
        ]
    )


VERBS: tuple[Verb, ...] = (
    *basics.VERBS,
    *decisions.VERBS,
    *vetting.VERBS,
    *receipts.VERBS,
    *learning.VERBS,
    Verb("help", "show this", "help|", show_help),
)


def find_verb(text: str) -> tuple[Verb, tuple[str, ...]] | None:
    return next(((verb, found) for verb in VERBS if (found := verb.match(text)) is not None), None)
