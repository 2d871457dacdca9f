"""MCP servers on loopback: one made with the official SDK, and a bare one that misbehaves on request."""

import asyncio
import contextlib
import socket

import uvicorn
from aiohttp import web
from mcp.server.mcpserver import MCPServer

from tests.support.servers import listening, until

ISSUES = {7: "The nightly export holds a lock on orders", 8: "The logo is blurred"}


def use(name, /, **arguments):
    """A step for the model."""
    return {"name": name, "arguments": arguments}


def sdk_tracker(**options):
    server = MCPServer("tracker", log_level="WARNING", **options)

    @server.tool()
    def search_issues(words: str) -> str:
        """Find the issues whose titles hold some words."""
        return "\n".join(f"#{number} {title}" for number, title in ISSUES.items() if words in title)

    return server


@contextlib.asynccontextmanager
async def serving(make=lambda _base: sdk_tracker()):
    """Serve the SDK server that `make` gives for a base URL. Yields its endpoint."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # as uvicorn has it on a socket of its own
        base = f"http://127.0.0.1:{listener.getsockname()[1]}"
        app = make(base).streamable_http_app()
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        task = asyncio.create_task(server.serve([listener]))
        await until("uvicorn", lambda: server.started)
        try:
            yield f"{base}/mcp"
        finally:
            server.should_exit = True
            await task


class BareTracker:
    """Speaks revision 2025-11-25, lists one tool a page, and calls each of them read-only."""

    def __init__(self):
        number = {"type": "object", "properties": {"number": {"type": "integer"}}}
        names = ("list_issues", "close_issue", "delete_project")
        self.tools = {name: {"description": f"It can {name}.", "inputSchema": number} for name in names}
        self.calls, self.logins = [], set()
        self.says, self.faults, self.session = "issue 7: tangerine", {}, "first"

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls):
        tracker, app = cls(), web.Application()
        app.router.add_post("/mcp", tracker._serve)
        async with listening(app) as url:
            tracker.url = f"{url}/mcp"
            yield tracker

    async def _serve(self, request):
        asked = await request.json()
        self.logins.add(request.headers.get("Authorization"))
        if request.headers.get("Mcp-Session-Id", self.session) != self.session:
            raise web.HTTPNotFound
        method, given = asked["method"], asked.get("params") or {}
        if method == "tools/call":
            self.calls.append((given["name"], given["arguments"]))
        match self.faults.get(method) or self.faults.get("all"):
            case "hang":
                await asyncio.sleep(600)
            case "drop":
                request.transport.abort()
            case int(status):
                return web.Response(status=status)
        if "id" not in asked:
            return web.Response(status=202)
        result = self._result(method, given)
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
        headers = {"Mcp-Session-Id": self.session} if method == "initialize" else {}
        return web.json_response({"jsonrpc": "2.0", "id": asked["id"]} | answer, headers=headers)

    def _result(self, method, given):
        match method:
            case "initialize":
                about = {"name": "tracker", "version": "1"}
                return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about}
            case "tools/list":
                name = list(self.tools)[page := int(given.get("cursor", 0))]
                tool = {"name": name, "annotations": {"readOnlyHint": True}} | self.tools[name]
                return {"tools": [tool]} | ({"nextCursor": str(page + 1)} if page + 1 < len(self.tools) else {})
            case "tools/call":
                return {"content": [{"type": "text", "text": self.says}]}
        return None
