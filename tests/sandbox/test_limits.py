import asyncio
import contextlib
import secrets
import sys
from pathlib import Path

import anyio
import pytest

from shmobster.errors import SandboxError
from shmobster.grant import Grant
from shmobster.sandbox import slots
from shmobster.sandbox.process import warm_pool
from shmobster.sandbox.process.output import HeadTailBuffer
from tests.support.servers import until


class Sleeper:
    """A process that can be told from all others."""

    def __init__(self):
        self.seconds = f"60.{secrets.randbelow(10**9)}"

    def __str__(self):
        return f"sleep {self.seconds}"

    def count(self):
        found = 0
        for line in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                found += line.read_bytes() == f"sleep\0{self.seconds}\0".encode()
        return found


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
async def test_a_command_that_runs_out_of_time_keeps_what_it_printed(bench, sandbox):
    bench.settings["timeout"], bench.config["sandbox"] = 1, sandbox
    result = await bench.read("echo began; sleep 60", approved=True)
    assert (result.exit_code, result.output) == (124, "began\n")
    assert "`timeout`" in result.notes[0]


async def test_long_output_keeps_both_ends(bench):
    result = await bench.read("seq 2000000; exit 4")
    assert result.output.startswith("1\n2\n") and result.output.endswith("\n2000000\n")
    assert "left out" in result.output and len(result.output) <= 30_000 and result.exit_code == 4


@pytest.mark.parametrize("filler", [0, 1_000_000])
def test_no_cut_leaves_part_of_a_secret(filler):
    secret = b"QUINCEQUINCEQUINCE" * 200
    for shift in range(0, len(secret), 450):
        ends = HeadTailBuffer(4000)
        for chunk in (b"." * shift, secret * 100, b"." * filler, secret * 100):
            ends.add(chunk)
        assert "Q" not in ends.text(lambda text: text.replace(secret.decode(), "#"))


async def test_endless_output_is_stopped(bench):
    assert "printed more than" in (await bench.read("yes")).notes[0]
    with pytest.raises(SandboxError, match="more than 64 MB"):
        await bench.read("yes", raw=True)


@pytest.mark.parametrize(
    "command",
    [
        "for i in 1 2 3 4; do perl -e '$x = q(x); $x x= 30e6; sleep 60' & done; wait",
        "head -c 100M /dev/zero > /dev/shm/a; sleep 60",
    ],
)
async def test_memory_is_counted_over_all_processes_and_files_in_memory(bench, command):
    bench.settings["memory_mb"] = 64
    assert "`memory_mb`" in (await bench.free(command)).notes[0]


async def test_memory_that_processes_share_is_counted_once(bench):
    bench.settings["memory_mb"] = 64
    result = await bench.read("perl -e '$x = q(x); $x x= 30e6; fork; fork; fork; select undef, undef, undef, 0.3'")
    assert (result.exit_code, result.notes) == (0, ())


async def test_too_many_processes_are_stopped(bench):
    bench.settings["max_processes"] = 20
    result = await bench.free(f"for i in {{1..40}}; do {(sleeper := Sleeper())} & done; wait")
    assert "`max_processes`" in result.notes[0] and not sleeper.count()


async def test_a_burst_is_stopped_although_it_would_not_wait_for_its_children(bench):
    result = await bench.free("for i in {1..5000}; do sleep 60 & done; echo all started")
    assert "`max_processes`" in result.notes[0] and "all started" not in result.output


@pytest.mark.parametrize("command", ["node -e 0", "gh --version"])  # gh is in Go
async def test_runtimes_that_reserve_much_memory_start_under_small_limits(bench, command):
    bench.settings |= {"memory_mb": 128, "max_processes": 8}
    assert (await bench.read(command)).exit_code == 0


async def test_no_process_outlives_its_command(bench):
    sleeper = Sleeper()
    await bench.free(f"setsid nohup {sleeper} >/dev/null 2>&1 & {sleeper} & sleep 0.1")
    assert not sleeper.count()


async def test_no_process_outlives_a_cancel(bench):
    sleeper = Sleeper()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(bench.read, f"trap '' TERM; setsid {sleeper} & {sleeper}")
        await until("both to start", lambda: sleeper.count() == 2)
        tasks.cancel_scope.cancel()
    assert not sleeper.count()


async def test_a_cancel_at_any_moment_of_the_start_leaves_nothing(bench):
    sleeper = Sleeper()
    await bench.approved("true")
    descriptors = len(list(Path("/proc/self/fd").iterdir()))
    for milliseconds in range(0, 90, 4):
        with anyio.move_on_after(milliseconds / 1000):
            await bench.approved(str(sleeper))
    assert not sleeper.count()
    assert len(list(Path("/proc/self/fd").iterdir())) == descriptors


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
async def test_no_process_outlives_the_bot(bench, sandbox):
    sleeper = Sleeper()
    program = f"""
import asyncio, pathlib, sys
sys.path = {sys.path!r}
from tests.sandbox.conftest import Bench
bench = Bench(pathlib.Path({str(bench.cwd)!r}))
bench.config["sandbox"] = {sandbox!r}
asyncio.run(bench.free("{sleeper} & {sleeper}", approved=True))
"""
    bot = await asyncio.create_subprocess_exec(sys.executable, "-c", program)
    await until("both to start", lambda: sleeper.count() == 2)
    bot.kill()
    await bot.wait()
    await until("both to end", lambda: not sleeper.count(), 10)


async def held(limiter, job, started):
    async with limiter.hold(job):
        started.append(job)
        await anyio.sleep_forever()


async def test_busy_channels_are_bounded_and_never_hold_up_anothers_read(bench):
    limiter, started = slots.Slots(), []
    async with anyio.create_task_group() as tasks:
        for channel in range(8):
            bench.settings["id"] = f"C{channel}"
            for grant in (Grant(), Grant(writable=True)) * 30:
                tasks.start_soon(held, limiter, bench.job("", grant), started)
        await anyio.wait_all_tasks_blocked()
        assert (
            len(started) == slots.READS.in_all + slots.CHANGES.in_all + 8
        )  # four channels get only their first of each
        bench.settings["id"] = "CQUIET"
        async with limiter.hold(bench.job("")):
            tasks.cancel_scope.cancel()


def waiting(bench):
    return [cell for shelf in bench.sandbox.runtime.warm_pool._shelves.values() for cell in shelf.spares]


async def warmed(bench):
    job = bench.job("")
    bench.sandbox.warm(job.config, job.policy)
    await until("spares", lambda: waiting(bench) and all(cell.init for cell in waiting(bench)))
    return waiting(bench)


async def test_a_warm_sandbox_is_used_once_and_only_by_a_read(bench):
    first, *_ = await warmed(bench)
    assert (await bench.free("touch made")).exit_code == 0 and first.is_alive
    assert (await bench.read("ls; touch /tmp/left")).output == "made\n" and not first.is_alive
    assert (await bench.read("ls /tmp/left")).exit_code


async def test_a_warm_sandbox_is_never_stale(bench):
    bench.write({"key": "quince"})
    await warmed(bench)
    bench.settings["exclude"] = ["key", "later"]
    assert "quince" not in (await bench.read("cat key")).output
    for name in ("later", "key"):
        await warmed(bench)
        bench.write({"new": "quince"})
        (bench.cwd / "new").rename(bench.cwd / name)
        assert "Permission denied" in (await bench.read(f"cat {name}")).output
    await warmed(bench)
    bench.cwd.rename(bench.root / "old")
    bench.write({"fresh": ""})
    assert (await bench.read("ls")).output == "fresh\n"


async def test_warm_sandboxes_are_bounded_in_number(bench):
    for channel in range(warm_pool.MOST):
        bench.settings["id"] = f"C{channel}"
        await warmed(bench)
        await bench.read("true")
    assert len(waiting(bench)) == warm_pool.MOST


def test_a_few_long_lines_are_cut_before_any_line_is_left_out():
    lines = [f"pid-{n} {'-cp lib.jar ' * 300 * (n % 10 == 0)}main-{n}." for n in range(200)]
    buffer = HeadTailBuffer(10_000)
    buffer.add("\n".join(lines).encode())
    text = buffer.text(str)
    assert 9_900 < len(text) <= 10_000 and text.count(" […] ") == 20 and "long line is left out" in text
    assert all(f"pid-{n} " in text and f"main-{n}." in text for n in range(200))
