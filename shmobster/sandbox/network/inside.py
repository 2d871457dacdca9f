"""A program of its own: it opens sockets in a sandbox's network namespace and hands them out to the bot.

Only a process with a single thread may join a namespace. This one runs before the command does, and then ends, so
nothing of the bot's is left inside. Arguments: the sandbox's process, then ADDRESS:PORT for each listener.
Its standard output is a unix socket.
"""

import ctypes
import fcntl
import os
import socket
import struct
import sys

_GET_OWNER = 0xB701  # NS_GET_USERNS
_SET_ADDRESS = 0x8916  # SIOCSIFADDR
_SET_NETMASK = 0x891C  # SIOCSIFNETMASK
_ATTACH_FILTER = 26  # SO_ATTACH_FILTER
_FREE_BIND = 15  # IP_FREEBIND
# Classic BPF: keep the headers of a packet whose TCP flags are SYN+ACK or RST+ACK, the two answers to a connect.
_ANSWERS = ((0x30, 0, 0, 33), (0x15, 1, 0, 0x12), (0x15, 0, 1, 0x14), (0x06, 0, 0, 40), (0x06, 0, 0, 0))


def _join(pid: str) -> None:
    network = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
    libc = ctypes.CDLL(None, use_errno=True)
    for namespace in (fcntl.ioctl(network, _GET_OWNER), network):
        if libc.setns(namespace, 0):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _listen(address: str, port: int, number: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    try:
        listener.bind((address, port))
    except OSError:  # the sandbox does not have that address yet
        packed = socket.inet_pton(listener.family, address)
        if listener.family == socket.AF_INET6:
            fcntl.ioctl(listener, _SET_ADDRESS, struct.pack("16sIi", packed, 128, socket.if_nametoindex("lo")))
        else:
            for request, value in ((_SET_ADDRESS, packed), (_SET_NETMASK, b"\xff" * 4)):
                fcntl.ioctl(listener, request, struct.pack("16sH2x4s16x", b"lo:%d" % number, socket.AF_INET, value))
        listener.setsockopt(socket.IPPROTO_IP, _FREE_BIND, 1)  # an IPv6 address takes a moment to be usable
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
    for number, place in enumerate(places):
        address, _, port = place.rpartition(":")
        try:
            hand_over(place, _listen(address, int(port), number))
        except OSError as error:  # such as IPv6 on a kernel without it
            print(place, error, file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
