"""What a channel may do, in words made from its policy: for `help` and for the model."""

from shmobster.settings.config import Config
from shmobster.settings.policy import Policy


def describe_policy(config: Config, policy: Policy) -> list[str]:
    changes = "are refused" if policy.mode == "read-only" else "wait for a trusted person's approval"
    return [f"Reads inside /workspace run at once. Changes {changes}."]
