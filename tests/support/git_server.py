"""A loopback git server, speaking smart HTTP through git's own backend, that wants a token."""

import asyncio
import base64
import contextlib
import os
import subprocess

from aiohttp import web

from tests.support.servers import listening

TOKEN = "test-git-token-0001"
_ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}


def git(folder, *arguments):
    """Run git outside the sandbox, unaffected by this machine's settings."""
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"]
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, env=_ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(folder, files, message="Add files"):
    """Write and commit `files`, making the repository if there is none."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q")
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "add", "-f", "--", *files)
    git(folder, "commit", "-qm", message)


class GitServer:
    """Set `github.url` in the config to `url`. To share a port with another fake, add `serve` to its routes."""

    def __init__(self, root, token=TOKEN):
        self.root, self.token, self.url = root, token, ""
        self.requests = []  # the paths that were asked for with the right token
        self.app = web.Application(client_max_size=1 << 28)
        self.app.router.add_route("*", "/{path:.*}", self.serve)

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, root, token=TOKEN):
        server = cls(root, token)
        async with listening(server.app) as server.url:
            yield server

    def create(self, repo, files=None):
        """Make `owner/name`, with one commit on main. Returns the bare repository."""
        seed, bare = self.root / "seeds" / repo, self.root / f"{repo}.git"
        commit(seed, files or {"README.md": "hello\n"})
        git(self.root, "clone", "-q", "--bare", str(seed), str(bare))
        return bare

    async def serve(self, request):
        offered = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if offered.partition(":")[2] != self.token:
            return web.Response(status=401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        self.requests.append(request.path)
        body = await request.read()
        env = _ENVIRONMENT | {
            "GIT_PROJECT_ROOT": str(self.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "token",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": request.query_string,
            "CONTENT_TYPE": request.content_type,
            "CONTENT_LENGTH": str(len(body)),
        }
        done = await asyncio.to_thread(
            subprocess.run, ["git", "http-backend"], input=body, env=env, capture_output=True
        )
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return web.Response(status=int(headers.pop("Status", "200")[:3]), headers=headers, body=content)
