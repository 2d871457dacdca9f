"""Checks vendors by asking each for a real tool call."""

import time
from collections.abc import Sequence
from functools import partial

import anyio

from shmobster.redaction import Redactor
from shmobster.settings.vendor import Vendor
from shmobster.waterfall.client import VendorClient
from shmobster.waterfall.failures import CallError
from shmobster.waterfall.history import Prompt, Question, ToolSpec
from shmobster.waterfall.race import Race

_TOOL = ToolSpec(
    "run_shell",
    "Run a shell command.",
    {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
)
_QUESTION = Question("You test tools.", (Prompt("Call run_shell with the command `true`."),), "", "", (_TOOL,))
_NO_CALL = "It answered without the tool call that it was asked for. Choose a model that supports tool calls."


async def probe_all(vendors: Sequence[Vendor], redactor: Redactor) -> dict[str, str | None]:
    """Map each account's name to None if it works, else to the problem and its fix. Nothing is run."""
    accounts = [account for vendor in vendors for account in vendor.each_account()]
    problems: dict[str, str | None] = dict.fromkeys(account.name for account in accounts)
    clients: list[VendorClient] = []

    async def probe(account: Vendor) -> None:
        redactor.learn(account.secrets())
        try:
            clients.append(client := await anyio.to_thread.run_sync(VendorClient, account, redactor, time.time))
            ask = partial(client.ask, 0, _QUESTION, lambda usage: None)
            reply = await Race.run(lambda race: race.call(account.name, ask, account.timeout, lambda: None))
        except CallError as error:
            said = f" ({error.excerpt(redactor)})" if error.detail else ""
            problems[account.name] = f"{error.failure.words.capitalize()}{said}. {error.failure.fix}"
        else:
            if not reply or not any(call.name == _TOOL.name for call in reply.calls):
                problems[account.name] = _NO_CALL

    async with anyio.create_task_group() as tasks:
        for account in accounts:
            tasks.start_soon(probe, account)
    for client in clients:
        await client.router.close()
    return problems
