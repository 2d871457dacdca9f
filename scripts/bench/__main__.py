"""Times each feature through the interface that people use, at a usual size and at ten times that."""

import asyncio
import sys
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from scripts.bench import slack, terminal
from tests.support.long_task import long_task, prefix_share
from tests.support.team import Team

T = TypeVar("T")

USUAL_SIZES = {
    slack.turn_reads: 5,
    slack.burst_mentions: 20,
    slack.click_to_result_files: 2_000,
    slack.preview_files: 2_000,
    slack.thread_messages: 300,
    slack.lock_file_packages: 100,
    slack.recall_notes: 10_000,
    slack.start_channel_files: 50,
    slack.turn_channel_files: 50,
    terminal.classify_commands: 1_000,
    terminal.redact_megabytes: 5,
    terminal.receipt_files: 1_000,
    terminal.ledger_list_rows: 100_000,
    terminal.ledger_export_rows: 100_000,
    terminal.ledger_verify_rows: 100_000,
}


async def in_a_new_home(case: Callable[..., Awaitable[T]], *arguments: int) -> T:
    with tempfile.TemporaryDirectory(prefix="bench-") as root:
        async with Team.open(Path(root)) as team:
            return await case(team, *arguments)


async def main(prefixes: tuple[str, ...]) -> None:
    if "starts".startswith(prefixes):
        for name, seconds in (await in_a_new_home(terminal.starts)).items():
            print(f"{name:<32}{seconds * 1000:>9,.0f} ms", flush=True)
    if "prefix_share".startswith(prefixes):
        requests = await in_a_new_home(long_task)
        print(f"{'prefix_share':<24}{len(requests):>11} requests:{prefix_share(requests):>7.1%}", flush=True)
    for case, size in USUAL_SIZES.items():
        if case.__name__.startswith(prefixes):
            cells = [f"{n:>10,}:{await in_a_new_home(case, n) * 1000:>7,.0f} ms" for n in (size, size * 10)]
            print(f"{case.__name__:<24}", *cells, flush=True)


asyncio.run(main(tuple(sys.argv[1:]) or ("",)))
