from dataclasses import replace

import pytest

from shmobster.gate.describe import describe_policy
from shmobster.grant import Grant
from tests.support.gate import MEMBER, PARK, REFUSE, RUN, TRUSTED, judge, settings


@pytest.mark.parametrize("command", ["rm -r build && make", "./tool > out.txt", "git commit -am x", "coproc x { :; }"])
def test_each_mode_treats_a_change_its_own_way(command):
    free = judge(command, mode="free", hosts=["example.org"], credentials={"GH_TOKEN": "value"})
    assert (free.decision, free.grant, free.changes) == (RUN, Grant(writable=True), True)
    assert judge(command).decision is PARK
    assert judge(command, mode="read-only", allow=["*"]).decision is REFUSE


@pytest.mark.parametrize(
    "command",
    [
        "curl -X POST https://example.org/",
        "pip install left-pad",
        "git push",
        'echo "$GH_TOKEN" > token',
        "git config core.pager less",
        "git remote add up ../up",
        "echo x > .git/hooks/pre-commit",
        "cp hook .git/hooks/",
        "pre-commit install",
        "git branch -m other",
        "cargo add serde",
        "uv run --with rich tool.py",
        "npx cowsay",
        "touch x; lscpu",
    ],
)
def test_free_mode_parks_what_needs_more_than_the_directory(command):
    policy = {"hosts": ["example.org"], "credentials": {"GH_TOKEN": "value"}}
    verdict = judge(command, mode="free", git={"remote.origin.url": "https://example.org/r.git"}, **policy)
    assert (verdict.decision, verdict.grant.network, verdict.grant.git_config) == (PARK, True, True)


@pytest.mark.parametrize(
    "command", ["cargo test", "uv run pytest -q", "pip install --no-index ./a.whl", "./serve & curl localhost:8000"]
)
def test_free_mode_tries_what_may_not_need_the_network(command):
    verdict = judge(command, mode="free")
    assert (verdict.decision, verdict.grant) == (RUN, Grant(writable=True))
    assert judge(command, mode="free", needs="network").decision is PARK


@pytest.mark.parametrize("needs", ["network", "credentials"])
def test_free_mode_parks_a_command_that_asks_for_more(needs):
    assert judge("./tool", mode="free", needs=needs).decision is PARK


ALLOW = ["pytest *", "make test", "uv run ruff *", "CI=1 npm test", "sh scripts/*.sh", "find *", "git config *"]


@pytest.mark.parametrize(
    "command",
    [
        "pytest",
        "pytest -k 'a; b' tests/*.py",
        "cd sub && timeout 60 pytest -q 2>&1 | tail -5",
        "pytest && make test",
        "uv run ruff format .",
        "CI=1 npm test",
        "sh scripts/lint.sh",
    ],
)
def test_an_allowed_command_runs_without_gits_config(command):
    verdict = judge(command, allow=ALLOW)
    assert (verdict.decision, verdict.grant.writable, verdict.grant.git_config) == (RUN, True, False), verdict.reason


@pytest.mark.parametrize(
    "command",
    [
        "pytest; rm x",
        "pytest\nrm x",
        "pytest & rm x",
        "pytest | tee log",
        "pytest $(rm x)",
        "pytest $(cat flags)",
        "pytest <(rm x)",
        "pytest > setup.py",
        "pytest < input",
        "LD_PRELOAD=./x.so pytest",
        "PATH=. ; pytest",
        "pytest() { rm x; }; pytest",
        "./pytest",
        "pytest-evil",
        "sudo pytest",
        "ls | xargs pytest",
        "make test deploy",
        "uv run --with x ruff check",
        "sh scripts/../other.sh",
        "find . -exec rm {} +",
        "git config core.fsmonitor ./x",
    ],
)
def test_an_allow_pattern_covers_nothing_else(command):
    assert judge(command, allow=ALLOW).decision is PARK


def test_the_reason_names_the_part_that_no_pattern_covers():
    assert "rm" in judge("pytest; rm x", allow=ALLOW).reason


@pytest.mark.parametrize(
    "command",
    [
        "uname -a",
        "ls; lscpu | head",
        "ps aux",
        "whoami",
        "cat /etc/*release",
        "cd /etc && cat passwd",
        "head </proc/cpuinfo",
        "ls /usr/bin/",
    ],
)
def test_an_inventory_waits_unless_a_trusted_user_asked(command):
    assert judge(command).decision is judge(command, mode="read-only").decision is PARK
    assert judge(command, asker=TRUSTED).decision is RUN


@pytest.mark.parametrize("command", ["cat etc/passwd", "cat /etc/hosts", "git grep /proc/cpuinfo", "make -j$(nproc)"])
def test_everyday_work_is_no_inventory(command):
    assert judge(command, mode="free").decision is RUN


def test_a_result_about_the_sandbox_says_so():
    assert "sandbox, not the machine" in judge("ps aux | grep nginx", asker=TRUSTED).notes[0]
    for command in ("du -sh /var", "cd / && du -sh ./*", "df -h", "ls /var/log", "cat /etc/hosts", "ls /proc/1"):
        assert "host_view" in judge(command, asker=TRUSTED).notes[0], command
    for command in (
        "ls",
        "df -h .",
        "du -sh /workspace ~",
        "free; vmstat",
        "ps --version",
        "du /srv/logs/a",
        "ls /tmp",
    ):
        assert judge(command, asker=TRUSTED, mounts=["/srv/logs"]).notes == (), command


def test_host_view_goes_only_to_a_read_that_asks_about_the_machine_and_can_carry_nothing_out():
    policy = {"host_view": True, "hosts": ["example.com"], "credentials": {"GH_TOKEN": "channel-value-1"}}
    for command in (
        "ps aux | grep nginx",
        "du -sh /var/*",
        "ps -p $(pgrep -n a)",
        "du -sh /storage /tmp/*",
        "ls /storage",
        "systemctl status nginx",
        "dig +short example.com",
    ):
        for asker in (TRUSTED, MEMBER):
            verdict = judge(command, asker=asker, **policy)
            assert (verdict.decision, verdict.grant, verdict.notes) == (RUN, Grant(host_view=True), ()), command
    assert judge("uptime; free -m", asker=MEMBER, **policy).decision is RUN
    assert judge("ps aux", asker=replace(MEMBER, is_outsider=True), **policy).decision is PARK
    assert "proves nothing" in judge("lsof -p $(pgrep -n a)", **policy).notes[0]
    for command in ("service nginx status", "hostname", "mount", "crontab -l", "who"):
        assert "sandbox, not the machine" in judge(command, **policy).notes[0], command
    others = (
        "ls",
        "ps aux > list",
        "ss -l; curl https://example.com",
        'dig "$(cat a).example.com"',
        "host a 192.0.2.1",
        'ss dst "$(cat a).example.com"',
    )
    for command in others:
        verdict = judge(command, asker=TRUSTED, **policy)
        assert not verdict.grant.host_view and bool(verdict.notes) == (command != "ls"), command


@pytest.mark.parametrize(
    ("command", "caveat"),
    [
        ("nohup ./serve > log 2>&1 &", "has been ended"),
        ("setsid ./serve", "has been ended"),
        ("ping -c1 example.org", "says nothing about whether a host is up"),
        ("docker ps", "may well be running"),
    ],
)
def test_a_result_that_would_mislead_carries_a_caveat(command, caveat):
    assert caveat in judge(command, hosts=["example.org"]).notes[0]


@pytest.mark.parametrize("command", ["a & b & wait", "echo 'a & b' && c 2>&1 |& d", "cat <<E\na & b\nE"])
def test_a_command_that_leaves_nothing_running_carries_none(command):
    assert judge(command).notes == ()


def test_without_a_sandbox_everything_waits_and_scope_still_holds():
    unconfined = {"config": {"sandbox": "none"}, "mode": "free", "allow": ["ls"]}
    assert judge("ls", **unconfined).decision is PARK
    assert "unconfined" in judge("touch x", **unconfined).reason
    assert judge("gh pr list -R acme/blue", **unconfined).decision is REFUSE


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("echo " + "é" * 50_000, "100,000 bytes"),
        ("true;" * 501, "more than 500"),
        ("echo $(" * 200 + "true" + ")" * 200, "deep"),
        ("echo \0", "NUL"),
        (" \n", "empty"),
    ],
    ids=range(5),
)
def test_a_command_past_a_limit_is_refused_with_the_cause(command, cause):
    verdict = judge(command)
    assert verdict.decision is REFUSE
    assert cause in verdict.reason


def account(config=None, **policy):
    return "\n".join(describe_policy(*settings(config, **policy)))


def test_the_account_names_what_the_policy_gives_and_no_path_or_value():
    credentials = {"GH_TOKEN": "first-value", "OTHER": {"file": "/srv/key", "programs": ["python3"]}}
    text = account(hosts=["a.example.org"], github_repos=["acme/red"], mounts=["/srv/logs"], credentials=credentials)
    for fact in ("a.example.org", "acme/red", "GH_TOKEN (for gh, git)", "real value a command holds: OTHER"):
        assert fact in text
    assert "/srv" not in text
    assert "first-value" not in text


def test_the_account_promises_nothing_that_would_not_run():
    assert "pytest" in account(allow=["pytest *"])
    assert "make" not in account(allow=["make && make test"])
    assert "pytest" not in account(allow=["pytest *"], mode="read-only")
    assert "at once" not in account({"sandbox": "none"}, mode="free")
