"""A program of its own: it opens sockets in a sandbox's network namespace and hands them out to the bot.

Only a process with a single thread may join a namespace. This one runs before the command does, and then ends, so
nothing of the bot's is left inside. Arguments: the sandbox's process, then ADDRESS:PORT for each listener, and
ADDRESS/BITS for each address or range that must lead to them.
Its standard output is a unix socket.
"""

import ctypes
import fcntl
import os
import socket
import struct
import sys

_GET_OWNER = 0xB701  # NS_GET_USERNS
_ATTACH_FILTER = 26  # SO_ATTACH_FILTER
_FREE_BIND = 15  # IP_FREEBIND
_NEW_ROUTE, _CREATE = 24, 0x401  # RTM_NEWROUTE; NLM_F_REQUEST and NLM_F_CREATE
_LOCAL_ROUTE = (255, 4, 254, 2)  # RT_TABLE_LOCAL, RTPROT_STATIC, RT_SCOPE_HOST, RTN_LOCAL
_DESTINATION, _INTERFACE = 1, 4  # RTA_DST, RTA_OIF
# Classic BPF: keep the headers of a packet whose TCP flags are SYN+ACK or RST+ACK, the two answers to a connect.
_ANSWERS = ((0x30, 0, 0, 33), (0x15, 1, 0, 0x12), (0x15, 0, 1, 0x14), (0x06, 0, 0, 40), (0x06, 0, 0, 0))


def _join(pid: str) -> None:
    network = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
    libc = ctypes.CDLL(None, use_errno=True)
    for namespace in (fcntl.ioctl(network, _GET_OWNER), network):
        if libc.setns(namespace, 0):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _make_local(address: str, bits: int) -> None:
    """As `ip route add local ADDRESS/BITS dev lo` does."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    packed = socket.inet_pton(family, address)
    route = struct.pack("BBxxBBBB4x", family, bits, *_LOCAL_ROUTE)
    route += struct.pack("HH", 4 + len(packed), _DESTINATION) + packed
    route += struct.pack("HHI", 8, _INTERFACE, socket.if_nametoindex("lo"))
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(struct.pack("IHH8x", 16 + len(route), _NEW_ROUTE, _CREATE) + route)


def _listen(address: str, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    if listener.family == socket.AF_INET6:
        listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
    listener.setsockopt(socket.IPPROTO_IP, _FREE_BIND, 1)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)  # one for every address may share its port
    listener.bind((address, port))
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


def main(pid: str, *places: str) -> None:
    def hand_over(name: str, opened: socket.socket) -> None:
        socket.send_fds(bot, [name.encode()], [opened.fileno()])

    bot = socket.socket(fileno=1)
    _join(pid)
    hand_over("connections", _watch_connections())
    hand_over("lookups", _hear_lookups())
    for place in places:
        try:
            if "/" in place:
                address, _, bits = place.partition("/")
                _make_local(address, int(bits))
            else:
                address, _, port = place.rpartition(":")
                hand_over(place, _listen(address, int(port)))
        except OSError as error:  # such as IPv6 on a kernel without it
            print(place, error, file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
