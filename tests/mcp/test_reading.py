"""Settings, launchers and schemas, as people and servers really write them."""

import pytest
from pydantic import ValidationError

from shmobster.errors import ActionError
from shmobster.features.mcp.definitions import define
from shmobster.features.mcp.packages import package_of
from shmobster.settings.mcp import McpServer, McpTools, offered_name


def defined(schema):
    return define({"name": "tool", "inputSchema": {"type": "object"} | schema}, [], str)


@pytest.mark.parametrize(
    ("command", "installs", "arguments"),
    [
        ("npx -y @scope/server@1.2.3 /workspace", "'' @scope/server@1.2.3", "/workspace"),
        ("/usr/bin/npx --yes --package=tools serve \"$URL\" 'a b'", "serve tools", "\"$URL\" 'a b'"),
        ("pnpm dlx server@latest", "'' server@latest", ""),
        ("uvx mcp-server-git@1.0 --repository .", "mcp-server-git mcp-server-git==1.0", "--repository ."),
        ("uvx --with extra --from 'tools[all]>=2' serve", "serve 'tools[all]>=2' extra", ""),
        ("pipx run server", "server server", ""),
    ],
)
def test_a_launchers_package_is_found(command, installs, arguments):
    package = package_of(command)
    assert (package.install.partition("\n")[0], package.arguments) == (f"set -e -- {installs}", arguments)


@pytest.mark.parametrize(
    "command", ["npx", "npx github:acme/server", "uvx --from git+https://example.com/a a", "uvx --index x a", "npx 'a"]
)
def test_what_no_registry_holds_is_refused(command):
    with pytest.raises(ActionError):
        package_of(command)


def test_a_schema_is_made_fit_for_every_vendor():
    node = {"type": "object", "properties": {"children": {"type": "array", "items": {"$ref": "#/$defs/Node"}}}}
    properties = {
        "tree": {"$ref": "#/$defs/Node"},
        "far": {"$ref": "https://example.com/schema"},
        "tags": {"type": "array"},
        "name": {"type": "string", "pattern": "(a+)+$"},
        "$filter": {"type": "string"},
    }
    choices = [{"properties": {"by": {"const": word}}, "required": ["by"]} for word in ("id", "name")]
    tool = defined({"$defs": {"Node": node}, "properties": properties, "required": ["name"], "oneOf": choices})
    assert tool.parameters["required"] == ["name"]
    assert tool.parameters["properties"] == {
        "by": {"anyOf": [{"const": "id"}, {"const": "name"}]},
        "tree": {"type": "object", "properties": {"children": {"type": "array", "items": {}}}, "required": []},
        "far": {},
        "tags": {"type": "array", "items": {}},
        "name": {"type": "string"},
    }
    tool.check({"name": "b", "$filter": "x", "by": "name"})
    for broken in ({"a": {"type": "text"}}, {"a": {"type": 3}}, {"a": {"$ref": 1}}):
        assert defined({"properties": broken}).fault


def test_a_tools_name_suits_every_vendor():
    assert offered_name("jira", "issue.get") == "jira__issue_get"
    first, second = (offered_name("jira", "x" * 90 + end) for end in "ab")
    assert first != second and len(first) == 64


@pytest.mark.parametrize(
    ("model", "given", "words"),
    [
        (McpServer, {}, "either `url` or `command`"),
        (McpServer, {"command": "serve", "token": "abc"}, "goes with `url`"),
        (McpServer, {"url": "https://example.com", "token": "a\nb"}, "one line"),
        (McpTools, {"reads": ["a"], "changes": ["a"]}, "also under `reads`"),
        (McpTools, {"reads": ["get_*"]}, "no pattern"),
        (McpTools, {"reads": ["a.b"], "changes": ["a_b"]}, "punctuation"),
    ],
)
def test_a_mistake_in_the_settings_is_named(model, given, words):
    with pytest.raises(ValidationError, match=words):
        model.model_validate(given)
