"""What runs is what the card showed: the same refs, commits and code."""

import py_compile

import pytest

from shmobster.errors import ActionError
from shmobster.gate.aims import ClientSettings, describe_aims
from shmobster.gate.facts import Checkout
from shmobster.gate.pushes import DELETED, pushes_of
from shmobster.gate.refs import Refs, Repository, changing_git_calls
from shmobster.shell.analysis import analyse
from tests.support.gate import make_repo, settings
from tests.support.git_server import commit, git

REFS = {"heads/main": "m", "heads/topic": "t", "tags/v1": "a", "tags/light": "m", "remotes/origin/gone": "g"}


def sent(command, **config):
    entries = (("remote.origin.url", "https://github.com/acme/red.git"), *config.items())
    ids = {f"refs/{name}": commit for name, commit in REFS.items()}
    refs = Refs(Repository(".git", Checkout(entries, branch="main"), ids, frozenset({"refs/tags/v1"}), {"HEAD~1": "p"}))
    *earlier, push = changing_git_calls(analyse(command).steps)
    for call in earlier:
        refs.apply(call)
    updates = [one.update({}) for one in pushes_of(push, refs, settings()[0].github)]
    assert {update.repo for update in updates} <= {"acme/red"}
    return " ".join(f"{u.ref.removeprefix('refs/')}={u.commit.replace(DELETED, 'none') or 'new'}" for u in updates)


@pytest.mark.parametrize(
    ("command", "updates"),
    [
        ("git push", "heads/main=m"),
        ("git push -u origin HEAD +topic:other tag v1", "heads/main=m heads/other=t tags/v1=a"),
        ("git push origin HEAD~1:refs/heads/old missing", "heads/old=p"),
        ('git push origin "$(git branch --show-current)"', "heads/main=m"),
        ("git push origin --delete gone v1", "heads/gone=none tags/v1=none"),
        ("git push --all --prune", "heads/main=m heads/topic=t heads/gone=none"),
        ("git push --tags", "tags/v1=a tags/light=m"),
        ("git push --follow-tags", "heads/main=m tags/v1=a"),
        ("git commit -m topic && git push origin main topic", "heads/main=new heads/topic=t"),
        ("git switch -c fix topic && make && git push origin HEAD", "heads/fix=t"),
        ("git checkout topic; git pull; git branch -M next; git push", "heads/next=new"),
        (
            "git checkout -- topic; git tag -m x v2; git tag v3; git push origin @ v2 v3",
            "heads/main=m tags/v2=new tags/v3=m",
        ),
        ("git subtree push --prefix docs origin pages", "heads/pages=new"),
    ],
)
def test_a_push_is_worked_out_as_git_would(command, updates):
    assert sent(command) == updates


def test_the_config_can_send_a_branch_elsewhere_and_a_computed_ref_gets_no_card():
    assert sent("git push", **{"push.default": "upstream", "branch.main.merge": "refs/heads/live"}) == "heads/live=m"
    assert sent("git push origin topic", **{"remote.origin.push": "refs/heads/*:refs/for/*"}) == "for/topic=t"
    with pytest.raises(ActionError, match="Write the branch out"):
        sent('git push origin "$(cat name)"')


async def test_a_card_shows_the_diff_and_the_commits_and_is_void_once_they_move(team):
    commit(team.red, {"a.txt": "old line\n", ".gitignore": "remote.git\n*.log\n"})
    git(team.red, "init", "-q", "--bare", "remote.git")
    make_repo(team.red, origin="./remote.git")
    git(team.red, "push", "-q", "origin", "main")
    git(team.red, "commit", "--allow-empty", "-m", "Not pushed yet")
    (team.red / "a.txt").write_text("new line\n")
    (team.red / "b.txt").write_text("fresh file\n")
    await team.start()
    steps = ["git checkout -b fix && git add -A", "git commit -m Mend", "git push -u origin HEAD"]

    _, card = await team.park(steps)
    for fact in ("2 files changed", "+new line", "+fresh file", "1 commit and what this card makes", "Not pushed yet"):
        assert fact in card.text
    (team.red / "b.txt").write_text("swapped\n")
    await team.click(card)
    assert "what the commit records changed" in team.slack.said(card.thread)

    for command, what in (("git push -f origin HEAD", "what the push sends"), ("git reset --hard HEAD~1", "HEAD")):
        _, card = await team.park(command)
        git(team.red, "commit", "--allow-empty", "-m", "Made after the card")
        await team.click(card)
        assert f"{what}" in team.slack.said(card.thread).partition("changed after the card was shown")[0][-40:]
    assert git(team.red / "remote.git", "rev-list", "--all", "--count").strip() == "1"

    _, card = await team.park(steps)
    (team.red / "app.log").write_text("grown")
    await team.click(card)
    assert git(team.red / "remote.git", "show", "fix:b.txt").strip() == "swapped"


async def test_code_that_appears_after_a_card_does_not_ride_on_it_and_data_may_change(team):
    (team.red / "node_modules/left").mkdir(parents=True)
    (team.red / "logs").mkdir()
    (team.red / ".env").write_text("API_TOKEN=some-long-value-123\n")
    (team.red / "helper.py").write_text("WORD = 'shown'\n")
    await team.start()
    command = "python3 -c 'import helper; open(helper.WORD, \"w\")'"
    for planted in ("json.py", "node_modules/left/index.js", "pytest.ini", "helper.py"):
        _, card = await team.park(command)
        with (team.red / planted).open("a") as file:
            file.write("# more\n")
        await team.click(card)
        assert f"{planted} changed after the card was shown" in team.slack.said(card.thread)
    assert not (team.red / "shown").exists()

    _, card = await team.park(command)
    for data in ("app.log.1", "nohup.out", "logs/current", "events.json", "notes.md"):
        (team.red / data).write_text("grown")
    (team.red / "helper.py").touch()
    await team.click(card)
    assert (team.red / "shown").exists()

    [cache] = (team.red / "__pycache__").glob("helper.*.pyc")
    _, card = await team.park(command)
    (other := team.red / "other.txt").write_text("WORD = 'planted'\n")
    py_compile.compile(other, cache, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    (team.red / "shown").unlink()
    await team.click(card)
    assert (team.red / "shown").exists() and not (team.red / "planted").exists()


KUBECONFIG = """
current-context: live
contexts:
  - {name: live, context: {cluster: prod-eu, namespace: shop}}
  - {name: test, context: {cluster: staging}}
"""
AWS_CONFIG = "[profile ops]\nregion = eu-west-1\nrole_arn = arn:aws:iam::123456789012:role/ops\n"


@pytest.mark.parametrize(
    ("command", "told"),
    [
        ("kubectl get pods; kubectl delete pod a", "`kubectl delete` acts on namespace `shop`, cluster `prod-eu`."),
        ("kubectl --context test delete pod a", "`kubectl delete` acts on namespace `default`, cluster `staging`."),
        ("kubectl delete pods --all -A", "`kubectl delete` acts on every namespace, cluster `prod-eu`."),
        (
            'helm rollback a -n "$(cat n)"',
            "`helm rollback` acts on namespace `$(cat n)` (decided when it runs), cluster `prod-eu`.",
        ),
        (
            "aws s3 rb s3://a --region us-east-2",
            "`aws s3 rb` acts on account `123456789012`, profile `ops`, region `us-east-2`.",
        ),
        ("psql \"$DATABASE_URL\" -c 'drop table a'", "`psql` acts on database `orders`, host `db.example.com`."),
        ("PGDATABASE=a psql -h b -d c -c vacuum", "`psql` acts on database `c`, host `b`."),
        ("touch a", ""),
    ],
)
def test_a_card_names_what_the_command_acts_on(command, told):
    url = "postgres://app:some-password@db.example.com/orders"
    _, policy = settings(aws_profile="ops", credentials={"DATABASE_URL": url})
    assert " ".join(describe_aims(analyse(command).steps, policy, ClientSettings(KUBECONFIG, AWS_CONFIG))) == told
