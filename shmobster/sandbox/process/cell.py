"""A single-use shell, started ahead of its command: it says that it is ready, then waits to be told what to run."""

import asyncio
import contextlib
import fcntl
import os
import re
import shlex
import signal
import socket
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from shmobster.errors import SandboxError
from shmobster.sandbox.process.launcher import Launcher

# A cell's descriptors: 0 to 2 as usual, 3 to talk to the bot, 4 its script, and for bubblewrap those from 5 on.
_INFO, _OPTIONS, _FILTER, _FIRST_FILE = 5, 6, 7, 8
_READY = b"\0"
_WAIT = "printf '\\0' >&3; read -ru 3 || exit; IFS= read -rd '' -u 4; eval \"$REPLY\""
_RUN = "IFS= read -rd '' -u 4; exec 4<&-; eval -- \"$REPLY\""
SHELL = ("/bin/bash", "--norc", "-c", _WAIT, "bash")  # with --norc, since bash takes a socket for a remote login
_SHELL_NAME = re.compile(r"(?!(E?UID|PPID|BASH\w+|SHELLOPTS|REPLY|IFS)$)[A-Za-z_][A-Za-z0-9_]*")
_NO_WRITES = fcntl.F_SEAL_WRITE | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SHRINK

Sink = Callable[[bytes], None]


@dataclass(frozen=True)
class Blueprint:
    """All that is fixed when a cell starts. Two cells with equal blueprints are interchangeable."""

    bwrap: str | None  # None runs unconfined
    options: tuple[str, ...] = ()
    entry: tuple[str, ...] = SHELL
    syscalls: bytes = b""
    files: tuple[tuple[str, bytes], ...] = ()  # read-only files that exist only inside
    inodes: tuple[tuple[int, int], ...] = ()  # of what is mounted: a path may come to name something else


def script(command: str, env: Mapping[str, str], directory: str, setup: str) -> bytes:
    """All before the command is one line, so that the line numbers in bash's messages are the command's own."""
    if any("\0" in text for text in (command, directory, *env, *env.values())):
        raise SandboxError("A command or a variable cannot hold a NUL character.")
    plain = [_quote(f"{name}={value}") for name, value in env.items() if _SHELL_NAME.fullmatch(name)]
    odd = [_quote(f"{name}={value}") for name, value in env.items() if not _SHELL_NAME.fullmatch(name)]
    run = f"exec /usr/bin/env -- {' '.join(odd)} /bin/bash --norc -c {_quote(_RUN)} bash" if odd else _RUN
    start = f"{setup}; exec 3>&-; cd -- {_quote(directory)} || exit; unset OLDPWD; export {' '.join(plain)}"
    return os.fsencode(f"{start}; {run}\0{command}")


def _quote(text: str) -> str:
    return shlex.quote(text).replace("\n", "'$'\\n''")


class Cell:
    def __init__(self, blueprint: Blueprint, launcher: Launcher) -> None:
        self.blueprint = blueprint
        self.init = 0  # once ready, the process whose death ends all the others
        self._loop = asyncio.get_running_loop()
        self._news = asyncio.Event()
        self._watched: set[int] = set()
        self._greeting = self._complaint = b""
        self._exit_code: int | None = None
        self._sinks: tuple[Sink, Sink] = (self._complain, self._complain)
        self._ours = contextlib.ExitStack()
        try:
            self._start(launcher)
        except OSError as error:
            self._ours.close()
            raise SandboxError(f"The sandbox could not start: {error.strerror}.") from error

    def _start(self, launcher: Launcher) -> None:
        plan = self.blueprint
        with contextlib.ExitStack() as theirs:
            self._stdin, self._script = _memory(self._ours), _memory(self._ours)
            (out, their_out), (err, their_err) = _pipe(self._ours, theirs), _pipe(self._ours, theirs)
            self._control, their_control = socket.socketpair()
            self._ours.enter_context(self._control)
            control = theirs.enter_context(their_control).fileno()
            argv, descriptors = list(plan.entry), [self._stdin, their_out, their_err, control, self._script]
            if plan.bwrap:
                options = [*plan.options, "--info-fd", str(_INFO), "--seccomp", str(_FILTER)]
                for number, (target, _) in enumerate(plan.files, _FIRST_FILE):
                    options += ["--ro-bind-data", str(number), target]
                # Passed as a file, since every process inside can read bubblewrap's command line.
                packed = os.fsencode("\0".join([*options, "--remount-ro", "/", ""]))
                contents = (packed, plan.syscalls, *(content for _, content in plan.files))
                descriptors += [control, *(_memory(theirs, content) for content in contents)]
                argv = [plan.bwrap, "--args", str(_OPTIONS), *argv]
            self._pid = launcher.spawn(argv, descriptors)
        self._watch(self._control.fileno(), self._greet)
        self._watch(out, lambda data: self._sinks[0](data))
        self._watch(err, lambda data: self._sinks[1](data))
        self._pipes = {out, err}
        self._on_exit(self._pid, self._reap)

    @property
    def is_alive(self) -> bool:
        return self._exit_code is None

    async def ready(self) -> None:
        await self._until(lambda: bool(self.init) or self._is_over())
        if not self.init:
            cause = self._complaint.decode(errors="replace").strip() or f"exit code {self._exit_code}"
            raise SandboxError(f"The sandbox could not start: {cause}")

    def begin(self, script: bytes, stdin: bytes, stdout: Sink, stderr: Sink) -> None:
        """Only when ready: before that, killing bubblewrap might leave the command running."""
        self._sinks = stdout, stderr
        if stdin:
            _fill(self._stdin, stdin)
            fcntl.fcntl(self._stdin, fcntl.F_ADD_SEALS, _NO_WRITES)
        _fill(self._script, script)
        with contextlib.suppress(ConnectionError):  # then it is dead, and its exit code says so
            self._control.send(b"\n")

    async def finished(self) -> int:
        await self._until(lambda: not self.is_alive)
        if self.blueprint.bwrap:
            await self._until(self._is_over)
        else:  # a process that left the session may hold the pipes for ever
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._until(self._is_over), 1)
        assert self._exit_code is not None
        return self._exit_code

    def kill(self) -> None:
        if self.is_alive:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._pid, signal.SIGKILL)

    async def close(self, thorough: bool = False) -> None:
        """If `thorough`, this also waits until the kernel has ended the last process inside."""
        self.kill()
        await self._until(lambda: not self.is_alive)
        if thorough:
            await self._until(lambda: not self._watched - self._pipes - {self._control.fileno()})
        for descriptor in tuple(self._watched):
            self._forget(descriptor)
        self._ours.close()

    def _is_over(self) -> bool:
        return not self.is_alive and not self._pipes & self._watched

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._news.clear()
            await self._news.wait()

    def _watch(self, descriptor: int, sink: Sink) -> None:
        def readable() -> None:
            try:
                data = os.read(descriptor, 1 << 16)
            except BlockingIOError:
                return
            except ConnectionError:
                data = b""
            sink(data) if data else self._forget(descriptor)

        self._watched.add(descriptor)
        self._loop.add_reader(descriptor, readable)

    def _on_exit(self, pid: int, then: Callable[[], None]) -> None:
        def exited() -> None:
            then()
            self._forget(descriptor)

        descriptor = os.pidfd_open(pid)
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
            self.init = int(inner[1]) if inner else self._pid
            with contextlib.suppress(ProcessLookupError):
                self._on_exit(self.init, lambda: None)

    def _complain(self, data: bytes) -> None:
        self._complaint = (self._complaint + data)[-2000:]

    def _reap(self) -> None:
        self.kill()  # what an unconfined command left in its group
        code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        self._exit_code = code if code >= 0 else 128 - code


def _memory(owner: contextlib.ExitStack, content: bytes = b"") -> int:
    descriptor = os.memfd_create("job", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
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
    reader.callback(os.close, ends[0])
    writer.callback(os.close, ends[1])
    return ends
