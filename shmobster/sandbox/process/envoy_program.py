"""A program of its own: it joins a sandbox's namespaces, and opens there what the bot asks for.

Only a process with a single thread may join a namespace. No command can see this one. Its argument is the sandbox's
first process, and its standard input is a unix socket, whose closing ends it.
"""

import ctypes
import fcntl
import os
import socket
import sys

_GET_OWNER = 0xB701  # NS_GET_USERNS


def _join(pid: str) -> None:
    spaces = [os.open(f"/proc/{pid}/ns/{name}", os.O_RDONLY) for name in ("net", "ipc")]
    libc = ctypes.CDLL(None, use_errno=True)
    for namespace in (fcntl.ioctl(spaces[0], _GET_OWNER), *spaces):
        if libc.setns(namespace, 0):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _open(wanted: str) -> int:
    if wanted.isdigit():
        return socket.socket(int(wanted)).detach()
    return os.open(f"/proc/sysvipc/{wanted}", os.O_RDONLY)


def main(pid: str) -> None:
    """Answer each request, which is an address family's number or the name of a System V table, with a descriptor."""
    bot = socket.socket(fileno=0)
    _join(pid)
    while wanted := bot.recv(16):
        try:
            descriptor = _open(wanted.decode())
        except OSError:  # such as IPv6 on a kernel without it
            bot.send(wanted)
        else:
            socket.send_fds(bot, [wanted], [descriptor])
            os.close(descriptor)


if __name__ == "__main__":
    main(sys.argv[1])
