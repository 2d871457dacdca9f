"""The system prompt: the spine, and facts that code makes from the policy. Nobody's words go here."""

from datetime import UTC, datetime

from shmobster.actions.workplace import directory
from shmobster.gate.account import describe_policy
from shmobster.requests.context import Context


def system_prompt(context: Context) -> str:
    today = datetime.fromtimestamp(context.services.store.clock(), UTC)
    facts = [
        f"Today is {today:%A %Y-%m-%d} (UTC).",
        f"This thread's commands start in {directory(context)}.",
        *describe_policy(context.config, context.policy),
    ]
    return "\n".join([context.services.settings.spine, "", "# Facts about this channel", *(f"- {f}" for f in facts)])
