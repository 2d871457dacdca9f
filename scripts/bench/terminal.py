"""Features timed at the command line, from a process's start to its end."""

import json
import statistics
import time

import anyio

from scripts.bench import inputs
from tests.support.team import ENVIRONMENT, SHMOBSTER, Team


async def timed(team: Team, *arguments: object, stdin: bytes = b"\n", expect: bytes = b"", runs: int = 3) -> float:
    command, seconds = [*SHMOBSTER, *map(str, arguments)], []
    for _ in range(runs):
        started = time.perf_counter()
        done = await anyio.run_process(command, input=stdin, env=ENVIRONMENT | {"SHMOBSTER_HOME": str(team.home)})
        seconds.append(time.perf_counter() - started)
        assert expect in done.stdout, done.stdout[-500:]
    return statistics.median(seconds)


async def subcommands(team: Team) -> dict[str, str]:
    team.save()
    inputs.fill_ledger(team.home, 100)
    lines = {
        "--help": ["--help"],
        "classify": ["classify", "git status"],
        "redact": ["redact"],
        "vet --offline": ["vet", "--offline", "pip install requests"],
        "ledger": ["ledger"],
        "init": ["init", "--home", team.root / "new"],
        "verify --help": ["verify", "--help"],
    }
    figures = {name: await timed(team, *arguments, runs=7) for name, arguments in lines.items()}
    figures["chat, to the end of no input"] = await timed(team, "chat", runs=7)
    figures["chat, one read"] = await timed(team, "chat", stdin=b"$ ls\n", expect=b"Exit code 0", runs=7)
    return {name: f"{seconds * 1000:,.0f} ms" for name, seconds in figures.items()}


async def classify_commands(team: Team, size: int) -> float:
    words = inputs.Words()
    lines = "".join(json.dumps({"command": words.command()}) + "\n" for _ in range(size))
    return await timed(team, "classify", "--jsonl", stdin=lines.encode(), expect=b"mutate")


async def redact_megabytes(team: Team, size: int) -> float:
    return await timed(team, "redact", stdin=inputs.source_text(size * 10**6), expect=b"import")


async def redact_dense_megabytes(team: Team, size: int) -> float:
    return await timed(team, "redact", stdin=inputs.log_of_secrets(size * 10**6), expect=b"[REDACTED]")


async def receipt_files(team: Team, size: int) -> float:
    inputs.repository(team.red, size)
    tests = ["--repro", "sh tests/test_answer.sh", "--suite", "test -f src/answer"]
    where = ["--repo", team.red, "--base", "main", "--branch", "fix"]
    return await timed(team, "verify", *where, *tests, "--json", expect=b'"pass"')


async def ledger_list_rows(team: Team, size: int) -> float:
    inputs.fill_ledger(team.home, size)
    return await timed(team, "ledger", "--channel", "C000000007", expect=b"ran")


async def ledger_export_rows(team: Team, size: int) -> float:
    inputs.fill_ledger(team.home, size)
    return await timed(team, "ledger", "--csv", expect=b"ran", runs=1)


async def ledger_verify_rows(team: Team, size: int) -> float:
    inputs.fill_ledger(team.home, size)
    return await timed(team, "ledger", "--verify", expect=b"consistent", runs=1)
