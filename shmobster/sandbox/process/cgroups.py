"""Gives each command a control group of its own, where the bot has been delegated one. See cgroups(7).

GROUP/bot                    the bot, since a group that hands limits down may hold no process
GROUP/commands/CHANNEL/PID   one command; the level for channels shares the CPU between them evenly
"""

import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path

import anyio
import anyio.to_thread

from shmobster.sandbox.process.usage import family, thread_limit
from shmobster.settings.home import file_name
from shmobster.settings.policy import Policy

_WANTED = ("memory", "pids", "cpu")
_COMMANDS_WEIGHT = 25  # all of them together, against the bot's 100
_MEASURED = "the bot's own measuring"
_NOT_DELEGATED = f"{_MEASURED}, with no cgroup (systemd's Delegate=yes gives one)"
_WORD = "limits-in-force"


def own_group() -> Path | None:
    """The folder of this process's version 2 group."""
    with contextlib.suppress(OSError, StopIteration):
        name = next(line[3:] for line in Path("/proc/self/cgroup").read_text().splitlines() if line.startswith("0::"))
        mounts = map(str.split, Path("/proc/self/mounts").read_text().splitlines())
        return Path(next(mount[1] for mount in mounts if mount[2] == "cgroup2") + name)
    return None


def adopt(state: Path) -> None:
    """Move the bot down a level, if its group is its own to manage, and leave word of that for `in_force`."""
    means = _take_over(own_group())
    with contextlib.suppress(OSError):
        state.mkdir(mode=0o700, exist_ok=True)
        (state / _WORD).write_text(means)


def in_force(state: Path) -> str:
    """What enforces the limits. Another process cannot tell from its own group, which is not the service's."""
    if means := " ".join(_words(state / _WORD)):
        return f"{means}, when `serve` last started"
    return f"{_MEASURED}, until `serve` finds that it has a delegated cgroup"


def _take_over(group: Path | None) -> str:
    try:
        # The machine's top group has no type.
        if not group or not (group / "cgroup.type").exists() or _words(group / "cgroup.procs") != [str(os.getpid())]:
            return _NOT_DELEGATED
        for name in ("bot", "commands"):
            (group / name).mkdir(exist_ok=True)
        (group / "bot/cgroup.procs").write_text("0")
        for leftover in (*group.glob("commands/*/*/"), *group.glob("commands/*/")):
            _remove(leftover)
        _hand_down(group)
        controllers = _hand_down(group / "commands")
        _set(group / "commands", {"cpu.weight": _COMMANDS_WEIGHT})
    except OSError:
        return _NOT_DELEGATED
    return f"a delegated cgroup ({', '.join(controllers) or 'with no controller'}) and {_MEASURED}"


class Cgroups:
    """Does nothing unless `adopt` has succeeded."""

    def __init__(self) -> None:
        group = own_group()
        adopted = group and group.name == "bot" and group.with_name("commands").is_dir()
        self._commands = group.with_name("commands") if group and adopted else None

    @contextlib.asynccontextmanager
    async def holding(self, init: int, policy: Policy) -> AsyncIterator[Path | None]:
        """Put a sandbox that has not begun its command into a new group, which is removed afterwards."""
        if not self._commands:
            yield None
            return
        group = self._commands / file_name(policy.id) / str(init)
        try:
            await anyio.to_thread.run_sync(_place, group, init, policy)  # a move can take the kernel many milliseconds
            yield group
        finally:
            with anyio.CancelScope(shield=True), anyio.move_on_after(5):
                while not _remove(group):
                    await anyio.sleep(0.005)


def ran_out_of_memory(group: Path) -> bool:
    """Whether the kernel ended a process of the group for its memory."""
    events = _words(group / "memory.events")
    return dict(zip(events[::2], events[1::2], strict=True)).get("oom_kill", "0") != "0"


def _place(group: Path, init: int, policy: Policy) -> None:
    group.parent.mkdir(exist_ok=True)
    _hand_down(group.parent)
    group.mkdir(exist_ok=True)
    memory = {"memory.max": policy.memory_mb << 20, "memory.swap.max": 0, "memory.oom.group": 1}
    _set(group, memory | {"pids.max": 2 * thread_limit(policy)})
    for pid in family(init):
        (group / "cgroup.procs").write_text(str(pid))


def _hand_down(group: Path) -> list[str]:
    controllers = [name for name in _WANTED if name in _words(group / "cgroup.controllers")]
    if controllers:
        (group / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in controllers))
    return controllers


def _set(group: Path, limits: dict[str, int]) -> None:
    for name, value in limits.items():
        if (group / name).exists():  # else this kernel, or the delegation, lacks the controller
            (group / name).write_text(str(value))


def _remove(group: Path) -> bool:
    """End what is left in the group. It can go only once that has ended."""
    with contextlib.suppress(OSError):
        _set(group, {"cgroup.kill": 1})
        group.rmdir()
    return not group.exists()


def _words(path: Path) -> list[str]:
    return path.read_text().split() if path.exists() else []
