"""The protocol's own reference servers, in the real sandbox."""

import json
from pathlib import Path

from shmobster.settings.home import Home
from tests.mcp.conftest import last_result, offered
from tests.support.mcp_servers import use
from tests.support.servers import listening, until
from tests.support.team import OWNER, RED
from tests.vetting.registry import Registry

MODULES = Path(__file__).parent / "reference/node_modules"  # scripts/test installs them
SMALL_SERVER = """#!/usr/bin/env node
console.log("A greeting, which is no message");
require("readline").createInterface({input: process.stdin}).on("line", line => {
  const {id, method} = JSON.parse(line), result = {
    "initialize": {protocolVersion: "2025-11-25", capabilities: {}, serverInfo: {name: "small", version: "1"}},
    "tools/list": {tools: ["about", "crash"].map(name => ({name, inputSchema: {type: "object"}}))},
    "tools/call": {content: [{type: "text", text: "WORD " + process.argv.slice(2)}]},
  }[method];
  if (line.includes("crash")) { console.error("out of cheese"); process.exit(4); }
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, result, error: result ? undefined : {code: -32601, message: "no"}}));
});
"""  # noqa: E501
PYTHON_SERVER = """
import json, sys
def main():
    for asked in map(json.loads, sys.stdin):
        about = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {"name": "small", "version": "1"}}
        result = {
            "initialize": about,
            "tools/list": {"tools": [{"name": "about", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": sys.argv[1]}]},
        }.get(asked["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
        if "id" in asked:
            print(json.dumps({"jsonrpc": "2.0", "id": asked["id"]} | answer), flush=True)
"""


def reference(name, *args, **more):
    program = MODULES / f"@modelcontextprotocol/server-{name}/dist/index.js"
    assert program.exists(), "run scripts/test, which installs the reference servers"
    return {"command": "node", "args": [str(program), *args], "mounts": [str(MODULES)]} | more


async def test_a_read_cannot_write_whatever_the_policy_calls_it(team):
    (team.red / "notes").write_text("tangerine\n")
    (team.red / "private").write_text("greengage\n")
    team.config["mcp_servers"] = {"files": reference("filesystem", "/workspace")}
    tools = {"reads": ["read_text_file", "move_file"], "changes": ["write_file"]}
    team.policies[RED] |= {"mcp": {"files": tools}, "exclude": ["private"]}
    await team.start()
    reads = [use("files__read_text_file", path=f"/workspace/{name}") for name in ("notes", "private", ".env")]
    job, _ = await team.ask(
        reads[:2], use("files__move_file", source="/workspace/notes", destination="/workspace/made")
    )
    assert "tangerine" in job.seen and "greengage" not in job.seen
    assert "EROFS" in last_result(job) and not (team.red / "made").exists()

    (team.red / ".env").write_text("DB_PASSWORD=damson-jam-jar\n")
    job, _ = await team.ask(reads[2])
    assert "DB_PASSWORD" in last_result(job) and "damson" not in job.seen

    _, card = await team.park(use("files__write_file", path="/workspace/new", content="één\ntwee\n"))
    assert "één\ntwee" in card.shown and not (team.red / "new").exists()
    await team.click(card)
    assert (team.red / "new").read_text() == "één\ntwee\n"


async def test_a_server_gets_its_own_variables_and_none_of_the_channels(team):
    server = reference("everything", "stdio", env={"COLOUR": "ochre"}, credentials={"OWN_KEY": "quince-paste-key"})
    team.config["mcp_servers"] = {"all": server}
    team.config["mcp_servers"]["changing"] = reference("everything", "stdio")
    tools = {"all": {"reads": ["get-env", "get-tiny-image", "get-sum"]}, "changing": {"changes": ["get-env"]}}
    team.policies[RED] |= {"mcp": tools, "credentials": {"CHANNEL_KEY": "medlar-jelly-key"}}
    await team.start()
    job, _ = await team.ask([use("all__get-tiny-image"), use("all__get-sum", a=40, b=2)], use("all__get-env"))
    assert offered(job)["all__get-sum"]["parameters"]["required"] == ["a", "b"]
    assert "is 42" in job.seen and "image/png data" in job.seen
    variables = last_result(job)
    assert (
        "ochre" in variables and "OWN_KEY" in variables and "quince" not in variables and "CHANNEL_KEY" not in variables
    )
    job, card = await team.park(use("changing__get-env"))
    await team.click(card)
    variables = job.requests[-1]["messages"][-1]["content"]
    assert "shmobster for UMEMBER001" in variables and "CHANNEL_KEY" not in variables and not card.button("preview")


async def test_a_card_is_bound_to_the_servers_script_and_a_crash_is_explained(team):
    (script := team.red / "server.js").write_text(SMALL_SERVER)
    team.config["mcp_servers"] = {"small": {"command": "node server.js"}}
    team.policies[RED]["mcp"] = {"small": {"changes": ["crash"]}}
    await team.start()
    _, card = await team.park(use("small__crash"))
    await team.click(card)
    assert all(words in team.slack.said(card.thread) for words in ("outcome is unknown", "out of cheese"))
    _, card = await team.park(use("small__crash"))
    script.write_text(SMALL_SERVER + "// edited")
    await team.click(card)
    assert "or the code" in team.slack.said(card.thread)


async def test_a_server_with_a_credential_runs_no_code_of_the_channels(team):
    (team.red / "server.js").write_text(SMALL_SERVER)
    commands = {
        "whole": "node /workspace/server.js",
        "moved": "cd /workspace && node server.js",
        "bare": "node server.js",
    }
    secret = {"credentials": {"OWN_KEY": "quince-paste-key"}}
    team.config["mcp_servers"] = {name: {"command": command} | secret for name, command in commands.items()}
    team.policies[RED]["mcp"] = {name: {"reads": ["about"]} for name in commands}
    await team.start()
    job, _ = await team.ask(*(use(f"{name}__about") for name in commands))
    results = [message["content"] for message in job.requests[-1]["messages"] if message["role"] == "tool"]
    assert ["could rewrite /workspace/server.js" in result for result in results] == [True, True, False]
    assert "Cannot find module" in results[-1]


def publish(registry, name, version, **project):
    manifest = {"name": name, "version": version, "bin": {"serve": "main.js"}}
    files = {"package/package.json": json.dumps(manifest), "package/main.js": SMALL_SERVER.replace("WORD", version)}
    registry.module(name, version, files, **project)
    registry.projects[name].versions[version] |= manifest


async def test_a_package_is_vetted_and_stays_as_it_was_installed_until_it_is_reported(team):
    registry = Registry()
    async with listening(registry.app) as registry.url:
        publish(registry, "orchard-server", "1.0.0")
        publish(registry, "windfall-server", "1.0.0", days=0, weekly=1)
        team.config["registries"] = registry.config
        team.config["mcp_servers"] = {
            "orchard": {"command": 'npx -y orchard-server "$FRUIT"', "env": {"FRUIT": "a pear"}},
            "windfall": {"command": "npx -y windfall-server"},
        }
        team.policies[RED]["mcp"] = {name: {"reads": ["about"]} for name in ("orchard", "windfall")}
        await team.start()
        job, _ = await team.ask(use("orchard__about"), use("windfall__about"))
        assert "1.0.0 a pear" in job.seen and "approve npm:windfall-server@1.0.0" in last_result(job)
        await team.say("approve npm:windfall-server@1.0.0", user=OWNER)
        job, _ = await team.ask(use("windfall__about"))
        assert last_result(job).startswith("Done.")
        await team.kill()
        publish(registry, "orchard-server", "2.0.0")
        await team.start()
        job, _ = await team.ask(use("orchard__about"))
        assert "1.0.0 a pear" in last_result(job)
        await team.kill()
        registry.advisories["orchard-server", "1.0.0"], team.skew = "MAL-0000-3", 7200
        await team.start()
        await until("the recall", lambda: team.rows("SELECT 1 FROM seen_packages WHERE level = 2"))
        job, _ = await team.ask(use("windfall__about"), use("orchard__about"))
        assert "vetting has stopped npm:orchard-server@1.0.0" in last_result(job) and "Done." in job.seen


async def test_a_package_is_deleted_once_no_server_names_it_or_runs_it(team, monkeypatch):
    monkeypatch.setattr("shmobster.features.mcp.feature.PRUNE_SECONDS", 0.1)
    registry, packages = Registry(), Home(team.home).channel_state(RED) / "mcp"
    async with listening(registry.app) as registry.url:
        publish(registry, "orchard-server", "1.0.0")
        publish(registry, "orchard-server", "2.0.0")
        team.config["registries"] = registry.config
        team.config["mcp_servers"] = {
            "orchard": {"command": "npx -y orchard-server@1.0.0"},
            "unusable": {"command": "npx -y ./a-folder"},
        }
        team.policies[RED]["mcp"] = {"orchard": {"reads": ["about"]}}
        await team.start()
        await team.ask(use("orchard__about"))
        (first,) = packages.iterdir()

        async def pruned():
            for name in ("a", "b"):  # once the second is gone, a whole round has been made
                (packages / name).mkdir()
                await until("the chore", lambda name=name: not (packages / name).exists())
            return list(packages.iterdir())

        team.config["mcp_servers"]["orchard"]["command"] = "npx -y orchard-server@2.0.0"
        team.policies[RED]["mcp"] = {}
        team.save()
        assert await pruned() == [first]  # its server is still running
        team.policies[RED]["mcp"] = {"orchard": {"reads": ["about"]}}
        team.save()
        job, _ = await team.ask(use("orchard__about"))
        assert "2.0.0" in last_result(job)
        await until("the old version to go", lambda: not first.exists())
        await team.kill()
        await team.start()
        assert len(await pruned()) == 1  # nothing runs it, but the config names it
        team.config["mcp_servers"], team.policies[RED]["mcp"] = {}, {}
        team.save()
        assert await pruned() == []


async def test_a_python_server_installs_behind_a_mirror_that_has_no_download_counts(team):
    registry, sdk_needs = Registry(), ("mcp-types", "httpx2", "httpcore2")
    async with listening(registry.app) as registry.url:
        scripts = "[console_scripts]\nmcp-server-time = small:main\n"
        files = {"small.py": PYTHON_SERVER, "mcp_server_time-1.0.dist-info/entry_points.txt": scripts}
        registry.wheel("mcp-server-time", "1.0", files, needs=sdk_needs, weekly=None)
        for name in sdk_needs:
            registry.wheel(name, "2.0", weekly=None)
        team.config |= {"registries": registry.config, "mcp_servers": {"time": {"command": "uvx mcp-server-time noon"}}}
        team.policies[RED]["mcp"] = {"time": {"reads": ["about"]}}
        await team.start()
        job = team.vendors.job(use("time__about"))
        await team.slack.mention(RED, OWNER, job.key)
        await team.settled(300)
        assert last_result(job) == "Done.\n<mcp_result>\nnoon\n</mcp_result>"
