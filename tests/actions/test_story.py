from tests.support.fake_github import REPO, FakeGitHub
from tests.support.git_server import TOKEN, git
from tests.support.projects import FIXED, PROJECT, REGRESSION, SUITE, call, edit, write
from tests.support.team import MEMBER

TRACE = """Checkout is a cent short:
Traceback (most recent call last):
  File "checkout.py", line 9, in charge
    assert cents(19.99) == 1999
AssertionError"""


async def test_a_stack_trace_becomes_a_pull_request(team):
    async with FakeGitHub.open(team.root / "github", tls=True) as github:
        github.host(team, PROJECT)
        await team.start()
        job, thread = await team.ask(
            ["grep -rn 'def cents' .", call("read_file", path="money.py")],
            call("start_branch", name="fix-rounding"),
            [edit("money.py", "int(", "round("), *(write(*file) for file in REGRESSION.items()), SUITE],
            [
                "git add -A && git commit -m 'Round to the nearest cent'",
                "git push -u origin fix-rounding",
                f"gh pr create --repo {REPO} --head fix-rounding --base main --title 'Round cents' --body Fixed",
            ],
            text=TRACE,
        )
        for number in range(2):
            await team.click(team.cards(thread)[number])

        assert len(team.cards(thread)) == 2
        assert "return int(amount * 100)" in job.seen and "Ran 3 tests" in job.seen
        assert [pull["title"] for pull in github.pulls] == ["Round cents"], team.slack.said(thread)
        assert f"{REPO}/pull/1" in team.slack.said(thread) and job.answer in team.slack.said(thread)
        assert git(github.bare, "show", "fix-rounding:money.py") == FIXED.strip()
        assert MEMBER in git(github.bare, "log", "-1", "--format=%B", "fix-rounding")
        assert TOKEN not in job.seen + team.slack.said(thread)
