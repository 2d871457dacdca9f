import pytest

from shmobster.features.policy_edit.policy_text import Change, changed
from tests.support.projects import call
from tests.support.team import HELPER, OWNER, RED

POLICY = """\
# Payments
id:   C1    # aligned
cwd: ~/src
hosts:
    - a.example.com  # the API
    - "*.b.example.com"

# Tests only
allow: ["pytest *"]  # quick
credentials:
  GH_TOKEN: ${TOKEN}
verify:
  suite: make test  # slow
timeout: 60 # seconds
"""


def change(setting, operation, *values):
    return call("change_policy", changes=[{"setting": setting, "operation": operation, "values": values}])


@pytest.mark.parametrize(
    ("asked", "old", "new"),
    [
        (Change("hosts", "add", ("c.example.com",)), '.com"\n', '.com"\n    - c.example.com\n'),
        (Change("hosts", "remove", ("*.b.example.com",)), '    - "*.b.example.com"\n', ""),
        (Change("allow", "add", ("ruff",)), '*"]  #', '*", ruff] #'),
        (Change("timeout", "set", ("90",)), "60 #", "90 #"),
        (Change("timeout", "unset"), "timeout: 60 # seconds\n", ""),
        (Change("verify.required", "set", ("true",)), "# slow\n", "# slow\n  required: true\n"),
        (Change("env.CI", "set", ("1",)), "# seconds\n", "# seconds\nenv:\n  CI: '1'\n"),
    ],
)
def test_a_change_leaves_the_rest_of_the_file_as_it_was(asked, old, new):
    assert changed(POLICY, asked) == POLICY.replace(old, new)


def test_removing_items_keeps_the_comments_between_them():
    text = "hosts: # ours\n  - a.com # old\n  # for billing\n  - b.com\n"
    assert changed(text, Change("hosts", "remove", ("a.com",))) == "hosts: # ours\n  # for billing\n  - b.com\n"
    assert changed(text, Change("hosts", "set")) == "hosts: [] # ours\n  # for billing\n"


async def test_only_a_trusted_user_asks_for_and_approves_a_change(team):
    team.policies[RED]["approvers"] = [HELPER]
    await team.start()
    file = team.home / f"channels/{RED.lower()}.yaml"
    before = f"\ufeff# Ours\r\nid: {RED}\r\ncwd: {team.red}\r\napprovers: [{HELPER}]\r\n".encode()
    file.write_bytes(before)
    file.chmod(0o640)
    team.settings.refresh()
    job, thread = await team.ask(change("allow", "add", "touch *"), user=HELPER)
    assert "only a trusted user" in job.seen and not team.cards(thread)
    _, card = await team.park(change("allow", "add", "touch *"), user=OWNER)
    assert "+  - touch *" in card.text and str(team.root) not in card.text
    await team.click(card, user=HELPER)
    assert file.read_bytes() == before
    await team.click(card)
    assert file.read_bytes() == before + b"allow:\r\n  - touch *\r\n"
    assert file.stat().st_mode & 0o777 == 0o640
    assert team.settings.policy(RED).allow == ("touch *",)


async def test_authority_keys_and_paths_never_change_from_chat(team):
    await team.start()
    fixed = ("approvers", "self_approval", "id", "trusted_users", "credentials", "cwd", "mounts", "aws_profile")
    others = [change("env.KEY", "set", "${HOME}"), change("mode", "set", "wild"), change("hosts", "add", "a\nid: C2")]
    job, thread = await team.ask([*(change(name, "set", "x") for name in fixed), *others], user=OWNER)
    results = [message["content"] for message in job.requests[-1]["messages"] if message["role"] == "tool"]
    assert [result.startswith("Refused") for result in results] == [True] * 11
    assert not team.cards(thread) and str(team.root) not in job.seen


async def test_an_alias_cannot_carry_a_change_to_the_approvers(team):
    await team.start()
    text = f"id: {RED}\ncwd: {team.red}\nallow: &both [{HELPER}]\napprovers: *both\n"
    (team.home / f"channels/{RED.lower()}.yaml").write_text(text)
    team.settings.refresh()
    job, thread = await team.ask(change("allow", "add", "USTRANGER1"), user=OWNER)
    assert "Refused: " in job.seen and not team.cards(thread)


async def test_an_edit_by_the_operator_voids_the_card(team):
    await team.start()
    _, card = await team.park(change("timeout", "set", "5"), user=OWNER)
    file = team.home / f"channels/{RED.lower()}.yaml"
    file.write_text(file.read_text() + "\n# mine\n")
    await team.click(card)
    assert "timeout" not in file.read_text() and "# mine" in file.read_text()


async def test_a_channel_with_no_file_gets_one_and_keeps_its_directory(team):
    await team.start()
    directory = team.settings.policy("CNEW").cwd
    _, card = await team.park(change("hosts", "add", "api.example.com"), user=OWNER, channel="CNEW")
    await team.click(card)
    policy = team.settings.policies["CNEW"]
    assert (policy.hosts, policy.cwd) == (("api.example.com",), directory)
