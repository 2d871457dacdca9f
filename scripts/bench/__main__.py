"""Times each feature through the interface that people use. Arguments choose cases by the start of their names."""

import asyncio
import sys
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from scripts.bench import installs, slack, stalls, terminal, transfers, turns, work
from scripts.bench.timing import Compared
from tests.support.team import Team

T = TypeVar("T")

# Each gives several figures.
REPORTS = [
    turns.start,
    turns.round_trips,
    turns.peak_memory,
    turns.failover,
    stalls.stalls,
    terminal.subcommands,
    slack.prefix_share,
]
# Each is timed at this size, and at ten times that. Its name ends in the unit.
USUAL_SIZES = {
    turns.turn_reads: 5,
    turns.burst_mentions: 20,
    work.git_status_files: 2_000,
    work.draft_making_files: 2_000,
    work.draft_card_files: 2_000,
    work.draft_applying_files: 2_000,
    work.pytest_tests: 200,
    work.build_c_files: 20,
    work.masked_first_files: 10_000,
    work.masked_later_files: 10_000,
    transfers.clone_files: 2_000,
    transfers.download_megabytes: 20,
    transfers.download_unpaced_megabytes: 20,
    transfers.download_tunnelled_megabytes: 20,
    installs.install_pip_packages: 5,
    installs.install_npm_packages: 5,
    slack.click_to_result_files: 2_000,
    slack.preview_files: 2_000,
    slack.thread_messages: 300,
    slack.lock_file_packages: 100,
    slack.recall_notes: 10_000,
    slack.mcp_calls: 5,
    slack.due_schedules: 50,
    slack.start_channel_files: 50,
    slack.turn_channel_files: 50,
    terminal.classify_commands: 1_000,
    terminal.redact_megabytes: 5,
    terminal.redact_dense_megabytes: 1,
    terminal.receipt_files: 1_000,
    terminal.ledger_list_rows: 100_000,
    terminal.ledger_export_rows: 100_000,
    terminal.ledger_verify_rows: 100_000,
}


async def in_a_new_home(case: Callable[..., Awaitable[T]], *arguments: int) -> T:
    with tempfile.TemporaryDirectory(prefix="bench-") as root:
        async with Team.open(Path(root)) as team:
            return await case(team, *arguments)


def cell(size: int, result: float | Compared) -> str:
    if isinstance(result, Compared):
        return f"{cell(size, result.seconds)}, {result.seconds / result.bare:.2f} times {result.bare * 1000:>5,.0f} ms"
    return f"{size:>10,}:{result * 1000:>7,.0f} ms"


async def main(prefixes: tuple[str, ...]) -> None:
    cases = [*REPORTS, *USUAL_SIZES]
    if unknown := [one for one in prefixes if not any(case.__name__.startswith(one) for case in cases)]:
        sys.exit(f"No case starts with {unknown[0]!r}. The cases are: {', '.join(case.__name__ for case in cases)}.")
    for case in (case for case in cases if case.__name__.startswith(prefixes)):
        if size := USUAL_SIZES.get(case):
            print(
                f"{case.__name__:<28}", *[cell(n, await in_a_new_home(case, n)) for n in (size, size * 10)], flush=True
            )
        else:
            for what, figure in (await in_a_new_home(case)).items():
                print(f"{case.__name__ + ': ' + what:<48}{figure}", flush=True)


if __name__ == "__main__":
    asyncio.run(main(tuple(sys.argv[1:]) or ("",)))
