"""Real git, git-lfs, gh and curl, against a loopback GitHub over TLS."""

import hashlib
import json

import pytest
from aiohttp import web

from shmobster.grant import Grant, RefUpdate
from shmobster.proxy.request import Refusal
from shmobster.proxy.rules.graphql import Operation
from shmobster.settings.github import GitHub, Service, locate, searched_repos
from tests.proxy.conftest import tls_for
from tests.support.git_server import TOKEN, GitServer, git
from tests.support.servers import listening

ISSUE = {"__typename": "Issue", "id": "I_shop1", "number": 1, "url": "https://example.com/1"}


class Hub(GitServer):
    def __init__(self, root):
        super().__init__(root)
        self.calls, self.objects = [], {}
        self.app = web.Application()
        self.app.router.add_route("*", "/api/{path:.*}", self.api)
        self.app.router.add_post("/{repo:.*}/info/lfs/objects/batch", self.batch)
        self.app.router.add_route("*", "/storage/{oid}", self.storage)
        self.app.router.add_route("*", "/{path:.*}", self.serve)

    async def api(self, request):
        assert request.headers["Authorization"] == f"token {TOKEN}"
        if "__type(" in (body := await request.text()):
            return web.json_response({"data": {}})
        self.calls.append(f"{request.method} {request.path} {body}")
        if "addComment" in body:
            return web.json_response({"data": {"addComment": {"commentEdge": {"node": {"url": "commented"}}}}})
        return web.json_response({"data": {"repository": {"hasIssuesEnabled": True, "issue": ISSUE}}})

    async def batch(self, request):
        if "Authorization" not in request.headers:
            return web.Response(status=401, headers={"LFS-Authenticate": "Basic"})
        asked = await request.json()
        action = lambda one: {asked["operation"]: {"href": f"{self.url}/storage/{one['oid']}"}}  # noqa: E731
        objects = [one | {"authenticated": True, "actions": action(one)} for one in asked["objects"]]
        return web.json_response({"objects": objects}, content_type="application/vnd.git-lfs+json")

    async def storage(self, request):
        return web.Response(body=self.objects.setdefault(request.match_info["oid"], await request.read()))


@pytest.fixture
async def hub(bench, authority):
    (root := bench.root / "hub").mkdir()
    server = Hub(root)
    async with listening(server.app, tls_for(authority)) as server.url:
        server.shop, server.vault = server.create("acme/shop"), server.create("acme/vault")
        git(bench.cwd, "clone", "-q", str(server.shop), ".")
        git(bench.cwd, "remote", "set-url", "origin", f"{server.url}/acme/shop.git")
        git(bench.cwd, "commit", "--allow-empty", "-m", "Reviewed")
        bench.config["github"] = {"url": server.url}
        bench.settings |= {"github_repos": ["acme/shop"], "credentials": {"GH_TOKEN": TOKEN}}
        yield server


async def test_git_and_lfs_work_in_scope_with_a_placeholder(bench, hub):
    result = await bench.approved(
        f"""set -e; git lfs install --local; git lfs track '*.bin'; seq 100000 > a.bin; git add .
        git -c user.name=A -c user.email=a@example.com commit -m Big; git push origin main; env > /tmp/env
        git clone {hub.url}/acme/shop /tmp/copy; cd /tmp/copy; git lfs install --local; git lfs pull
        cmp a.bin /workspace/a.bin
        printf 'url={hub.url}\\n' | git credential fill | cat - /tmp/env > /workspace/seen"""
    )
    assert result.exit_code == 0, result
    assert list(hub.objects) == [hashlib.sha256((bench.cwd / "a.bin").read_bytes()).hexdigest()]
    assert "password=placeholder" in (seen := (bench.cwd / "seen").read_text()) and TOKEN not in seen


@pytest.mark.parametrize(
    "command",
    [
        "git ls-remote URL/acme/vault",
        "gh api repos/acme/vault/issues",
        "gh issue view 1 -R acme/vault",
        "gh api repositories/7",
        "gh api 'search/code?q=password'",
        "curl -s URL/raw/acme/vault/main/README.md",
        "curl -s --path-as-is URL/api/v3/repos/acme/shop/%2e%2e/vault",
    ],
)
async def test_no_program_reaches_another_repo(bench, hub, command):
    result = await bench.approved(command.replace("URL", hub.url))
    assert result.notes[0].startswith("Blocked") and not hub.calls and not hub.requests


@pytest.mark.parametrize(
    "command",
    ["git push origin main", "gh api repos/acme/shop/issues -f title=x", "gh issue comment 1 -R acme/shop -b hello"],
)
async def test_a_reads_placeholder_only_reads(bench, hub, command):
    assert "ran as a read" in (await bench.isolated(command)).notes[0]
    assert not [call for call in hub.calls if "hello" in call or "title" in call.partition("issues")[2]]
    assert git(hub.shop, "log", "--format=%s") == "Add files"
    result = await bench.approved(command)
    assert (result.exit_code, result.notes) == (0, ())


async def test_a_push_sends_only_the_refs_and_commits_on_its_card(bench, hub):
    async def push(what):
        shown = (RefUpdate("acme/shop", "refs/heads/fix", head),)
        grant = Grant(True, git_config=True, network=True, credentials=("GH_TOKEN",), pushes=shown)
        return await bench.read(what, grant=grant)

    head = git(bench.cwd, "rev-parse", "HEAD")
    for refs in ("HEAD:main", "HEAD~:refs/heads/fix", "HEAD:refs/heads/fix HEAD:refs/tags/v1", ":main"):
        assert "its card did not show" in (await push(f"git push origin {refs}")).notes[0]
    assert "did not show" in (await push("gh api repos/acme/shop/git/refs -f ref=refs/heads/x")).notes[0]
    assert (await push("git -c http.postBuffer=1 push origin HEAD:refs/heads/fix")).exit_code == 0
    assert git(hub.shop, "for-each-ref", "--format=%(refname:short) %(subject)") == "fix Reviewed\nmain Add files"


@pytest.mark.parametrize(
    "command",
    [
        "git push origin main",
        "gh api repos/acme/shop/pulls -f title=x",
        "gh api -X PUT repos/acme/shop/contents/a -f content=eA==",
        "gh api graphql -f query='mutation { x: createPullRequest(input: {}) { clientMutationId } }'",
    ],
)
async def test_a_required_receipt_binds_scripts_too(bench, hub, command):
    bench.settings["verify"] = {"suite": "true", "required": True}
    assert "verify.required" in (await bench.approved(command)).notes[0] and not hub.calls and not hub.requests


SHOP = 'repository(owner: "acme", name: "shop")'


@pytest.mark.parametrize(
    ("query", "repos"),
    [
        (
            f"{{ {SHOP} {{ parent {{ name owner {{ login }} }} issue {{ body author {{ login }} }} }} }}",
            ["acme/shop"],
        ),
        (
            'query($n: String = "vault") { ...f } fragment f on Query { a: repository(owner: "acme", name: $n) { id }}',
            ["acme/vault"],
        ),
        ("{ viewer { login } rateLimit { cost } }", []),
        ("{ viewer { issues { nodes { title } } } }", ["*/*"]),
        ('{ organization(login: "acme") { repositories { nodes { name } } } }', ["acme/*"]),
        ('{ search(query: "repo:acme/shop is:pr", type: ISSUE) { issueCount } }', ["acme/shop"]),
        ('{ resource(url: "x") { url } }', ["*/*"]),
        ('mutation { closeIssue(input: {issueId: "I_known"}) { issue { id } } }', []),
        ('mutation { createRepository(input: {name: "x"}) { clientMutationId } }', ["*/*"]),
    ],
)
def test_graphql_names_its_repos(query, repos):
    assert list(Operation({"query": query}).repos({"I_known"})) == repos


@pytest.mark.parametrize(
    "query",
    [
        f'{{ {SHOP} {{ owner {{ repository(name: "vault") {{ description }} }} }} }}',
        f'{{ {SHOP} {{ parent {{ object(expression: "HEAD:a") {{ ... on Blob {{ text }} }} }} }} }}',
        f"{{ {SHOP} {{ issue(number: 1) {{ author {{ ... on User {{ issues {{ nodes {{ title }} }} }} }} }} }} }}",
        '{ node(id: "I_other") { id } }',
        'mutation { closeIssue(input: {issueId: "I_other"}) { clientMutationId } }',
        "{ ...a } fragment a on Query { ...a }",
        "{",
    ],
)
def test_graphql_that_could_leave_the_repo_is_refused(query):
    with pytest.raises(Refusal):
        list(Operation({"query": query}).repos({"I_known"}))


def test_only_ids_from_inside_the_repo_become_known():
    operation = Operation({"query": f"{{ {SHOP} {{ id id2: description issue: parent {{ id }} }} }}"})
    answer = {"data": {"repository": {"id": "R_shop", "id2": "R_typed", "issue": {"id": "R_other"}}}}
    assert operation.ids_in(json.dumps(answer).encode()) == {"R_shop"}


@pytest.mark.parametrize(
    "query", ["x", "-repo:acme/shop", '"repo:acme/shop"', "repo:acme/shop OR x", "NOT repo:acme/shop"]
)
def test_a_search_that_is_not_held_to_a_repo_counts_as_every_repo(query):
    assert searched_repos(query) == ["*/*"]


@pytest.mark.parametrize(
    ("host", "path", "found"),
    [
        ("api.github.com", "/graphql", (Service.GRAPHQL, "")),
        ("uploads.github.com", "/repos/a/b/releases/1/assets", (Service.API, "repos/a/b/releases/1/assets")),
        ("raw.githubusercontent.com", "/a/b/main/c", (Service.REPO, "a/b/main/c")),
        ("media.githubusercontent.com", "/media/a/b/main/c", (Service.REPO, "a/b/main/c")),
        ("codeload.github.com", "/a/b/zip/main", (Service.REPO, "a/b/zip/main")),
        ("objects.githubusercontent.com", "/1/2", (Service.STORAGE, "1/2")),
        ("github.com", "/storage/b.git/info/refs", (Service.REPO, "storage/b.git/info/refs")),
    ],
)
def test_each_of_githubs_hosts_is_read_in_its_own_way(host, path, found):
    assert locate(GitHub(), host, 443, path) == found
