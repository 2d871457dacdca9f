"""The tool that proposes a change of policy."""

from typing import Annotated

from pydantic import ConfigDict, Field, WithJsonSchema

from shmobster.core.action import kinds
from shmobster.core.feature import Feature, Services
from shmobster.core.tool import ChangeArguments, Tool
from shmobster.features.policy_edit.action import ChangePolicy, PolicyServices
from shmobster.features.policy_edit.policy_text import LISTS, SINGLES, Change

# Written out, because not every vendor follows a reference in a schema.
_CHANGE = {
    "type": "object",
    "properties": {
        "setting": {"type": "string"},
        "operation": {"type": "string", "enum": ["set", "add", "remove", "unset"]},
        "values": {"type": "array", "items": {"type": "string"}},
    },
    "required": ["setting", "operation"],
}


class ChangePolicyArguments(ChangeArguments):
    """Propose a change to this channel's policy, only when a trusted user asks for one. It always waits."""

    model_config = ConfigDict(coerce_numbers_to_str=True)
    changes: list[Annotated[Change, WithJsonSchema(_CHANGE)]] = Field(
        min_length=1,
        max_length=20,
        description=f"Lists: {', '.join(LISTS)}. Single values: {', '.join(SINGLES)}, env.NAME.",
    )


def build(services: Services) -> Feature:
    return Feature(
        tools=[Tool.of("change_policy", ChangePolicyArguments, lambda given, _: ChangePolicy(tuple(given.changes)))],
        actions=kinds(
            PolicyServices(services.gate, services.workspace, services.settings, services.outbox), ChangePolicy
        ),
    )
