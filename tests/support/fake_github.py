"""A loopback GitHub: git's smart HTTP, and as much of the API as pull requests need."""

import asyncio
import contextlib
import ssl
import subprocess

from aiohttp import web

from tests.support.git_server import TOKEN, GitServer, git
from tests.support.servers import listening
from tests.support.team import RED

REPO = "acme/shop"


class FakeGitHub(GitServer):
    def __init__(self, root):
        super().__init__(root)
        self.pulls, self.comments = [], []
        self.hang = ""  # "before" or "after" a pull request is made, its answer never comes
        self.hanging = self.broken = False
        self.certificate = None
        self.renamed = False  # then the API answers only by the repo's number, as GitHub's does for an old name
        self.lfs = {}
        self.app = web.Application(client_max_size=1 << 28, middlewares=[self._wants_token])
        self.app.router.add_route("*", "/api/v3/repos/{owner}/{name}/pulls", self._pulls)
        self.app.router.add_route("*", "/api/v3/repos/{owner}/{name}/issues/{number}/comments", self._comments)
        self.app.router.add_route("*", "/api/v3/repositories/1/pulls", self._pulls)
        self.app.router.add_post(f"/{REPO}.git/info/lfs/objects/batch", self._lfs_batch)
        self.app.router.add_put(f"/{REPO}.git/info/lfs/objects/{{oid}}", self._lfs_upload)
        self.app.router.add_post("/api/graphql", self._graphql)
        self.app.router.add_route("*", "/{path:.*}", self.serve)

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, root, tls=False):
        """gh speaks only TLS to a host that is not GitHub's own."""
        root.mkdir()
        server, context = cls(root), None
        if tls:
            server.certificate, key = root / "trust/certificate.pem", root / "key.pem"
            server.certificate.parent.mkdir()
            request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=loopback -addext"
            names = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", server.certificate]
            subprocess.run([*request.split(), *names], check=True, capture_output=True)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(server.certificate, key)
        async with listening(server.app, context) as server.url:
            yield server

    def host(self, team, files):
        """Make REPO, clone it as the red channel's directory, and put it in that channel's scope."""
        self.bare = self.create(REPO, files)
        git(team.red, "clone", "-q", str(self.bare), ".")
        git(team.red, "remote", "set-url", "origin", f"{self.url}/{REPO}.git")
        team.config["github"] = {"url": self.url, "api_url": f"{self.url}/api/v3"}
        team.policies[RED] |= {"github_repos": [REPO], "credentials": {"GH_TOKEN": TOKEN}}
        if self.certificate:
            trust = dict.fromkeys(("SSL_CERT_FILE", "GIT_SSL_CAINFO"), str(self.certificate))
            team.policies[RED] |= {"mounts": [str(self.certificate.parent)], "env": trust}

    def branches(self):
        listed = git(self.bare, "for-each-ref", "--format=%(refname:short) %(objectname)")
        return dict(line.split() for line in listed.splitlines())

    @web.middleware
    async def _wants_token(self, request, handler):
        if request.path.startswith("/api/") and request.headers.get("Authorization", "").split()[1:] != [TOKEN]:
            return web.json_response({"message": "Bad credentials"}, status=401)
        if self.renamed and request.path.startswith(f"/api/v3/repos/{REPO}/"):
            moved = web.HTTPMovedPermanently if request.method == "GET" else web.HTTPTemporaryRedirect
            raise moved(self.url + request.path_qs.replace(f"repos/{REPO}", "repositories/1", 1))
        return await handler(request)

    async def _lfs_batch(self, request):
        objects = (await request.json())["objects"]
        for one in (one for one in objects if one["oid"] not in self.lfs):
            one["actions"] = {"upload": {"href": f"{self.url}/{REPO}.git/info/lfs/objects/{one['oid']}"}}
        return web.json_response({"objects": objects}, content_type="application/vnd.git-lfs+json")

    async def _lfs_upload(self, request):
        self.lfs[request.match_info["oid"]] = await request.read()
        return web.Response()

    def _add_pull(self, title, body, head, base):
        """Unlike GitHub it accepts a duplicate, so that a test can see one."""
        if not {head, base} <= self.branches().keys() or len(body) > 65_536:
            raise web.HTTPUnprocessableEntity
        number = len(self.pulls) + 1
        link = {"number": number, "html_url": f"{self.url}/{REPO}/pull/{number}", "state": "open"}
        self.pulls.append(link | {"title": title, "body": body, "head": {"ref": head}, "base": {"ref": base}})
        return self.pulls[-1]

    async def _pause(self, moment):
        if self.hang == moment:
            self.hang, self.hanging = "", True
            await asyncio.Event().wait()

    async def _pulls(self, request):
        if self.broken:
            return web.json_response({"message": "Server Error"}, status=502)
        if request.method == "GET":
            owner = request.match_info.get("owner", "acme")
            return web.json_response([p for p in self.pulls if f"{owner}:{p['head']['ref']}" == request.query["head"]])
        fields = await request.json()
        await self._pause("before")
        pull = self._add_pull(**fields)
        await self._pause("after")
        return web.json_response(pull, status=201)

    async def _comments(self, request):
        if request.method == "GET":
            return web.json_response(self.comments)
        self.comments.append(await request.json())
        return web.json_response(self.comments[-1], status=201)

    async def _graphql(self, request):
        sent = await request.json()
        if "createPullRequest" in sent["query"]:
            given = sent["variables"]["input"]
            pull = self._add_pull(given["title"], given["body"], given["headRefName"], given["baseRefName"])
            data = {"createPullRequest": {"pullRequest": {"id": "PR_1", "url": pull["html_url"]}}}
        elif "pullRequests(" in sent["query"]:
            data = {"repository": {"pullRequests": {"nodes": []}, "defaultBranchRef": {"name": "main"}}}
        else:
            owner, name = REPO.split("/")
            repo = {"id": "R_1", "name": name, "owner": {"login": owner}, "defaultBranchRef": {"name": "main"}}
            repo["viewerPermission"] = "WRITE"
            data = {"repository": repo}
            if "repo_000" in sent["query"]:
                data = {"viewer": {"login": "shmobster"}, "repo_000": repo}
        return web.json_response({"data": data})
