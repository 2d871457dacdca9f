import json
import os

import pytest

from shmobster.errors import SettingsError
from shmobster.redaction import Redactor
from shmobster.settings.home import Home
from shmobster.settings.live import LiveSettings
from tests.support.servers import until
from tests.support.team import BLUE, RED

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
    settings = LiveSettings(home, Redactor())
    if settings.problems:
        raise SettingsError("\n".join(settings.problems))
    return settings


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
        ("exclude:\n  secrets\n  .env", r":3: `exclude`: YAML reads these lines as one"),
        ("exclude: >\n  secrets\n  private\n", r":3: `exclude`: YAML reads these lines as one"),
        ("exclude: secrets; private", r":3: `exclude`: write a list in brackets"),
        ("exclude: [secrets .env]", r":3: `exclude`: one entry seems to hold several"),
        ("exclude: shmobster.yaml private", r":3: `exclude`: one entry seems to hold several"),
        ("exclude: [secrets, '!secrets/public']", r":3: `exclude`: an entry cannot start with `!`"),
        ("read_channels: #ops", r":3: `#` starts a comment"),
        ("approvers: [ALICE]", r":3: `approvers`: expected .*id"),
        ("approvers: [WENDY]", r":3: `approvers`: expected .*id"),
        ("exclude: [Shmobster.yaml]", r":3: `exclude`: an entry matches nothing, and leaves shmobster.yaml readable"),
        ("exclude: [config/shmobster.yaml]", r":3: `exclude`: an entry matches nothing"),
        ("exclude: '[shmobster.yaml]'", r":3: `exclude`: an entry matches nothing"),
        ("verify: {suite: pytest, protected: infra/ migrations/}", r":3: `verify`: one entry seems to hold several"),
        ("allow_edits: src/**;docs/**", r":3: `allow_edits`: one entry seems to hold several"),
        ("setup:\n  npm ci\n  npm run build", r":3: `setup`: YAML joins these lines"),
        ("setup: >\n  npm ci\n  npm run build\nmode: draft", r":3: `setup`: YAML joins these lines"),
        ("instructions: Never post in #general", r":3: `instructions`: `#` starts a comment"),
        ("schedules:\n  - cron: 0 9 * * *\n    say: Sum up #ops", r":5: `schedules.say`: `#` starts a comment"),
        ("alerts: {from: 'app:pager'}", r":3: `alerts.from`: expected a bot's or an app's id"),
        ("hosts: [10.0.0/16]", r":3: `hosts`: .* is not an address"),
        ("hosts: [10.0.0.1-10.0.0.9]", r":3: `hosts`: .* is not an address"),
        ("hosts: [db.example.com/5432]", r":3: `hosts`: .* write a port after a colon"),
        ("github_repos: github.com/acme", r":3: `github_repos`: expected owner/name"),
        ('credentials: {A: "$PATH"}', r":3: `credentials.A`: a variable is written"),
        ('credentials: {A: "{{ PATH }}"}', r":3: `credentials.A`: a variable is written"),
        ("credentials: {DEPLOY_KEY: ~/.ssh/id_ed25519}", r":3: `credentials.DEPLOY_KEY`: this looks like a path"),
        ("credentials: {KUBECONFIG: '~/a:~/b'}", r":3: `credentials`: KUBECONFIG names several files"),
        ("credentials: {A: {value: x, programs: psql pg_dump}}", r":3: `credentials.A.programs`: expected one"),
        ("allow: &loop [*loop]", r"nest without end"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_fix_but_no_value(home, lines, error):
    with pytest.raises(SettingsError, match=f"one.yaml.*{error}") as raised:
        load(home, f"id: C1\ncwd: config\n{lines}\n")
    assert OWN_KEY not in str(raised.value)


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("exclude: |\n  # private\n  secrets\n\n  - .env", "exclude: [secrets, .env]"),
        ("exclude: #private\n  - My Secrets", "exclude: My Secrets"),
        ("github_repos: acme/payments.git", "github_repos: [acme/payments]"),
        ("read_channels: c012abcdef", "read_channels: [C012ABCDEF]"),
        ("credentials: {KUBECONFIG: ~/.kube/config}", "credentials: {KUBECONFIG: {file: ~/.kube/config}}"),
        ("credentials: {KUBECONFIG: {value: /etc/kube}}", "credentials: {KUBECONFIG: {file: /etc/kube}}"),
        ("setup: [npm ci, npm run build]", 'setup: "npm ci\\nnpm run build"'),
        ("setup: >-\n  npm ci &&\n  make\n  -j2\nmode: gated", "setup: npm ci && make -j2"),
        ("instructions: Be brief. # for now\ntimeout: 5 #seconds", "instructions: Be brief.\ntimeout: 5"),
        ("exclude: [Shmobster.yaml, '*.yaml']", "exclude:\n- Shmobster.yaml\n- '*.yaml'"),
    ],
)
def test_a_setting_as_people_type_it_means_what_they_meant(home, typed, clean):
    assert load(home, f"id: C1\ncwd: config\n{typed}\n").policy("C1") == load(
        home, f"id: C1\ncwd: config\n{clean}\n"
    ).policy("C1")


def test_defaults_fill_in_a_policy_and_give_a_channel_with_no_file_limits_but_no_access(home):
    config = "defaults: {mode: read-only, timeout: %d, hosts: b.example.com, credentials: {A: some-value-1}}"
    home.config_file.write_text(config % 5)
    settings = load(home, "id: C1\ncwd: config\nmode: gated\nhosts:\n")
    own, other = settings.policy("C1"), settings.policy("D2")
    assert (own.mode, own.timeout, own.hosts, own.secrets()) == ("gated", 5, ("b.example.com",), ["some-value-1"])
    assert (other.mode, other.timeout, other.hosts, other.credentials) == ("read-only", 5, (), {})
    home.config_file.write_text(config % 70)
    assert settings.refresh() == []
    assert settings.policy("C1").timeout == settings.policy("D2").timeout == 70


def test_only_a_variable_that_names_a_file_is_taken_for_one(home):
    policy = load(home, "id: C1\ncwd: config\ncredentials: {DBT_PROFILE: prod, A: '$ecret_no_variable'}").policy("C1")
    assert policy.secrets() == ["prod", "$ecret_no_variable"]


def test_a_fault_that_comes_from_the_defaults_says_so(home):
    home.config_file.write_text("defaults: {exclude: secrets .env}")
    with pytest.raises(SettingsError, match=r"several paths.*the config's `defaults`"):
        load(home, "id: C1\ncwd: config\n")


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        ("mcp_servers: {a: {command: x, env: {API_TOKEN: k3Jd9s0Qm2Lx8Vb7}}}", "API_TOKEN looks like a secret"),
        (f"agents: {{a: {{command: x, env: {{A: {OWN_KEY}}}}}}}", "A looks like a secret"),
        ("mcp_servers: {a: {command: npx, args: -y server}}", "each argument by itself"),
        ("registries: {pypi: 'http://mirror.example.com:simple'}", "after any colon a port"),
        ("approval_hours: 999999999", "less than or equal to"),
    ],
)
def test_a_config_that_would_be_misread_is_refused(home, lines, error):
    home.config_file.write_text(home.config_file.read_text() + lines)
    with pytest.raises(SettingsError, match=f"shmobster.yaml:2: .*{error}"):
        LiveSettings(home, Redactor())


def test_a_token_may_be_pasted_with_its_scheme(home):
    home.config_file.write_text("mcp_servers: {a: {url: 'https://mcp.example.com', token: Bearer abc123}}")
    assert LiveSettings(home, Redactor()).config.mcp_servers["a"].token.get_secret_value() == "abc123"


def test_keys_come_from_their_file_and_follow_its_edits_but_the_environment_wins(home, monkeypatch):
    monkeypatch.setattr(os, "environ", {"GIVEN": "outside"})
    home.keys_file.write_bytes("# keys\r\nexport KEPT='a$b #c'\r\nGIVEN=inside\r\n".encode("utf-8-sig"))
    settings = load(home, 'id: C1\ncwd: config\nallow: ["${KEPT}", "${GIVEN}"]\n')
    assert settings.policy("C1").allow == ("a$b #c", "outside")
    home.keys_file.write_text("KEPT=new\n")
    assert settings.refresh() == []
    assert settings.policy("C1").allow == ("new", "outside")
    home.keys_file.write_text("KEPT=new\n\nhunter2 pasted alone\n")
    (problem,) = settings.refresh()
    assert "keys.env:3: expected NAME=value" in problem and "hunter2" not in problem


@pytest.mark.parametrize("broken", ["cwd: {cwd}\nmdoe: free", "cwd: {cwd}\nhosts: [*", "cwd: {cwd}/gone"])
async def test_a_broken_policy_closes_its_own_channel_and_stays_hidden_from_the_others(team, broken):
    (nested := team.blue / "red").mkdir()
    (nested / "plan.txt").write_text("quince\n")
    del team.policies[RED]
    path = team.home / "channels/ops.yaml"
    path.write_text(f"id: {RED}\n{broken.format(cwd=nested)}\n")
    await team.start()
    assert "This channel is closed" in team.slack.said(await team.say("$ ls"))
    await until("the report", lambda: any("ops.yaml:" in w.text and "closed" in w.text for w in team.slack.writes))
    seen = team.slack.said(await team.say("$ echo $((6 * 7)); cat red/plan.txt", channel=BLUE))
    assert "42" in seen and ("quince" in seen) == ("gone" in broken)
    path.write_text(f"id: {RED}\ncwd: {nested}\n")
    await until("the mend", lambda: not team.settings.is_closed(RED))
    assert "quince" in team.slack.said(await team.say("$ cat plan.txt"))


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
