"""A program of its own. For each envoy it forks a process, which joins a sandbox's namespaces and opens things there.

Only a process with a single thread may join a namespace, and a fork is ten times quicker than a new Python. No command
can see these processes. Standard input is a unix socket, which brings a sandbox's first process and a line to the bot.
Each process ends when its socket closes.
"""

import ctypes
import fcntl
import os
import signal
import socket
import struct

_LONGEST_MESSAGE = 1 << 20
_GET_OWNER = 0xB701  # NS_GET_USERNS
_ATTACH_FILTER = 26  # SO_ATTACH_FILTER
_FREE_BIND = 15  # IP_FREEBIND
_NEW_ROUTE, _CREATE = 24, 0x401  # RTM_NEWROUTE; NLM_F_REQUEST and NLM_F_CREATE
_LOCAL_ROUTE = (255, 4, 254, 2)  # RT_TABLE_LOCAL, RTPROT_STATIC, RT_SCOPE_HOST, RTN_LOCAL
_DESTINATION, _INTERFACE = 1, 4  # RTA_DST, RTA_OIF
# Classic BPF: keep the headers of a packet whose TCP flags are SYN+ACK or RST+ACK, the two answers to a connect.
_ANSWERS = ((0x30, 0, 0, 33), (0x15, 1, 0, 0x12), (0x15, 0, 1, 0x14), (0x06, 0, 0, 40), (0x06, 0, 0, 0))
_libc = ctypes.CDLL(None, use_errno=True)


def _join(pid: str) -> None:
    spaces = [os.open(f"/proc/{pid}/ns/{name}", os.O_RDONLY) for name in ("net", "ipc")]
    for namespace in (fcntl.ioctl(spaces[0], _GET_OWNER), *spaces):
        if _libc.setns(namespace, 0):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _make_local(network: str) -> None:
    """As `ip route add local ADDRESS/BITS dev lo` does."""
    address, _, bits = network.partition("/")
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    packed = socket.inet_pton(family, address)
    route = struct.pack("BBxxBBBB4x", family, int(bits), *_LOCAL_ROUTE)
    route += struct.pack("HH", 4 + len(packed), _DESTINATION) + packed
    route += struct.pack("HHI", 8, _INTERFACE, socket.if_nametoindex("lo"))
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(struct.pack("IHH8x", 16 + len(route), _NEW_ROUTE, _CREATE) + route)


def _listen(place: str) -> socket.socket:
    address, _, port = place.rpartition(":")
    listener = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    if listener.family == socket.AF_INET6:
        listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
    listener.setsockopt(socket.IPPROTO_IP, _FREE_BIND, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)  # one for every address may share its port
    listener.bind((address, int(port)))
    listener.listen(128)
    return listener


def _watch_connections() -> socket.socket:
    watcher = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_TCP)
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in _ANSWERS))
    watcher.setsockopt(socket.SOL_SOCKET, _ATTACH_FILTER, struct.pack("HP", len(_ANSWERS), ctypes.addressof(program)))
    return watcher


def _hear_lookups() -> socket.socket:
    server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    server.bind(("127.0.0.1", 53))
    return server


def _carry_out(request: str) -> list[int]:
    match request.split():
        case ["table", name]:
            return [os.open(f"/proc/sysvipc/{name}", os.O_RDONLY)]
        case ["tcp", family]:
            return [socket.socket(int(family)).detach()]
        case ["listener", place]:
            return [_listen(place).detach()]
        case ["connections"]:
            return [_watch_connections().detach()]
        case ["lookups"]:
            return [_hear_lookups().detach()]
        case ["route", network]:
            _make_local(network)
            return []
    raise OSError(f"{request!r} is no request")


def _serve(pid: str, bot: socket.socket) -> None:
    """Each line of a message is a request. Its answer is `+` with what was opened, or the reason why not."""
    try:
        _join(pid)
        obstacle = None
    except OSError as error:
        obstacle = error
    while message := bot.recv(_LONGEST_MESSAGE):
        for request in message.decode().splitlines():
            try:
                if obstacle:
                    raise obstacle
                answer, opened = "+", _carry_out(request)
            except OSError as error:  # such as IPv6 on a kernel without it
                answer, opened = str(error), []
            socket.send_fds(bot, [answer.encode()], opened)
            for descriptor in opened:
                os.close(descriptor)


def main() -> None:
    """Fork for each line that the bot sends."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so the kernel reaps them
    control = socket.socket(fileno=0)
    while True:
        pid, lines, _, _ = socket.recv_fds(control, 16, 1)
        if not lines:
            return
        with socket.socket(fileno=lines[0]) as bot:
            if not os.fork():
                try:
                    control.close()
                    _serve(pid.decode(), bot)
                finally:
                    os._exit(0)


if __name__ == "__main__":
    main()
