"""The manual's examples, links, messages and reference tables are checked against the product."""

import ast
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from shmobster.cli import COMMANDS
from shmobster.conversation.incoming import Person
from shmobster.features.policy_edit.policy_text import LISTS, SINGLES
from shmobster.gate.commands import CommandGate
from shmobster.settings.config import Config
from shmobster.settings.credential import Credential
from shmobster.settings.learning import Agent
from shmobster.settings.policy import Policy
from shmobster.settings.reading import parse_model
from shmobster.settings.vendor import Vendor
from shmobster.shell.classify import Classifier
from shmobster.shell.rules import rule_file
from shmobster.store.ledger import LedgerEvent
from tests.support.team import ENVIRONMENT, SHMOBSTER
from tests.support.verbs import VERBS

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text() for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
SOURCES = [path.read_text() for path in ROOT.glob("shmobster/**/*.py")]
EXAMPLES = [
    pytest.param(block, id=f"{path.stem}-{number}")
    for path, text in PAGES.items()
    for number, block in enumerate(re.findall(r"```yaml\n(.*?)```", text, re.DOTALL))
]
KUBECONFIG = """
clusters: [{name: production, cluster: {server: "https://k8s.example.com"}}]
users: [{name: reader, user: {token: not-a-real-token}}]
contexts: [{name: production, context: {cluster: production, user: reader}}]
current-context: production
"""


def page(name):
    return PAGES[ROOT / "docs" / name]


def rows(name, heading):
    """The cells of each table on the page whose first column has this heading."""
    tables = re.findall(rf"^\| {heading} \|.*\n\|[-|]+\n((?:\|.*\n)+)", page(name), re.MULTILINE)
    assert tables
    lines = "".join(tables).splitlines()
    return [[cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]


def in_code(cell):
    return re.findall(r"`([^`]+)`", cell)


def named(name, heading):
    """What the first column of those tables has in backticks."""
    return {word for row in rows(name, heading) for word in in_code(row[0])}


def policy_from(block, folder, monkeypatch):
    for name in re.findall(r"\$\{(\w+)\}", block):
        monkeypatch.setenv(name, f"value-of-{name}")
    whole = block if "cwd" in yaml.safe_load(block) else f"id: C1\ncwd: .\n{block}"
    return parse_model(Policy, whole.encode(), folder / "example.yaml", folder)


def verdict(command, policy):
    gate = CommandGate(Config())
    return gate.judge(gate.analyse(command, policy), policy, Person("U1")).decision.name.lower()


@pytest.mark.parametrize("block", EXAMPLES)
def test_each_yaml_example_is_a_valid_config_policy_or_rule_file(block, tmp_path, monkeypatch):
    keys, path = set(yaml.safe_load(block)), tmp_path / "example.yaml"
    if keys & Policy.model_fields.keys() - Config.model_fields.keys():
        assert policy_from(block, tmp_path, monkeypatch).model_fields_set >= keys
    elif keys & Config.model_fields.keys():
        for name in re.findall(r"\$\{(\w+)\}", block):
            monkeypatch.setenv(name, f"value-of-{name}")
        assert parse_model(Config, block.encode(), path, tmp_path).model_fields_set == keys
    else:
        path.write_text(block)
        program = min(keys)
        assert Classifier([path]).classify(program).reason != Classifier().classify(program).reason


@pytest.mark.parametrize("command", COMMANDS)
def test_each_option_in_an_example_exists(command):
    text = "\n".join(PAGES.values()).replace("\\\n", " ")
    lines = re.findall(rf"(?:^|\| )shmobster {command}\b(.*)|`shmobster {command}\b([^`]*)`", text, re.MULTILINE)
    words = [word for line in lines for word in shlex.split("".join(line), comments=True)]
    wide = ENVIRONMENT | {"COLUMNS": "200"}
    usage = subprocess.run([*SHMOBSTER, command, "--help"], env=wide, capture_output=True, text=True, check=True).stdout
    assert lines
    assert {word for word in words if word.startswith("--")} <= set(re.findall(r"--[\w-]+", usage))


def test_each_link_leads_to_a_file_and_a_heading():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", PAGES[path], re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    broken = []
    for path, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", text):
            target = (path.parent / name).resolve() if name else path
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{path.name}: {name}#{anchor}")
    assert broken == []


def test_the_manual_and_the_code_name_only_files_that_exist():
    in_manual = re.findall(r"`((?:shmobster|scripts)/[\w./-]+)", "\n".join(PAGES.values()))
    in_source = re.findall(r"\bdocs/[\w-]+\.md", "\n".join(SOURCES))
    assert [name for name in {*in_manual, *in_source} if not (ROOT / name).exists()] == []
    assert [
        path.name for path in ROOT.glob("docs/*.md") if f"(docs/{path.name})" not in PAGES[ROOT / "README.md"]
    ] == []


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("configuration.md", Config),
        ("policies.md", Policy),
        ("vendors.md", Vendor),
        ("credentials.md", Credential),
        ("learning.md", Agent),
    ],
)
def test_a_table_of_settings_lists_exactly_the_keys_that_exist(name, model):
    assert named(name, "Key") == set(model.model_fields)


@pytest.mark.parametrize(("name", "model"), [("configuration.md", Config), ("policies.md", Policy)])
def test_a_table_of_settings_gives_each_default(name, model):
    for key, stated, _ in rows(name, "Key"):
        field = model.model_fields[key.strip("`")]
        default = None if field.is_required() or field.default_factory else field.default
        default = list(default) if isinstance(default, tuple) else default
        assert yaml.safe_load(stated.strip("`")) == (default if default is False else default or None), key


def test_the_tables_of_verbs_tools_subcommands_and_events_are_complete_and_exact():
    tools = re.findall(r'\b(?:Tool\.of|ToolSpec)\(\s*"(\w+)"', "\n".join(SOURCES))
    assert named("chat.md", "Verb") == {verb.usage for verb in VERBS}
    assert named("tools.md", "Tool") == set(tools)
    assert named("cli.md", "Subcommand") == set(COMMANDS)
    assert named("records.md", "Event") == set(LedgerEvent)


def test_the_format_of_rules_and_the_keys_that_chat_can_change_are_complete_and_exact():
    assert named("classifier.md", "Key") == {*rule_file._TEXTS, *rule_file._CONTAINERS}
    assert named("classifier.md", "In `is`") == rule_file._CHOICES["is"]
    listed = in_code(re.search(r"Chat can change (.*?)\.\s", page("tools.md"), re.DOTALL)[1])
    assert set(listed) == {"env", *(key.partition(".")[0] for key in (*LISTS, *SINGLES))}


def test_the_examples_of_reads_and_of_allow_get_their_verdicts(tmp_path):
    for read, unproved, _ in rows("classifier.md", "Read"):
        effects = [Classifier().classify(cell.strip("`")).effect.name for cell in (read, unproved)]
        assert effects == ["READ", "UNKNOWN"], read
    for pattern, covered, others in rows("gate.md", "Pattern"):
        policy = Policy(id="C1", cwd=tmp_path, allow=in_code(pattern))
        assert {verdict(command, policy) for command in in_code(covered)} == {"run"}, pattern
        assert {verdict(command, policy) for command in in_code(others)} == {"park"}, pattern


def test_the_on_call_guides_commands_get_its_verdicts(tmp_path, monkeypatch):
    guide = page("on-call-channel.md")
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "keys").mkdir()
    (tmp_path / "keys/production.kubeconfig").write_text(KUBECONFIG)
    policy = policy_from(re.search(r"```yaml\n(.*?)```", guide, re.DOTALL)[1], tmp_path, monkeypatch)
    stated = dict(re.findall(r"^shmobster classify .* '(.*)' +# (\w+)", guide, re.MULTILINE))
    assert stated and stated == {command: verdict(command, policy) for command in stated}


def test_each_message_under_troubleshooting_is_in_the_source():
    texts = []
    for node in (node for source in SOURCES for node in ast.walk(ast.parse(source))):
        if isinstance(node, ast.JoinedStr):
            texts.append("".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            texts.append(node.value)
    everything = "\0".join(texts)
    quoted = [re.findall(r'"([^"]+)"', row[0]) for row in rows("troubleshooting.md", "Message")]
    assert all(quoted)
    patterns = ["[^\0]*".join(map(re.escape, message.strip("…").split("…"))) for row in quoted for message in row]
    assert [pattern for pattern in patterns if not re.search(pattern, everything)] == []
