"""Turns a reply's tool calls into outcomes. A malformed or repeated call gets words that the model can act on."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from shmobster.call import Call
from shmobster.core.action import Action, Outcome
from shmobster.core.approvals.approvals import BEHIND
from shmobster.core.feature import Services
from shmobster.core.tool import Arguments, ChangeArguments, Tool
from shmobster.errors import ShmobsterError, StoreError
from shmobster.store.ledger import Status
from shmobster.waterfall.history import ToolCall, ToolSpec

MAX_CALLS = 20  # in one step
REPEATS_TOLD = 3  # of one call that fails in the same way, from which the model is told so
_REPEATED = (
    "You have now made this same call {} times, and it has failed in the same way each time. Do not repeat it: "
    "try something else, or tell the asker what is in the way."
)
# A thread's list of tools never changes, so this one stands for any that comes later.
_ADDED_TOOL = ToolSpec(
    "use_added_tool",
    "Call a tool that an <added_tool> message has described.",
    {
        "type": "object",
        "properties": {"name": {"type": "string"}, "arguments": {"type": "string", "description": "A JSON object."}},
        "required": ["name", "arguments"],
    },
)


class _AddedToolUse(BaseModel, defer_build=True):
    name: str
    arguments: str | dict[str, Any] = ""


class WithdrawArguments(Arguments):
    """Take back one of the asker's waiting requests in this thread, when it is wrong or no longer wanted."""

    id: str = Field(max_length=16)
    reason: str = Field(default="", max_length=200)


class Toolbox:
    """The tools of one turn."""

    def __init__(self, tools: Sequence[Tool], services: Services) -> None:
        self._tools = {tool.spec.name: tool for tool in tools}
        self._approvals, self._workspace, self._holds = services.approvals, services.workspace, services.features.holds
        self._failures: Counter[tuple[str, str, str]] = Counter()

    @classmethod
    async def gather(cls, call: Call, services: Services) -> "Toolbox":
        """The tools that the features have for this call, and the core's own."""

        async def withdraw(given: WithdrawArguments, call: Call) -> str:
            await services.approvals.decisions.withdraw(given.id, call, " ".join(given.reason.split()))
            return f"Request {given.id} is withdrawn. Nothing ran."

        found = [tool for find in services.features.tool_sources for tool in await find(call)]
        return cls(
            [*services.features.tools, Tool.of("withdraw_request", WithdrawArguments, withdraw), *found], services
        )

    def specs(self, call: Call) -> list[ToolSpec]:
        """The tools that are on offer under the call's policy."""
        return [*(tool.spec for tool in self._tools.values() if tool.is_offered(call)), _ADDED_TOOL]

    async def use(self, uses: Sequence[ToolCall], call: Call, interrupted: Callable[[], bool]) -> list[Outcome]:
        """The outcome of each of one step's tool calls. Once `interrupted`, no more changes are begun."""
        taken, ended = uses[:MAX_CALLS], list[Outcome]()
        cuts = [n for n, use in enumerate(taken) if n and use.name in self._tools and self._tools[use.name].keeps_order]
        for start, end in pairwise([0, *cuts, len(taken)]):
            if any(outcome.status is Status.WAITING for outcome in ended):
                ended += [BEHIND] * (end - start)
            else:
                here = call.within(f"from{start}") if start else call
                ended += await self._use_together(taken[start:end], here, interrupted)
        ended += [_failed(f"Not run: one step may make {MAX_CALLS} calls.")] * len(uses[MAX_CALLS:])
        return [self._noting_repeats(use, outcome) for use, outcome in zip(uses, ended, strict=True)]

    async def _use_together(
        self, uses: Sequence[ToolCall], call: Call, interrupted: Callable[[], bool]
    ) -> list[Outcome]:
        prepared = [await self._prepare(use, call.within(f"tool{n}")) for n, use in enumerate(uses)]
        actions = [one for one, _ in prepared if isinstance(one, Action)]
        purposes = [purpose for one, purpose in prepared if isinstance(one, Action)]
        # After the calls, one of which may load a skill.
        hold = next(filter(None, (why(call) for why in self._holds)), "")
        outcomes = iter(await self._approvals.submit_step(actions, call, hold, purposes, interrupted))
        return [next(outcomes) if isinstance(one, Action) else one for one, _ in prepared]

    def _noting_repeats(self, use: ToolCall, outcome: Outcome) -> Outcome:
        if outcome.status not in (Status.FAILED, Status.REFUSED):
            return outcome
        self._failures[failure := (use.name, use.arguments, outcome.text)] += 1
        count = self._failures[failure]
        return replace(outcome, notes=(*outcome.notes, _REPEATED.format(count))) if count >= REPEATS_TOLD else outcome

    async def _prepare(self, use: ToolCall, call: Call) -> tuple[Action[Any] | Outcome, str]:
        """The action to hand in, or the call's outcome; and the purpose that the model gave."""
        name, arguments = use.name, use.arguments or "{}"
        try:
            if name == _ADDED_TOOL.name:
                inner = _AddedToolUse.model_validate_json(arguments)
                given = inner.arguments or "{}"
                name, arguments = inner.name, given if isinstance(given, str) else json.dumps(given)
            tool = self._tools.get(name)
            if tool is None or not tool.is_offered(call):
                offered = ", ".join(spec.name for spec in self.specs(call))
                return _failed(f"There is no tool {name!r} for this asker, here and now. The tools are: {offered}."), ""
            purpose = ChangeArguments.model_validate_json(arguments).purpose if tool.has_purpose else ""
            used = await tool.use(arguments, call)
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'arguments'}: {e['msg']}" for e in error.errors())
            return _failed(f"Bad arguments for {name}. {faults}"), ""
        except StoreError:
            raise
        except ShmobsterError as error:
            return _failed(self._workspace.explain(call, error)), ""
        return Outcome(Status.DONE, used) if isinstance(used, str) else used, purpose


def _failed(reason: str) -> Outcome:
    return Outcome(Status.FAILED, reason)
