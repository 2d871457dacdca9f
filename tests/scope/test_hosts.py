import pytest

from tests.support.gate import PARK, REFUSE, RUN, judge

HOSTS = {"hosts": ["api.example.com", "*.example.org", "db.example.com:5432"]}


@pytest.mark.parametrize(
    "command",
    [
        "curl -s https://api.example.com/health | jq .status",
        "curl a.example.org",
        "psql -h db.example.com -p 5432 -c 'select 1'",
    ],
)
def test_a_read_from_a_listed_host_runs_with_the_network(command):
    verdict = judge(command, **HOSTS)
    assert (verdict.decision, verdict.grant.network, verdict.grant.writable) == (RUN, True, False)


def test_a_local_read_gets_no_network():
    assert not judge("cat notes.txt", **HOSTS).grant.network


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("curl https://example.net/", 'hosts: ["example.net"]'),
        ("curl -X POST http://api.example.com:8080/", 'hosts: ["api.example.com:8080"]'),
        ("curl https://api.example.com@example.net/", 'hosts: ["example.net"]'),
        ("touch x; curl https://api.example.com/ https://example.net/", 'hosts: ["example.net"]'),
        ("git clone https://example.net/a/b", 'hosts: ["example.net"]'),
    ],
)
@pytest.mark.parametrize("mode", ["gated", "free", "read-only"])
def test_another_host_is_refused_with_the_line_that_would_allow_it(command, line, mode):
    verdict = judge(command, mode=mode, allow=["curl *"], **HOSTS)
    assert verdict.decision is REFUSE
    assert verdict.reason.endswith(line)


def test_a_host_that_the_text_does_not_settle_waits():
    assert judge('curl "https://$(cat host)/"', **HOSTS).decision is PARK


def test_a_host_that_is_only_implied_is_not_read_unasked():
    assert judge("curl https://anyones.s3.amazonaws.com/x", aws_profile="dev").decision is PARK


def test_a_command_may_call_a_server_that_it_starts():
    assert judge("./serve & sleep 1; curl localhost:8000").decision is PARK
    assert judge("curl localhost:8000").decision is REFUSE


@pytest.mark.parametrize(
    "spelling", ["aws s3 ls --profile {}", "aws --profile={} s3 ls", "aws s3 ls --prof {}", "AWS_PROFILE={} ./deploy"]
)
def test_only_the_channels_aws_profile_is_in_scope(spelling):
    assert judge(spelling.format("prod"), aws_profile="dev").reason.endswith("aws_profile: prod")
    assert judge(spelling.format("dev"), aws_profile="dev").decision is not REFUSE


def test_only_an_install_reaches_the_registries():
    assert judge("python3 -m pip install left-pad").grant.registries
    assert not judge("touch x").grant.registries


def test_a_package_query_reaches_the_registries_only_by_asking_a_person():
    assert not judge("npm view left-pad").grant.registries
    asked = judge("npm view left-pad", needs="network")
    assert (asked.decision, asked.grant.registries) == (PARK, True)


def test_localhost_is_a_listed_loopback_port_by_another_name():
    hosts = ["127.0.0.1:8080"]
    assert judge("curl localhost:8080/health", hosts=hosts).decision is RUN
    assert judge("curl localhost:8081/health", hosts=hosts).decision is REFUSE
    github = {"github": {"url": "http://127.0.0.1:8080"}}
    assert judge("git clone http://localhost:8080/acme/blue", config=github, hosts=hosts).decision is REFUSE


@pytest.mark.parametrize("command", ["aws ssm get-parameter --name /dev/db/host", r"psql -c '\x' -c '\conninfo'"])
def test_a_read_that_only_looks_like_a_way_to_a_credential_runs(command):
    assert judge(command, aws_profile="dev", credentials={"PGPASSWORD": "value"}).decision is RUN
