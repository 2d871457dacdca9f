"""What a command may take of the machine, and how it is ended."""

import asyncio
import os
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

import anyio
import pytest

from shmobster.sandbox.job import Watch
from shmobster.sandbox.process import cgroups, sandbox_process
from shmobster.sandbox.process.output import HeadTailBuffer
from shmobster.store.scratch import clear_leftovers, scratch_folder
from tests.doors.test_opening import attach
from tests.store.test_records import cli
from tests.support.servers import until
from tests.support.team import BLUE, MEMBER, OWNER, RED, Team

TIDY = "bash -c 'trap \"sleep 0.2; rm lock; echo tidied; exit\" TERM; touch lock; sleep 60 & wait'; touch next"


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
async def test_a_timeout_lets_a_program_tidy_up_and_runs_nothing_after_it(bench, sandbox):
    bench.settings["timeout"], bench.config["sandbox"] = 1.5, sandbox
    result = await bench.free(TIDY, approved=True)
    assert result.exit_code == 124 and "tidied" in result.output and not any(bench.cwd.iterdir())


async def test_a_cancel_does_too_and_keeps_the_output_and_sigterm_cannot_be_sat_out(bench, monkeypatch):
    monkeypatch.setattr(sandbox_process, "GRACE_SECONDS", 1.5)
    watch = Watch()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(lambda: bench.free(f"(trap '' TERM; sleep 600) & setsid -w {TIDY}", watch=watch))
        await until("the lock", (bench.cwd / "lock").exists)
        tasks.cancel_scope.cancel()
    assert "tidied" in watch.output and not any(bench.cwd.iterdir())


async def test_commands_yield_to_the_bot_and_die_first(bench):
    niceness, score = (await bench.read("nice; cat /proc/self/oom_score_adj")).output.split()
    assert (int(niceness), score) == (min(os.nice(0) + 10, 19), "1000")


@pytest.mark.parametrize(
    "hoard",
    [
        "f = ctypes.CDLL(None).memfd_create(b'x', 0); [os.write(f, bytes(1 << 20)) for _ in range(100)]",
        "c = ctypes.CDLL(None); c.shmat.restype = ctypes.c_void_p\nfor _ in range(10): "
        "p = ctypes.c_void_p(c.shmat(c.shmget(0, 10 << 20, 0o600), 0, 0)); ctypes.memset(p, 1, 10 << 20); c.shmdt(p)",
        "[open(f'/tmp/{n}', 'w').close() for n in range(70_000)]",
    ],
    ids=["memfd", "System V", "empty files"],
)
async def test_memory_that_no_process_maps_is_counted(bench, hoard):
    bench.settings |= {"memory_mb": 64, "timeout": 30}
    bench.write({"hoard.py": f"import ctypes, os, time\n{hoard}\ntime.sleep(60)"})
    assert "`memory_mb`" in (await bench.read("python3 hoard.py")).notes[0]


async def test_a_drafts_tmp_is_on_disk_and_is_not_counted_as_memory(team):
    team.policies[RED] |= {"mode": "draft", "memory_mb": 64}
    await team.start()
    assert "Exit code 0" in team.slack.said(await team.say("$ head -c 70M /dev/zero > /tmp/big; touch a; sleep 0.3"))


def kept(data, limit=2000, piece=4096):
    ends = HeadTailBuffer(limit)
    for start in range(0, len(data), piece):
        ends.add(data[start : start + piece])
    return ends.text(str)


@pytest.mark.parametrize("rewind", [b"\r", b"\x1b[2K\x1b[1G", b"\b" * 20])
@pytest.mark.parametrize("error", [b"\nno such apricot\n", b"\r\nno such apricot\r\n", b"\rERROR: apricot"])
def test_progress_frames_do_not_push_the_error_out(rewind, error):
    frames = b"".join(b"%bfetching %d of 40000" % (rewind, n) for n in range(40_001))
    text = kept(frames + error + frames + b"\n")
    assert "apricot" in text and "40000 of 40000" in text and "progress frames left out" in text and len(text) < 400


def test_lines_that_end_in_returns_are_not_taken_for_frames():
    old_mac, windows = (b"".join(b"row %d%b" % (n, end) for n in range(200)) for end in (b"\r", b"\r\n"))
    assert kept(old_mac) == old_mac.decode()
    assert kept(windows * 9).startswith(windows[:900].decode())


async def test_only_abandoned_scratch_folders_are_cleared(tmp_path):
    (left := tmp_path / "sandbox/shmobster-preview-crashed/work").mkdir(parents=True)
    left.chmod(0)
    (tmp_path / "channels/C1").mkdir(parents=True)
    async with scratch_folder("agent", tmp_path / "channels/C1") as used:
        (used / "file").touch()
        clear_leftovers(tmp_path)
        assert (used / "file").exists() and not left.parent.exists()


@pytest.fixture
async def cramped(tmp_path):
    """A team on a volume of 256 MB."""
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256m", "test", tmp_path], capture_output=True).returncode:
        pytest.skip("making a small volume needs root")
    try:
        async with Team.open(tmp_path) as team:
            team.policies[RED]["mode"] = team.policies[BLUE]["mode"] = "free"
            yield team
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


async def test_a_channel_that_fills_the_disk_is_stopped_alone_and_can_clean_up(cramped):
    team = cramped
    await team.spawn()
    slow = "$ touch began; until [ -e go ]; do echo x >> log; sleep 0.05; done; echo built-$((40+2))"
    beside = (await team.slack.mention(BLUE, MEMBER, slow))["ts"]
    await until("it to begin", (team.blue / "began").exists)
    for command in ("fallocate -l 230M big || cat /dev/zero > big", "cat /dev/zero > more"):
        thread = (await team.slack.mention(RED, MEMBER, f"$ {command}"))["ts"]
        await until("the writer to stop", lambda: "disk is nearly full" in team.slack.said(thread))  # noqa: B023
    (team.blue / "go").touch()
    await until("the other channel", lambda: "built-42" in team.slack.said(beside))
    assert (team.red / "more").stat().st_size <= 1 << 20
    assert "Exit code 0" in team.slack.said(await team.say("$ head -c 2M /dev/zero > fits", channel=BLUE))
    await until("the operator", lambda: any(w.channel == OWNER and "MB free" in w.text for w in team.slack.writes))

    assert "Exit code 0" in team.slack.said(await team.say("$ rm big"))
    await until("the reserve", (team.home / "state/reserve").exists)
    await team.kill()
    (left := team.home / "state/sandbox/shmobster-preview-crashed/upper").mkdir(parents=True)
    subprocess.run(f"cat /dev/zero > {team.red}/rest", shell=True, capture_output=True)
    await team.spawn()
    assert not left.exists()
    assert "Exit code 0" in team.slack.said(await team.say("$ rm rest"))
    assert "Exit code 0" in team.slack.said(await team.say("$ head -c 20M /dev/zero > again"))


async def test_a_command_is_not_stopped_for_space_that_something_else_took(cramped):
    team = cramped
    await team.start()
    slow = "$ touch began; until [ -e go ]; do sleep 0.05; done; sleep 0.5; echo built-$((40+2))"
    thread = (await team.slack.mention(BLUE, MEMBER, slow))["ts"]
    await until("it to begin", (team.blue / "began").exists)
    subprocess.run(
        ["fallocate", "-l", str(shutil.disk_usage(team.root).free - (40 << 20)), team.red / "big"], check=True
    )
    (team.blue / "go").touch()
    await team.settled()
    assert "built-42" in team.slack.said(thread)


async def test_attachments_cannot_fill_the_disk(cramped):
    team = cramped
    await team.start()
    with (team.blue / "data").open("wb") as data:
        os.posix_fallocate(data.fileno(), 0, shutil.disk_usage(team.root).free - (70 << 20))
    _, thread = await team.ask(files=[attach(team, "dump.bin", bytes(20 << 20)), attach(team, "short.txt", b"quince")])
    assert [path.name for path in team.home.glob("state/attachments/*/*/*")] == ["short.txt"]
    assert "could not read dump.bin: the disk is too full" in team.slack.shown(thread)


async def test_on_a_full_disk_subcommands_leave_no_broken_file_and_do_not_advise_a_restore(cramped):
    team = cramped
    team.save()
    await cli(team, "init", "--quiet")
    await team.start()
    await team.kill()
    before = {path: path.read_bytes() for path in team.home.glob("c*/*.*")}
    with (team.blue / "data").open("wb") as data:
        os.posix_fallocate(data.fileno(), 0, shutil.disk_usage(team.root).free)
    code, said = await cli(team, "init", "--channel", "C012ABCDEF", "--cwd", team.red)
    assert code == 1 and f"{team.home}: No space left" in said
    assert {path: path.read_bytes() for path in team.home.glob("c*/*.*")} == before
    _, said = await cli(team, "ledger")
    assert "its disk has room" in said and "restore" not in said


async def test_a_preview_cannot_fill_the_disk(cramped):
    team = cramped
    team.policies[RED]["mode"] = "gated"
    await team.start()
    thread = await team.say("$ cat /dev/zero > big")
    await team.click(team.cards(thread)[0], "preview")
    assert "disk is nearly full" in team.slack.said(thread) or "no preview" in team.slack.said(thread)
    assert shutil.disk_usage(team.root).free > 200 << 20


async def test_in_a_delegated_cgroup_each_command_has_a_group_of_its_own(bench):
    parent = cgroups.own_group()
    if not parent or not os.access(parent, os.W_OK):
        pytest.skip("this account can make no cgroup")
    (group := parent / f"shmobster-test-{secrets.token_hex(4)}").mkdir()
    program = f"""
import asyncio, pathlib, sys
sys.path = {sys.path!r}
pathlib.Path("{group}/cgroup.procs").write_text("0")
from shmobster.sandbox.process import cgroups
from tests.sandbox.conftest import Bench
cgroups.adopt(pathlib.Path("{bench.home.state}"))
asyncio.run(Bench(pathlib.Path("{bench.cwd}")).free("touch began; until [ -e go ]; do sleep 0.05; done"))
"""
    bot = await asyncio.create_subprocess_exec(sys.executable, "-c", program)
    try:
        await until("it to begin", (bench.cwd / "project/began").exists)
        (own,) = group.glob("commands/C1/*/cgroup.procs")
        assert len(own.read_text().split()) >= 2 and str(bot.pid) in (group / "bot/cgroup.procs").read_text().split()
        (bench.cwd / "project/go").touch()
        assert await bot.wait() == 0 and not own.exists()
        assert cgroups.in_force(bench.home.state).startswith("a delegated cgroup")
    finally:
        if bot.returncode is None:
            bot.kill()
        await until("the group to empty", lambda: "populated 0" in (group / "cgroup.events").read_text())
        for folder, _, _ in os.walk(group, topdown=False):
            Path(folder).rmdir()
