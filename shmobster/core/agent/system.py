"""The system prompt: the spine, and facts that code makes from the policy. Nobody's words go here."""

from datetime import UTC, datetime

from shmobster.call import Call
from shmobster.gate.describe import describe_policy


def system_prompt(call: Call, spine: str, directory: str, now: float) -> str:
    """`directory` is where the thread's commands start."""
    today = datetime.fromtimestamp(now, UTC)
    facts = [
        f"Today is {today:%A %Y-%m-%d} (UTC).",
        f"This thread's commands start in {directory}.",
        *describe_policy(call.config, call.policy),
    ]
    return "\n".join([spine, "", "# Facts about this channel", *(f"- {f}" for f in facts)])
