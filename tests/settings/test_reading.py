import json

import pytest

from shmobster.errors import SettingsError
from shmobster.redaction import Redactor
from shmobster.settings.home import Home
from shmobster.settings.live import LiveSettings
from tests.support.servers import until
from tests.support.team import RED

POLICY = "# Équipe\nid: C1\ncwd: dossier café\nhosts: [a.example.com]\nenv:\n  COUNTRY: NO\n  V: 1.10\n"
OWN_KEY = "the-bots-own-key-0001"


@pytest.fixture
def home(tmp_path):
    for folder in ("config", "channels", "dossier café"):
        (tmp_path / folder).mkdir()
    Home(tmp_path).config_file.write_text(f"waterfall: {{name: a, model: openai/a, api_key: {OWN_KEY}}}\n")
    return Home(tmp_path)


def load(home, policy, name="one.yaml"):
    (home.channels / name).write_bytes(policy if isinstance(policy, bytes) else policy.encode())
    return LiveSettings(home, Redactor())


@pytest.mark.parametrize(
    "saved",
    [
        POLICY.replace("\n", "\r\n").encode("utf-8-sig"),
        POLICY.replace("\n", "\r\n").encode("utf-16"),
        POLICY.replace("[a.example.com]", "a.example.com"),
        "---\n" + POLICY.replace("\n", "  \n") + "exclude:\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(home, saved):
    clean = load(home, POLICY).policy("C1")
    assert clean.env == {"COUNTRY": "NO", "V": "1.10"}
    assert load(home, saved).policy("C1") == clean


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        ("exlude: [secrets]", r":3: `exlude`: unknown key. Did you mean `exclude`\?"),
        ("credentials:\n  A:\n    value: x\n    program: psql", r":6: .*Did you mean `programs`"),
        ("mode: gated\nmode: free", r":4: `mode` is given twice"),
        ("mode: readonly", r":3: `mode`: .*'read-only'"),
        ("timeout: soon", r":3: `timeout`: .*number"),
        ("hosts: [*.example.org]", r":3: not valid YAML.*Quote a value that starts with \*"),
        ("env:\n\tA: b", r":4: not valid YAML.*not tabs"),
        ("approvers:\n  - U1\n  - '@alice'", r":5: `approvers`: expected one Slack member id"),
        ("aws_profile: ${NOT_SET_ANYWHERE}", r":3: \$\{NOT_SET_ANYWHERE\} is not set"),
        ("exclude: [../up]", r":3: `exclude`: expected a path inside"),
        (f"env:\n  A: {OWN_KEY}", r":3: `env`: A looks like a secret"),
        (f"credentials:\n  A: {OWN_KEY}", r":3: `credentials`: A is one of the bot's own keys"),
        ("exclude: secrets, .env", r":3: `exclude`: write a list in brackets"),
        ("exclude:\n  -secrets\n  -.env", r":4: this looks like a list"),
        ("exclude:\n  - secrets\n    - .env", r":4: this looks like a list"),
        ("exclude: [“secrets”]", r":3: .*curly quote"),
        ("exclude: [secrets\xa0]", r":3: .*non-breaking space"),
        ("credentials:\n  A: $DB_PASSWORD", r":4: a variable is written \$\{NAME\}"),
        ("aws_profile: ${PROFILE:-dev}", r":3: .*no default"),
        ("allow: &loop [*loop]", r"nest without end"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_fix_but_no_value(home, lines, error):
    with pytest.raises(SettingsError, match=f"one.yaml.*{error}") as raised:
        load(home, f"id: C1\ncwd: config\n{lines}\n")
    assert OWN_KEY not in str(raised.value)


def test_a_bare_tilde_is_not_taken_for_the_home_directory_and_the_error_says_why(home):
    with pytest.raises(SettingsError, match=r'one.yaml:2: `cwd`: .*write "~"'):
        load(home, "id: C1\ncwd: ~\n")


def test_a_file_in_another_encoding_is_refused_with_its_line(home):
    with pytest.raises(SettingsError, match=r"one.yaml:1: .*UTF-8"):
        load(home, POLICY.encode("cp1252"))


def test_a_variable_is_a_value_and_never_yaml(home, monkeypatch):
    monkeypatch.setenv("PROFILE", "a\nmode: free\r")
    policy = load(home, POLICY + "aws_profile: ${PROFILE}\nallow: echo $${HOME}\n").policy("C1")
    assert (policy.aws_profile, policy.mode, policy.allow) == ("a\nmode: free", "gated", ("echo ${HOME}",))


def test_two_files_for_one_channel_are_refused(home):
    load(home, POLICY)
    with pytest.raises(SettingsError, match="already has a policy"):
        load(home, POLICY, "two.yml")


def test_a_broken_edit_is_reported_once_and_the_last_good_policy_stays(home):
    settings = load(home, POLICY)
    (home.channels / "one.yaml").write_text("id: C1\ncwd: later\n")
    assert "no such directory" in settings.refresh()[0]
    assert settings.refresh() == []
    assert settings.policy("C1").hosts == ("a.example.com",)
    (home.root / "later").mkdir()
    assert settings.refresh() == []
    assert settings.policy("C1").cwd == home.root / "later"


def test_a_renamed_file_keeps_its_policy_and_a_deleted_one_leaves_an_empty_directory(home):
    settings = load(home, POLICY)
    (home.channels / "one.yaml").rename(home.channels / "two.yml")
    assert settings.refresh() == []
    assert settings.policy("C1").hosts
    (home.channels / "two.yml").unlink()
    settings.refresh()
    assert (settings.policy("C1").hosts, list(settings.policy("C1").cwd.iterdir())) == ((), [])


def test_a_file_that_is_still_being_written_waits(home):
    settings = load(home, POLICY + "mode: read-only\n")
    (home.channels / "one.yaml").write_text(POLICY)
    settings.refresh(quiet_seconds=600)
    assert settings.policy("C1").mode == "read-only"


async def test_a_running_bot_applies_an_edit_and_tells_the_operator_of_a_broken_one(team):
    (team.blue / "plan.txt").write_text("blueberry\n")
    await team.start()
    path = team.home / f"channels/{RED.lower()}.yaml"
    path.write_text(json.dumps({"id": RED, "cwd": str(team.blue)}))
    await until("the edit", lambda: team.settings.policy(RED).cwd == team.blue)
    path.write_text(f"id: {RED}\ncdw: /\n")
    await until("the report", lambda: any("Did you mean `cwd`" in write.text for write in team.slack.writes))
    assert "blueberry" in team.slack.said(await team.say("$ cat plan.txt"))
