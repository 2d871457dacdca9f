"""The manual's examples, links and reference tables are checked against the product."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from shmobster.cli import COMMANDS
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy
from shmobster.settings.reading import parse_model
from shmobster.shell.classify import Classifier
from tests.support.team import ENVIRONMENT, SHMOBSTER
from tests.support.verbs import VERBS

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
EXAMPLES = [
    pytest.param(block, id=f"{path.stem}-{number}")
    for path, text in PAGES.items()
    for number, block in enumerate(re.findall(r"```yaml\n(.*?)```", text, re.DOTALL))
]


@pytest.mark.parametrize("block", EXAMPLES)
def test_each_yaml_example_is_a_valid_config_policy_or_rule_file(block, tmp_path, monkeypatch):
    for name in re.findall(r"\$\{(\w+)\}", block):
        monkeypatch.setenv(name, f"value-of-{name}")
    keys, path = set(yaml.safe_load(block)), tmp_path / "example.yaml"
    if keys & Config.model_fields.keys():
        assert parse_model(Config, block.encode(), path, tmp_path).model_fields_set == keys
    elif keys & Policy.model_fields.keys():
        whole = block if "cwd" in keys else f"id: C1\ncwd: .\n{block}"
        assert parse_model(Policy, whole.encode(), path, tmp_path).model_fields_set >= keys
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


@pytest.mark.parametrize(("page", "model"), [("configuration.md", Config), ("policies.md", Policy)])
def test_the_reference_lists_exactly_the_keys_that_exist(page, model):
    assert set(re.findall(r"^\| `(\w+)` \|", PAGES[ROOT / "docs" / page], re.MULTILINE)) == set(model.model_fields)


def test_each_verb_and_each_page_is_listed():
    assert [verb.usage for verb in VERBS if f"`{verb.usage}`" not in PAGES[ROOT / "docs/chat.md"]] == []
    assert [path.name for path in ROOT.glob("docs/*.md") if path.name not in PAGES[ROOT / "README.md"]] == []
