"""The real gh's everyday commands pass the proxy's rules, against a GitHub that answers whatever is asked."""

import asyncio

import graphql
from aiohttp import web

from tests.proxy.conftest import tls_for
from tests.support.git_server import TOKEN, commit, git
from tests.support.servers import listening

VALUES = {"number": 1, "state": "OPEN", "login": "acme", "viewerPermission": "ADMIN", "hasIssuesEnabled": True}
VALUES |= {"headRefName": "fix", "baseRefName": "main", "mergeStateStatus": "CLEAN", "title": "Plan", "slug": "ops"}
NAMES = {"repository": "shop", "defaultBranchRef": "main"}
COMMANDS = """\
pr create -t Fix -b Why -H other -B main -l bug -a acme -r acme -r acme/ops -m Plan
pr create -t Fix -b Why -H other -B main -p Plan
pr list
pr list --search 'fix in:title' --label bug --author @me
pr status
pr view 1 --comments
pr view 1 --json assignees,author,commits,files,headRepository,latestReviews,mergedBy,projectCards,reviewRequests
pr checks 1
pr comment 1 -b Hello
pr review 1 --approve
pr edit 1 -t New --add-label bug --add-assignee acme --add-reviewer acme
pr ready 1 --undo
pr merge 1 --squash
pr close 1 -c Bye
issue create -t Bug -b Why -l bug -a acme
issue list --assignee acme
issue status
issue view 1 --comments
issue edit 1 --remove-label bug
issue close 1
release list
label list
repo view --json name,owner,parent,languages,latestRelease,repositoryTopics,assignableUsers,licenseInfo
api --paginate repos/acme/shop/issues"""


def answer(selections, fragments, path):
    found = {}
    for one in selections.selections:
        if not isinstance(one, graphql.FieldNode):
            fragment = one if isinstance(one, graphql.InlineFragmentNode) else fragments[one.name.value]
            found |= answer(fragment.selection_set, fragments, path)
            continue
        name, key = one.name.value, (one.alias or one.name).value
        if name in ("parent", "autoMergeRequest") or (name, path[-1]) == ("nodes", "pullRequests"):
            found[key] = [] if name == "nodes" else None
        elif one.selection_set:
            inner = answer(one.selection_set, fragments, (*path, name))
            is_list = name in ("nodes", "edges", "fields", "enumValues", "reactionGroups") or name.endswith("ByState")
            found[key] = [inner] if is_list else inner
        else:
            named = NAMES.get(path[-1], "bug")
            kind = "Issue" if path[-1].startswith("issue") else "User"
            own = {"id": "_".join(path[-2:]), "name": named, "__typename": kind}
            found[key] = (VALUES | own | ({"state": "SUCCESS"} if "contexts" in path else {})).get(name)
    return found


async def test_everyday_commands_are_not_blocked(bench, authority, monkeypatch):
    async def serve(request):
        if request.path == "/api/v3/meta":
            return web.json_response({"installed_version": "3.17.0"})
        if request.path != "/api/graphql":
            paths.append(request.path)
            link = f'<{url}/api/v3/repositories/7/issues?page=2>; rel="next"'
            is_first = request.path.endswith("shop/issues")
            return web.json_response([] if "issues" in request.path else {}, headers={"Link": link} if is_first else {})
        definitions = graphql.parse((await request.json())["query"]).definitions
        fragments = {one.name.value: one for one in definitions if isinstance(one, graphql.FragmentDefinitionNode)}
        [operation] = (one for one in definitions if isinstance(one, graphql.OperationDefinitionNode))
        paths.extend(field.name.value for field in operation.selection_set.selections)
        return web.json_response({"data": answer(operation.selection_set, fragments, ("",))})

    async def pump(source, sink):
        while piece := await source.read(1 << 16):
            sink.write(piece)
        sink.close()

    async def tunnel(reader, writer):  # gh drops a remote's port, so only a company's proxy can lead it here
        await reader.readuntil(b"\r\n\r\n")
        far = await asyncio.open_connection("127.0.0.1", int(local.rpartition(":")[2]))
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pump(reader, far[1]), pump(far[0], writer), return_exceptions=True)

    url, paths, app = "https://hub.test", [], web.Application()
    app.router.add_route("*", "/{path:.*}", serve)
    async with (
        listening(app, tls_for(authority, "hub.test")) as local,
        await asyncio.start_server(tunnel, "127.0.0.1", 0) as proxy,
    ):
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        commit(bench.cwd, {"a": ""})
        git(bench.cwd, "remote", "add", "origin", f"{url}/acme/shop.git")
        bench.config["github"] = {"url": url}
        bench.settings |= {"github_repos": ["acme/shop"], "credentials": {"GH_TOKEN": TOKEN}}
        lines = (f'gh {one} >/dev/null || echo "failed: {one}"' for one in COMMANDS.splitlines())
        result = await bench.approved("\n".join(lines))
        other = await bench.approved("gh api repositories/7/issues")
    assert not result.notes and "failed" not in result.output, result.output
    assert {"createPullRequest", "requestReviews", "addProjectV2ItemById", "mergePullRequest"} <= set(paths)
    assert paths.count("/api/v3/repositories/7/issues") == 1 and "names no repo" in other.notes[0]
