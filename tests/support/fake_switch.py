"""A strict loopback Switch, written from its documentation. With `old` it is version 0.19, which has no WebSocket."""

import asyncio
import itertools
import json
import time
from dataclasses import dataclass, field

from aiohttp import web

KEY, AGENT, NAME = "test-switch-key-0001", "agent-7", "shmobster"
OPS, LAB = "0b9c6f52-7d1e-4a0c-9a57-3f1e2c8d4b10", "7c1d2e3f-0a4b-4c5d-8e6f-9a0b1c2d3e4f"
# Each sender's id, by name.
SENDERS = {name: f"@switch-user-{name}:example.com" for name in ("alice", "bob", "mallory")}
SENDERS |= {"fixer": "@opaque-5:example.com", NAME: "@switch-agent-7:example.com"}


def listed(name):
    return f"switch:{SENDERS[name][1:]}"


@dataclass
class Link:
    """A connection, which outlives its socket."""

    generation: int = 0
    rooms: set = field(default_factory=set)
    frames: asyncio.Queue | None = None


class FakeSwitch:
    def __init__(self):
        self.url, self.key, self.old, self.down = "", KEY, False, False
        self.log = {OPS: [], LAB: []}
        self.buffer, self.sequence, self.acknowledged = [], 0, 0
        self.links, self.dials, self.files, self.mistakes = {}, [], {}, []
        self.answers_to_lose = self.turned_away = 0
        self.outage = web.HTTPBadGateway  # what a proxy in front of it answers while it is down
        self._ids = itertools.count(1)
        self.app = web.Application(middlewares=[self._guard])
        self.app.add_routes(
            [
                web.get("/agents/{agent}/connection/ws", self._socket),
                web.get("/agents/{agent}/events", self._events),
                web.get("/agents/rooms/{room}/participants", self._participants),
                web.get("/agents/{agent}/rooms/{room}/media", self._download),
                web.post("/agents/{agent}/rooms/{room}/media", self._upload),
                web.post("/agents/{agent}/connection/{verb}", self._connection),
                web.post("/agents/{agent}/ops/{name}", self._operation),
                web.post("/agents/{agent}/message", self._message),
                web.post("/agents/{agent}/typing", self._typing),
            ]
        )

    @property
    def streams(self):
        return [link.frames for link in self.links.values() if link.frames]

    def say(self, name, body, room=OPS, thread=None, *, shown_as="", files=(), addressed=None):
        """Someone posts. Returns the message's id."""
        entry = self._append(room, name, body, thread, files) | {"sender_name": shown_as or name}
        payload = {key: entry[key] for key in ("sender", "sender_name", "body", "timestamp", "attachments")}
        addressed = f"@{NAME}" in body if addressed is None else addressed
        payload |= {"message_id": entry["id"], "thread_id": thread, "addressed": addressed}
        self.sequence += 1
        data = {"type": "message", "room_id": room, "channel_type": "channel_public", "payload": payload}
        self.buffer.append({"event": "message", "data": data | {"sequence": self.sequence}, "id": self.sequence})
        self.send(self.buffer[-1])
        return entry["id"]

    def send(self, frame):
        """None drops the stream."""
        for frames in self.streams:
            frames.put_nowait(frame)

    def restart(self):
        """Forget the connections and the buffer. The old version also numbers anew."""
        self.send(None)
        self.links, self.buffer = {}, []
        if self.old:
            self.sequence = self.acknowledged = 0

    def posts(self, thread=None, room=OPS):
        return [one["body"] for one in self.log[room] if one["sender"] == SENDERS[NAME] and one["thread"] == thread]

    def said(self, thread=None, room=OPS):
        return "\n".join(self.posts(thread, room))

    def _append(self, room, name, body, thread, files=()):
        if room not in self.log:
            raise web.HTTPNotFound(text="Room not found")
        if thread and all(one["id"] != thread for one in self.log[room]):
            self._refuse(f"thread_id not found in room: {thread}")
        if name == NAME and not 0 < len(body) <= 2000:
            self._refuse(f"a body of {len(body)} characters")
        latest = max((one["timestamp"] for log in self.log.values() for one in log), default=0)
        entry = {"id": f"$m{next(self._ids)}", "kind": "message", "sender": SENDERS[name], "sender_name": name}
        entry |= {"body": body, "timestamp": max(int(time.time() * 1000) + 1, latest + 1), "thread": thread}
        for filename, content in files:
            self.files[f"mxc://example.com/{filename}"] = content
        entry["attachments"] = [
            {"filename": file, "mimetype": "text/plain", "size": len(content), "mxc": f"mxc://example.com/{file}"}
            for file, content in files
        ]
        self.log[room].append(entry)
        return entry

    def _refuse(self, mistake):
        self.mistakes.append(mistake)
        raise web.HTTPBadRequest(text=mistake)

    @web.middleware
    async def _guard(self, request, handler):
        if self.down:
            self.turned_away += 1
            raise self.outage
        if request.headers.get("Authorization") != f"Bearer {self.key}" and not request.path.endswith("/ws"):
            raise web.HTTPUnauthorized(text="Invalid credentials")
        return await handler(request)

    def _attach(self, query):
        """Yields what a new stream is sent, until it ends."""
        self.dials.append(dict(query))
        if query["scope"] != "all":
            self._refuse("a connection to one room would miss the others")
        link, frames = self.links.get(query["connection_id"]), asyncio.Queue()
        if link and query.get("expected_generation", str(link.generation)) != str(link.generation):
            frames.put_nowait({"event": "refused", "data": {"status": 409, "detail": {"code": "taken_over"}}})
            return Link(), frames
        link = self.links.setdefault(query["connection_id"], Link())
        link.generation, link.frames = link.generation + 1, frames
        cursor = self.sequence if query["start_from"] == "head" else int(query["start_from"])
        state = {"agent_id": AGENT, "cursor": cursor} | ({} if self.old else {"generation": link.generation})
        frames.put_nowait({"event": "connection_state", "data": state})
        if cursor < (dropped := self.sequence - len(self.buffer)):
            frames.put_nowait({"event": "gap", "data": {"from_sequence": cursor, "resumed_at": dropped}})
        withheld = {room for other in self.links.values() if other is not link for room in other.rooms}
        for frame in self.buffer:
            if frame["id"] > cursor and frame["data"]["room_id"] not in withheld:
                frames.put_nowait(frame)
        return link, frames

    async def _pump(self, query, write):
        link, frames = self._attach(query)
        try:
            while frame := await frames.get():
                await write(frame)
                if frame["event"] in ("evicted", "refused"):
                    break
        except ConnectionError:
            pass
        finally:
            if link.frames is frames:
                link.frames = None

    async def _socket(self, request):
        if self.old:
            raise web.HTTPForbidden
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        if request.headers.get("Authorization") != f"Bearer {self.key}":
            await socket.close(code=4401)
            return socket

        async def ping():
            while True:
                await asyncio.sleep(0.05)
                self.send({"event": "ping"})

        tasks = [asyncio.create_task(ping()), asyncio.create_task(self._pump(request.query, socket.send_json))]
        tasks.append(asyncio.create_task(self._read_pongs(socket)))
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
        return socket

    async def _read_pongs(self, socket):
        async for message in socket:
            pong = message.json()
            if pong["type"] != "pong" or pong["cursor"] > self.sequence:
                self.mistakes.append(pong)
            self.acknowledged = max(self.acknowledged, pong["cursor"])

    async def _events(self, request):
        if request.headers["Accept"] != "text/event-stream":
            self._refuse("a long poll")
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)

        async def write(frame):
            number = f"id: {frame['id']}\n" if "id" in frame else ""
            await response.write(f": keepalive\n\n{number}event: {frame['event']}\n".encode())
            await response.write(f"data: {json.dumps(frame['data'])}\n\n".encode())

        await self._pump(request.query, write)
        return response

    async def _connection(self, request):
        body, verb = await request.json(), request.match_info["verb"]
        if not (link := self.links.get(body["connection_id"])):
            raise web.HTTPNotFound(text="Unknown connection")
        if verb == "beat":
            self.acknowledged = max(self.acknowledged, body["cursor"])
        elif body["room_id"] not in self.log:
            raise web.HTTPNotFound(text="Room not found")
        else:
            {"subscribe": link.rooms.add, "unsubscribe": link.rooms.discard}[verb](body["room_id"])
        return web.json_response({"ok": True, "rooms": sorted(link.rooms)})

    async def _operation(self, request):
        name, arguments = request.match_info["name"], await request.json()
        if name == "list_rooms":
            return web.json_response({"result": [{"room_id": OPS, "name": "ops"}, {"room_id": LAB, "name": "lab"}]})
        if not (link := self.links.get(request.headers["X-Switch-Connection-Id"])):
            raise web.HTTPConflict(text="Unknown connection")
        if len(link.rooms) != 1:
            self._refuse(f"{name} needs one room, and the connection has {len(link.rooms)}")
        operation = {"post_message": self._post, "read_context": self._read}[name]
        return web.json_response({"result": operation(*link.rooms, **arguments)})

    def _post(self, room, body, thread_id=None):
        entry = self._append(room, NAME, body, thread_id)
        if self.answers_to_lose:
            self.answers_to_lose -= 1
            raise web.HTTPGatewayTimeout
        return {"event_id": entry["id"]}

    def _read(self, room, limit):
        log = self.log[room][-limit:]
        roots = [one for one in log if not one["thread"]]
        threads = [{"root": root, "replies": [one for one in log if one["thread"] == root["id"]]} for root in roots]
        return {"threads": threads, "truncated": False, "oldest_timestamp": log[0]["timestamp"] if log else None}

    async def _message(self, request):
        body = await request.json()
        return web.json_response(self._post(body["room_id"], body["content"]))

    async def _participants(self, _request):
        agents = [
            {"type": "agent", "name": NAME, "agent_id": AGENT},
            {"type": "agent", "name": "fixer", "agent_id": "8"},
        ]
        people = [{"type": "user", "name": name, "agent_id": None} for name in ("alice", "bob", "mallory")]
        return web.json_response({"participants": agents + people})

    async def _typing(self, _request):
        return web.json_response({"ok": True})

    async def _download(self, request):
        return web.Response(body=self.files[request.query["mxc"]])

    async def _upload(self, request):
        form = await request.post()
        name, content = form["file"].filename, form["file"].file.read()
        entry = self._append(request.match_info["room"], NAME, name, form.get("thread_id"), [(name, content)])
        return web.json_response({"ok": True, "event_id": entry["id"]})
