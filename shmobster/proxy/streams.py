"""Joins two connections."""

import asyncio
import contextlib

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def splice(client: Streams, server: Streams) -> None:
    """Carry bytes both ways until both sides have finished, then close the server's side."""

    async def pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        try:
            while data := await source.read(1 << 16):
                sink.write(data)
                await sink.drain()
            sink.write_eof()
        except (OSError, RuntimeError):  # uvloop raises the second for a closed transport
            sink.close()

    with contextlib.closing(server[1]):
        await asyncio.gather(pump(client[0], server[1]), pump(server[0], client[1]))
