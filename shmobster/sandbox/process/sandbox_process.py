"""A single-use shell, started ahead of its command: it says that it is ready, then waits to be told what to run."""

import asyncio
import contextlib
import fcntl
import os
import re
import shlex
import signal
import socket
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

from shmobster.errors import SandboxError
from shmobster.linux import forbid_writes, memory_file, process_descriptor
from shmobster.sandbox.process.launcher import Launcher
from shmobster.sandbox.process.usage import family

KILLED = 137
GRACE_SECONDS = 5
_NOT_STARTED = 126
_PAUSE_FOR_WORK = 20  # after each piece of output, as a multiple of the time that it took to handle
_NOTICEABLE_SECONDS = 0.0005
_READY = b"\0"
# The shell's arguments are two descriptors: $1 talks to the bot, and $2 holds the script, a NUL, and the command.
_WAIT = r"""printf '\0' >&$1; read -ru $1 || exit; IFS= read -rd '' -u $2; eval "$REPLY" """
_RUN = r"""IFS= read -rd '' -u $2; eval "exec $2<&-"; set --; eval -- "$REPLY" """
SHELL = ("/bin/bash", "--norc", "-c", _WAIT, "bash")  # with --norc, since bash takes a socket for a remote login
_SHELL_NAME = re.compile(r"(?!(E?UID|PPID|BASH\w+|SHELLOPTS|REPLY|IFS)$)[A-Za-z_][A-Za-z0-9_]*")

Sink = Callable[[bytes], None]


@dataclass(frozen=True)
class LaunchSpec:
    """All that is fixed when a process starts. Two processes with equal specs are interchangeable."""

    bwrap: str | None  # None runs unconfined
    options: tuple[str, ...] = ()
    entry: tuple[str, ...] = SHELL
    syscalls: bytes = b""
    files: tuple[tuple[str, bytes], ...] = ()  # read-only files that exist only inside
    inodes: tuple[tuple[int, int], ...] = ()  # of what is mounted: a path may come to name something else
    before: tuple[str, ...] = ()  # a command that prepares for bubblewrap, and then starts it


def script(command: str, env: Mapping[str, str], directory: str, setup: str) -> bytes:
    """What the waiting shell is given. All before the command is one line, so bash's line numbers are the command's."""
    if any("\0" in text for text in (command, directory, *env, *env.values())):
        raise SandboxError("A command or a variable cannot hold a NUL character.")
    plain = [_quote(f"{name}={value}") for name, value in env.items() if _SHELL_NAME.fullmatch(name)]
    odd = [_quote(f"{name}={value}") for name, value in env.items() if not _SHELL_NAME.fullmatch(name)]
    run = f'exec /usr/bin/env -- {" ".join(odd)} /bin/bash --norc -c {_quote(_RUN)} bash "$@"' if odd else _RUN
    start = f'{setup}; eval "exec $1>&-"; cd -- {_quote(directory)} || exit; unset OLDPWD; export {" ".join(plain)}'
    return os.fsencode(f"{start}; {run}\0{command}")


def _quote(text: str) -> str:
    return shlex.quote(text).replace("\n", "'$'\\n''")


class SandboxProcess:
    """The shell, and all that its command starts."""

    def __init__(self, launch_spec: LaunchSpec, launcher: Launcher) -> None:
        self.launch_spec = launch_spec
        self.init = 0  # once ready, the process whose death ends all the others
        self.stopped: tuple[int, str] | None = None  # if the bot ended it: the exit code to report, and why
        self.cgroup: Path | None = None
        self.is_rationed = False  # the disk is nearly full
        self._ending: asyncio.Task[None] | None = None
        self._init_has_ended = False
        self._loop = asyncio.get_running_loop()
        self._news = asyncio.Event()
        self._watched: set[int] = set()
        self._greeting = self._complaint = b""
        self._exit_code: int | None = None
        self._sinks: tuple[Sink, Sink] = (self._complain, self._complain)
        self._process: Popen[bytes] | None = None
        self._is_killed = False
        self._ours, self._theirs = contextlib.ExitStack(), contextlib.ExitStack()
        try:
            self._start(launcher)
        except OSError:
            self._ours.close()
            self._theirs.close()
            raise

    def _start(self, launcher: Launcher) -> None:
        ours, theirs, plan = self._ours, self._theirs, self.launch_spec
        self._stdin, self._script = _memory(ours), _memory(ours)
        self._pipes, their_pipes = zip(_pipe(ours, theirs), _pipe(ours, theirs), strict=True)
        self._control, their_control = socket.socketpair()
        ours.enter_context(self._control)
        kept = [theirs.enter_context(their_control).fileno(), self._script]
        argv = [*plan.entry, *map(str, kept)]

        def passed(content: bytes) -> str:
            kept.append(_memory(theirs, content))
            return str(kept[-1])

        if plan.bwrap:
            kept.append(info := theirs.enter_context(their_control.dup()).fileno())
            options = [*plan.options, "--info-fd", str(info), "--seccomp", passed(plan.syscalls)]
            for target, content in plan.files:
                options += ["--ro-bind-data", passed(content), target]
            # In a file, since every process inside can read bubblewrap's command line.
            argv = [plan.bwrap, "--args", passed(os.fsencode("\0".join([*options, "--remount-ro", "/", ""]))), *argv]
        launcher.spawn([*plan.before, *argv], (self._stdin, *their_pipes), kept).add_done_callback(self._started)

    def _started(self, spawned: "asyncio.Future[Popen[bytes]]") -> None:
        self._theirs.close()
        try:
            self._process = spawned.result()
            self._on_exit(self._process.pid, self._reap)
        except OSError as error:
            self._complaint, self._exit_code = str(error.strerror).encode(), _NOT_STARTED
            self._news.set()
            return
        self._watch(self._control.fileno(), self._greet)
        self._watch(self._pipes[0], lambda data: self._sinks[0](data))
        self._watch(self._pipes[1], lambda data: self._sinks[1](data))
        if self._is_killed:
            self.kill()

    @property
    def is_alive(self) -> bool:
        return self._exit_code is None

    async def ready(self) -> None:
        """Wait until it can take a command. Raises SandboxError if it never will."""
        await self._until(lambda: bool(self.init) or self._is_over())
        if not self.init:
            cause = self._complaint.decode(errors="replace").strip() or f"exit code {self._exit_code}"
            raise SandboxError(f"The sandbox could not start: {cause}")

    def begin(self, script: bytes, stdin: bytes, stdout: Sink, stderr: Sink) -> None:
        """Start the command. Only when ready: before that, killing bubblewrap might leave the command running."""
        self._sinks = stdout, stderr
        if stdin:
            _fill(self._stdin, stdin)
            forbid_writes(self._stdin)
        _fill(self._script, script)
        with contextlib.suppress(ConnectionError):  # then it is dead, and its exit code says so
            self._control.send(b"\n")

    def stream(self) -> socket.socket:
        """A new socket for the caller to close, whose other end is the shell's descriptor `$1`."""
        return self._control.dup()

    async def finished(self) -> int:
        """Wait for the end, and for the last of the output. Returns the exit code."""
        await self._until(lambda: not self.is_alive)
        if self._ending:
            await asyncio.shield(self._ending)
        if self.launch_spec.bwrap:
            # All that it printed is in the pipes, which close only when the kernel has taken the mounts down.
            for pipe, sink in zip(self._pipes, self._sinks, strict=True):
                with contextlib.suppress(BlockingIOError):
                    sink(os.read(pipe, fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)))
        else:  # a process that left the session may hold the pipes for ever
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._until(self._is_over), 1)
        self._sinks = self._complain, self._complain
        assert self._exit_code is not None
        return self._exit_code

    def stop(self, note: str) -> None:
        """End it at once, for going past a limit."""
        self.stopped = self.stopped or (KILLED, note)
        self.kill()

    def terminate(self, code: int, note: str) -> None:
        """Send SIGTERM, so that programs remove their locks, and kill what is left after a few seconds."""
        if self._process and self.is_alive and not self._ending and not self._is_killed:
            self.stopped = code, note
            self._ending = asyncio.create_task(self._end_gently(self._process.pid))

    async def _end_gently(self, leader: int) -> None:
        confined, deadline = self.launch_spec.bwrap, time.monotonic() + GRACE_SECONDS
        with contextlib.suppress(ProcessLookupError):
            if confined:  # bubblewrap would kill the rest as soon as the shell has gone
                os.kill(leader, signal.SIGSTOP)
            for group in _groups(family(self.init)):
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(group, signal.SIGTERM)
            while time.monotonic() < deadline and not (confined and self._init_has_ended) and not self._is_killed:
                os.killpg(leader, 0)  # raises once the group is empty
                await asyncio.sleep(0.01)
            os.killpg(leader, signal.SIGKILL)

    def kill(self) -> None:
        """End it, and all that it started, with SIGKILL."""
        self._is_killed = True
        if self._process and self.is_alive:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)

    async def close(self, thorough: bool = False) -> None:
        """Kill it and free its descriptors. If `thorough`, wait until the kernel has ended all that is inside."""
        self.kill()
        await self._until(lambda: not self.is_alive)
        if thorough:
            await self._until(lambda: self._watched <= {*self._pipes, self._control.fileno()})
        for descriptor in tuple(self._watched):
            self._forget(descriptor)
        self._ours.close()

    def _is_over(self) -> bool:
        return not self.is_alive and self._watched.isdisjoint(self._pipes)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._news.clear()
            await self._news.wait()

    def _watch(self, descriptor: int, sink: Sink) -> None:
        def resume() -> None:
            if descriptor in self._watched:
                self._loop.add_reader(descriptor, readable)

        def readable() -> None:
            started = time.thread_time()
            try:
                data = os.read(descriptor, 1 << 16)
            except BlockingIOError:
                return
            except ConnectionError:
                data = b""
            sink(data) if data else self._forget(descriptor)
            # A flood of output that is slow to handle must wait in its pipe, and leave the event loop to others.
            if data and (cost := time.thread_time() - started) > _NOTICEABLE_SECONDS:
                self._loop.remove_reader(descriptor)
                self._loop.call_later(_PAUSE_FOR_WORK * cost, resume)

        self._watched.add(descriptor)
        self._loop.add_reader(descriptor, readable)

    def _on_exit(self, pid: int, then: Callable[[], None]) -> None:
        def exited() -> None:
            then()
            self._forget(descriptor)

        descriptor = process_descriptor(pid)
        self._ours.callback(os.close, descriptor)
        self._watched.add(descriptor)
        self._loop.add_reader(descriptor, exited)

    def _forget(self, descriptor: int) -> None:
        self._loop.remove_reader(descriptor)
        self._watched.discard(descriptor)
        self._news.set()

    def _greet(self, data: bytes) -> None:
        self._greeting += data
        if data.endswith(_READY):
            self._forget(self._control.fileno())
            inner = re.search(rb'"child-pid": (\d+)', self._greeting)
            assert self._process
            self.init = int(inner[1]) if inner else self._process.pid
            with contextlib.suppress(ProcessLookupError):
                self._on_exit(self.init, self._note_end_of_init)

    def _note_end_of_init(self) -> None:
        self._init_has_ended = True

    def _complain(self, data: bytes) -> None:
        self._complaint = (self._complaint + data)[-2000:]

    def _reap(self) -> None:
        if not self._ending:
            self.kill()  # what an unconfined command left in its group
        assert self._process
        code = self._process.wait()
        self._exit_code = code if code >= 0 else 128 - code


def _groups(pids: list[int]) -> list[int]:
    """Their process groups, each once: to some programs a second SIGTERM means to stop without tidying up."""
    groups = []
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            groups.append(os.getpgid(pid))
    return list(dict.fromkeys(groups))


def _memory(owner: contextlib.ExitStack, content: bytes = b"") -> int:
    descriptor = memory_file("job")
    owner.callback(os.close, descriptor)
    _fill(descriptor, content)
    return descriptor


def _fill(descriptor: int, content: bytes) -> None:
    """Leaves the file's position, which the reader shares, at the start."""
    written = 0
    while written < len(content):
        written += os.pwrite(descriptor, memoryview(content)[written:], written)


def _pipe(reader: contextlib.ExitStack, writer: contextlib.ExitStack) -> tuple[int, int]:
    ends = os.pipe()
    os.set_blocking(ends[0], False)
    reader.callback(os.close, ends[0])
    writer.callback(os.close, ends[1])
    return ends
