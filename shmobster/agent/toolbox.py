"""Turns a reply's tool calls into outcomes. A malformed call gets an error that the model can act on."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import ValidationError

from shmobster.agent.tools import learning, receipts, workspace
from shmobster.agent.tools.shell import RunShell
from shmobster.agent.tools.tool import Tool
from shmobster.errors import ShmobsterError, StoreError
from shmobster.learning.library import Library
from shmobster.requests.action import Action, Outcome, Status
from shmobster.requests.context import Context
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy
from shmobster.waterfall.history import ToolCall

TOOLS: tuple[type[Tool], ...] = (RunShell, *workspace.TOOLS, *receipts.TOOLS, *learning.TOOLS)
MAX_CALLS = 20  # in one step


def unknown_tools(config: Config, policy: Policy) -> list[str]:
    known = sorted({tool.option for tool in TOOLS if tool.option} | config.agents.keys())
    return [
        f"`tools` names {name!r}. The choices are {', '.join(known)}." for name in policy.tools if name not in known
    ]


class Toolbox:
    def __init__(self, context: Context) -> None:
        self._tools = {tool.tool_name: tool for tool in TOOLS if tool.offered(context)}
        self.specs = tuple(tool.spec(context) for tool in self._tools.values())

    async def use(self, calls: Sequence[ToolCall], context: Context) -> list[Outcome]:
        prepared = [await self._prepare(call, context.within(f"tool{n}")) for n, call in enumerate(calls[:MAX_CALLS])]
        prepared += [_failed(f"Not run: one step may make {MAX_CALLS} calls.")] * len(calls[MAX_CALLS:])
        actions = [one for one in prepared if isinstance(one, Action)]
        held = replace(context, hold=Library(context).hold())  # after the calls, one of which may load a skill
        outcomes = iter(await context.services.desk.submit_step(actions, held))
        return [next(outcomes) if isinstance(one, Action) else one for one in prepared]

    async def _prepare(self, call: ToolCall, context: Context) -> Action | Outcome:
        if call.name not in self._tools:
            return _failed(f"There is no tool {call.name!r}. The tools are: {', '.join(self._tools)}.")
        try:
            used = await self._tools[call.name].model_validate_json(call.arguments or "{}").use(context)
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'arguments'}: {e['msg']}" for e in error.errors())
            return _failed(f"Bad arguments for {call.name}. {faults}")
        except StoreError:
            raise
        except ShmobsterError as error:
            return _failed(context.explain(error))
        return Outcome(Status.DONE, used) if isinstance(used, str) else used


def _failed(reason: str) -> Outcome:
    return Outcome(Status.FAILED, reason)
