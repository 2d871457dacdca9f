import hashlib
import json
import os
import pty
import runpy
import subprocess
import sys

import jsonschema
import pytest
import yaml

from shmobster.redaction import Redactor
from shmobster.settings.home import Home, shipped
from shmobster.settings.live import LiveSettings
from shmobster.settings.policy import Policy
from shmobster.settings.reading import read_model
from tests.support.team import ENVIRONMENT, SHMOBSTER

BARE = {name: value for name, value in ENVIRONMENT.items() if name in ("PATH", "PYTHONPATH")}


def init(home, *arguments, **variables):
    command = [*SHMOBSTER, "init", "--home", home, *arguments]
    return subprocess.run(command, env=BARE | variables, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def test_with_no_keys_it_makes_a_working_home_and_says_what_is_next(tmp_path):
    said = init(tmp_path / "my home").stdout
    settings = LiveSettings(Home(tmp_path / "my home"), Redactor())
    assert "ANTHROPIC_API_KEY" in said
    assert "From a manifest" in said
    assert (settings.config.waterfall, settings.config.slack) == ((), None)
    assert (settings.policy("terminal").cwd / "README.md").exists()
    assert "@HOME@" not in (tmp_path / "my home/config/shmobster.service").read_text()


def test_running_it_again_fills_in_keys_by_name_and_keeps_edits(tmp_path, monkeypatch):
    keys = {"OPENAI_API_KEY": "key-one-0001", "SLACK_BOT_TOKEN": "bot-0001", "SLACK_APP_TOKEN": "app-0001"}
    home = Home(tmp_path)
    init(tmp_path)
    home.config_file.write_bytes((home.config_file.read_text() + "max_steps: 7\n").replace("\n", "\r\n").encode())
    assert init(tmp_path, "--trust", "U1", "--channel", "C1", "--cwd", tmp_path / "workspace", **keys).returncode == 0
    for name, value in keys.items():
        assert value not in home.config_file.read_text()
        monkeypatch.setenv(name, value)
    settings = LiveSettings(home, Redactor())
    assert [vendor.name for vendor in settings.config.waterfall] == ["openai"]
    assert (settings.config.trusted_users, settings.config.max_steps) == (("U1",), 7)
    assert settings.config.slack.app_token.get_secret_value() == "app-0001"
    assert settings.policies["C1"].cwd == tmp_path / "workspace"
    assert "already has a policy" in init(tmp_path, "--channel", "C1", "--cwd", tmp_path).stderr


@pytest.mark.parametrize(
    "saved", ["max_steps: 7", "\ufeff# é\r\nwaterfall:\r\ntrusted_users: [ ]  # later\r\nmax_steps: 7\r\n"]
)
def test_it_fills_in_a_config_that_was_written_by_hand(tmp_path, monkeypatch, saved):
    keys = {"OPENAI_API_KEY": "key-one-0001", "SLACK_BOT_TOKEN": "bot-0001", "SLACK_APP_TOKEN": "app-0001"}
    home = Home(tmp_path)
    home.config_file.parent.mkdir()
    home.config_file.write_bytes(saved.encode())
    assert init(tmp_path, "--trust", "U1", **keys).returncode == 0
    for name, value in keys.items():
        monkeypatch.setenv(name, value)
    config = LiveSettings(home, Redactor()).config
    assert (config.trusted_users, config.max_steps, config.waterfall[0].name) == (("U1",), 7, "openai")
    assert config.slack.bot_token.get_secret_value() == "bot-0001"
    assert all(line in home.config_file.read_text() for line in ("# é", "# later") if line in saved)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_files_saved_as_utf_16_are_read_and_stay_so(tmp_path, encoding):
    home = Home(tmp_path)
    init(tmp_path)
    saved = "\ufeff# é\r\ntrusted_users: []\r\n"
    home.config_file.write_bytes(saved.encode(encoding))
    (home.channels / "ops.yaml").write_bytes("\ufeffid: C1\r\ncwd: workspace\r\n".encode(encoding))
    assert init(tmp_path, "--trust", "U1").returncode == 0
    assert home.config_file.read_bytes() == saved.replace("[]", "[U1]").encode(encoding)
    assert "already has a policy" in init(tmp_path, "--channel", "C1", "--cwd", tmp_path).stderr


def test_at_a_keyboard_a_wrong_answer_is_asked_for_again(tmp_path):
    keyboard, terminal = pty.openpty()
    answers = ["@dana", "U1, U2", "#general", "C1", str(tmp_path / "nowhere"), str(tmp_path / "workspace")]
    os.write(keyboard, "".join(f"{answer}\n" for answer in answers).encode())
    command = [*SHMOBSTER, "init", "--home", tmp_path]
    done = subprocess.run(command, env=BARE, stdin=terminal, capture_output=True, text=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    settings = LiveSettings(Home(tmp_path), Redactor())
    assert (settings.config.trusted_users, settings.policies["C1"].cwd) == (("U1", "U2"), tmp_path / "workspace")
    assert all(why in done.stdout for why in ("not a Slack member id", "not a Slack channel id", "not a directory"))
    assert "Give a channel a directory" not in done.stdout


def test_it_makes_a_private_keys_file_and_reads_it(tmp_path):
    home = Home(tmp_path)
    init(tmp_path)
    assert home.keys_file.stat().st_mode & 0o077 == 0
    home.keys_file.write_text("OPENAI_API_KEY=key-one-0001\n")
    assert "OPENAI_API_KEY" in init(tmp_path, "--quiet").stdout
    done = subprocess.run([*SHMOBSTER, "classify", "ls", "--channel", "terminal", "--home", tmp_path], env=BARE)
    assert done.returncode == 0


def test_a_new_install_refreshes_only_what_nobody_edited_or_deleted(tmp_path):
    init(tmp_path)
    record, unit = tmp_path / "config/.generated.json", tmp_path / "config/shmobster.service"
    older = hashlib.sha256(b"An older text.").hexdigest()
    record.write_text(json.dumps(json.loads(record.read_text()) | {"spine/SOUL.md": older, "spine/RUNBOOKS.md": older}))
    (tmp_path / "spine/SOUL.md").write_text("An older text.")
    (tmp_path / "spine/RUNBOOKS.md").write_text("An older text, edited.")
    (tmp_path / "config/slack-manifest.yaml").unlink()
    current = unit.read_text().replace('"PATH=', '"PATH=/opt/mine:')
    unit.write_text(current.replace(sys.executable, "/gone/bin/python"))
    assert init(tmp_path, "--quiet").stdout == "Refreshed spine/SOUL.md.\nRefreshed config/shmobster.service.\n"
    assert (tmp_path / "spine/SOUL.md").read_text() == (shipped("spine") / "SOUL.md").read_text()
    assert (tmp_path / "spine/RUNBOOKS.md").read_text() == "An older text, edited."
    assert unit.read_text() == current and not (tmp_path / "config/slack-manifest.yaml").exists()


def test_the_shipped_schemas_match_the_models():
    generated = runpy.run_path(str(shipped("config").parent / "scripts/schemas.py"))["schemas"]()
    assert generated == {name: (shipped("config") / name).read_text() for name in generated}


@pytest.mark.parametrize("path", sorted(shipped("channels").rglob("*.yaml")), ids=lambda path: path.name)
def test_each_shipped_policy_is_valid_for_the_bot_and_for_an_editor(path, tmp_path, monkeypatch):
    for name in ("PRODUCTION_READONLY_DB", "PAYMENTS_GH_TOKEN"):
        monkeypatch.setenv(name, "a-value")
    assert read_model(Policy, path, tmp_path).id
    schema = json.loads((shipped("config") / "channel.schema.json").read_text())
    jsonschema.validate(yaml.safe_load(path.read_text()), schema)
