"""Turns a reply's tool calls into outcomes. A malformed call gets an error that the model can act on."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from shmobster.call import Call
from shmobster.core.action import Action, Outcome
from shmobster.core.feature import Services
from shmobster.core.tool import Tool
from shmobster.errors import ShmobsterError, StoreError
from shmobster.store.ledger import Status
from shmobster.waterfall.history import ToolCall

MAX_CALLS = 20  # in one step


class Toolbox:
    """The tools of one turn."""

    def __init__(self, tools: Sequence[Tool], services: Services) -> None:
        self._tools = {tool.spec.name: tool for tool in tools}
        self._approvals, self._workspace, self._holds = services.approvals, services.workspace, services.features.holds
        self.specs = tuple(tool.spec for tool in self._tools.values())

    @classmethod
    async def offered(cls, call: Call, services: Services) -> "Toolbox":
        """The tools that the features offer for this call."""
        features = services.features
        tools = [*features.tools, *[tool for source in features.tool_sources for tool in await source(call)]]
        return cls([tool for tool in tools if tool.is_offered(call)], services)

    async def use(self, uses: Sequence[ToolCall], call: Call) -> list[Outcome]:
        """The outcome of each of one step's tool calls."""
        prepared = [await self._prepare(use, call.within(f"tool{n}")) for n, use in enumerate(uses[:MAX_CALLS])]
        prepared += [_failed(f"Not run: one step may make {MAX_CALLS} calls.")] * len(uses[MAX_CALLS:])
        actions = [one for one in prepared if isinstance(one, Action)]
        # After the calls, one of which may load a skill.
        hold = next(filter(None, (why(call) for why in self._holds)), "")
        outcomes = iter(await self._approvals.submit_step(actions, call, hold))
        return [next(outcomes) if isinstance(one, Action) else one for one in prepared]

    async def _prepare(self, use: ToolCall, call: Call) -> Action[Any] | Outcome:
        if use.name not in self._tools:
            return _failed(f"There is no tool {use.name!r}. The tools are: {', '.join(self._tools)}.")
        try:
            used = await self._tools[use.name].use(use.arguments or "{}", call)
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'arguments'}: {e['msg']}" for e in error.errors())
            return _failed(f"Bad arguments for {use.name}. {faults}")
        except StoreError:
            raise
        except ShmobsterError as error:
            return _failed(self._workspace.explain(call, error))
        return Outcome(Status.DONE, used) if isinstance(used, str) else used


def _failed(reason: str) -> Outcome:
    return Outcome(Status.FAILED, reason)
