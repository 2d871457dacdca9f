import pytest

from shmobster.grant import IN_DRAFT, Grant
from tests.support.gate import PARK, RUN, judge

POLICY = {
    "mode": "draft",
    "hosts": ["app.test"],
    "github_repos": ["acme/pay"],
    "credentials": {"GH_TOKEN": "quince-quince"},
    "allow": ["make *"],
    "git": {"remote.origin.url": "https://github.com/acme/pay.git"},
}


@pytest.mark.parametrize(
    "command",
    [
        "git add -A && git commit -m Fix",
        "git config user.name x; echo true > .git/hooks/pre-commit",
        "make deploy",
        "python3 -m pip install rich",
        ".venv/bin/pip install -e .",
        "npm install left-pad && npm test",
        "npx jest",
        "uv add rich",
        "cargo test",
        "go get example.com/mod && go test ./...",
        "mvn -q verify",
        "./gradlew test",
        "tox -e py",
        "bundle install",
        "python3 -m http.server & sleep 1; curl localhost:8000",
    ],
)
def test_what_needs_only_the_registries_runs_in_the_draft_and_gets_no_more(command):
    verdict = judge(command, **POLICY)
    assert (verdict.decision, verdict.grant) == (RUN, IN_DRAFT)


@pytest.mark.parametrize(
    "command",
    ["git push origin fix", "curl -d x https://app.test", "gh pr close 1", "touch x; uname -a", "gh auth token > t"],
)
def test_what_needs_more_waits(command):
    assert judge(command, **POLICY).decision is PARK


def test_asking_for_the_network_costs_a_card_unless_it_is_for_a_registry():
    assert judge("./fetch.sh", needs="network", **POLICY).decision is PARK
    assert judge("pip install rich", needs="network", **POLICY).grant == IN_DRAFT
    assert judge("npm view left-pad", needs="network", **POLICY).grant == Grant(registries=True)
    assert judge("touch x", config={"sandbox": "none"}, **POLICY).decision is PARK
