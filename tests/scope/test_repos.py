import pytest

from tests.support.gate import PARK, REFUSE, RUN, judge

REPOS = {"github_repos": ["acme/red", "acme/pay-*"]}
OURS, THEIRS = "https://github.com/acme/red.git", "https://github.com/acme/blue.git"
ORIGIN = {"remote.origin.url": OURS}
SPELLINGS = [
    "gh issue create --repo {repo} --title x",
    "gh issue create --repo={repo} --title x",
    "gh pr list -R{repo}",
    "gh pr list -R={repo}",
    "gh pr view -cR {repo} 1",
    "gh -R {repo} pr list",
    "gh pr list -R github.com/{repo}",
    "gh pr list -R https://github.com/{repo}",
    "gh pr list -R git@github.com:{repo}.git",
    "GH_REPO={repo} gh pr list",
    "export GH_REPO={repo}; gh pr merge 1",
    "env GH_REPO={repo} timeout 5 gh pr list",
    "R={repo}; gh pr list -R $R",
    "bash -c 'gh pr close 1 -R {repo}'",
    'echo "$(gh pr list -R {repo})"',
    "gh pr view https://github.com/{repo}/pull/7",
    "gh pr merge -m https://GitHub.com/{repo}/pull/7",
    "for u in https://github.com/{repo}/pull/7; do gh pr close $u; done",
    "gh pr merge -R {repo} --author-email --help",
    "gh workflow run x --json -R {repo}",
    "gh repo edit --template {repo}",
    "gh issue transfer 3 {repo}",
    "gh label clone {repo}",
    "gh repo clone {repo} into/folder",
    "gh repo view {repo}",
    "gh repo delete --yes {repo}",
    "gh repo sync --source {repo}",
    "gh repo create acme/pay-new --template {repo}",
    "gh api repos/{repo}/issues",
    "gh api -X DELETE /repos/{repo}",
    "gh api -H 'Accept: a/b' https://api.github.com/repos/{repo}/pulls?state=all",
    "gh api repos/acme/red/../../{repo}",
    "gh api repos/acme/red/%2e%2e/%2E%2E/{repo}",
    "gh api 'repos/{{owner}}/{{repo}}/../../{repo}'",
    "gh api 'search/code?q=x+repo:{repo}'",
    'gh api graphql -f query=\'{{ repository(name: "{name}", owner: "acme") {{ id }} }}\'',
    "gh api graphql -F o=acme -F n={name} -f query='query($o: String!, $n: String!) {{ repository(owner: $o, name: $n) {{ id }} }}'",  # noqa: E501
    "gh search code x --repo {repo}",
    "gh search issues x repo:{repo}",
    "gh issue list --search 'repo:{repo}'",
    "git clone https://github.com/{repo}",
    "git clone --depth 1 -b main https://x@GITHUB.com:443/{repo}.git/ here",
    "git clone --dep 1 git@github.com:{repo}.git",
    "git ls-remote ssh://git@github.com/{repo}",
    "git fetch ssh://git@ssh.github.com:443/{repo}.git main",
    "git push -f github.com:{repo} main",
    "git push --repo=https://github.com/{repo}",
    "/usr/bin/git --no-pager pull https://github.com/acme/red/../{name}",
    "git remote add other https://github.com/{repo} && git push other",
    "git remote set-url --push origin git@github.com:{repo}",
    "git config remote.origin.pushurl https://github.com/{repo}",
    "git submodule add https://github.com/{repo} lib",
    "git submodule add ../{name}.git lib",
    "git subtree push --prefix lib https://github.com/{repo} main",
    "git archive --remote=git@github.com:{repo} HEAD",
    "curl https://api.github.com/repos/{repo}",
    "curl https://raw.githubusercontent.com/{repo}/main/README.md",
    'coproc x {{ :; }}; gh pr close 1 -R {repo} -c "$(date)"',
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_a_repo_is_held_to_the_policy(spelling):
    refused = judge(spelling.format(repo="acme/blue", name="blue"), git=ORIGIN, **REPOS)
    assert refused.decision is REFUSE
    assert 'github_repos: ["acme/blue"]' in refused.reason
    listed = judge(spelling.format(repo="Acme/pay-api", name="pay-api"), git=ORIGIN, **REPOS)
    assert listed.decision is not REFUSE, listed.reason


@pytest.mark.parametrize(
    "command",
    [
        "gh repo list acme",
        "gh api orgs/acme/repos",
        "gh api user/repos",
        "gh api repositories/1234",
        "gh search code password",
        "gh gist create notes.txt",
        "gh secret set X --org acme",
        "gh api graphql -f query='{ viewer { repositories(first: 9) { nodes { name } } } }'",
        "gh api graphql -F query=@q.graphql",
        "gh repo clone red",
        'gh pr list -R "$(cat name)"',
        'git push "$(cat url)"',
        'cd "$(cat place)" && git push',
        "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=a GIT_CONFIG_VALUE_0=b git push",
        "git fetch 'ext::sh -c x'",
        "git clone https://github.com.example.org/acme/red",
        "git clone https://github.com@example.org/acme/red",
        "GH_HOST=example.org gh pr list -R acme/red",
    ],
)
def test_a_target_that_is_wider_or_cannot_be_checked_is_refused(command):
    assert judge(command, git=ORIGIN, **REPOS).decision is REFUSE


@pytest.mark.parametrize(
    "command",
    [
        "gh pr comment 1 --body https://github.com/acme/blue/pull/2",
        "gh issue close 1 -c https://github.com/acme/blue/pull/2",
        "gh issue create -t '-R acme/blue' -b x",
        "git commit -m 'see https://github.com/acme/blue'",
        "echo gh pr list -R acme/blue",
        "git push -u origin feature/x",
        'git push origin "$(git branch --show-current)"',
        'gh pr create --title x --body "$(cat body.md)"',
        "for n in 1 2; do gh pr close $n; done",
        "gh api 'repos/{owner}/{repo}/pulls'",
        "gh api user",
        "gh auth status",
        "git clone ../elsewhere",
    ],
)
def test_a_repo_that_is_only_mentioned_is_no_target(command):
    verdict = judge(command, git=ORIGIN, **REPOS)
    assert verdict.decision is not REFUSE, verdict.reason


@pytest.mark.parametrize(
    ("command", "config", "refused"),
    [
        ("git push", {"remote.origin.url": THEIRS}, True),
        ("gh pr list", {"remote.origin.url": THEIRS}, True),
        ("git log", {"remote.origin.url": THEIRS}, False),
        ("gh pr list -R acme/red", {"remote.origin.url": THEIRS}, False),
        ("gh pr view https://github.com/acme/red/pull/1", {"remote.origin.url": THEIRS}, False),
        ("git push", {"remote.origin.pushurl": THEIRS}, True),
        ("git fetch", {"remote.origin.pushurl": THEIRS}, False),
        ("git push", {"remote.upstream.url": THEIRS}, False),
        ("git fetch --all", {"remote.upstream.url": THEIRS}, True),
        ("git remote update", {"remote.upstream.url": THEIRS}, True),
        ("git fetch both", {"remote.upstream.url": THEIRS, "remotes.both": "origin upstream"}, True),
        ("gh pr list", {"remote.upstream.url": THEIRS}, True),
        ("gh pr list", {"remote.upstream.url": THEIRS, "remote.origin.gh-resolved": "base"}, False),
        ("gh pr list", {"remote.origin.gh-resolved": "acme/blue"}, True),
        ("git push", {"remote.b.url": THEIRS, "remote.pushdefault": "b"}, True),
        ("git pull", {"remote.b.url": THEIRS, "branch.main.remote": "b"}, True),
        ("git switch x && git pull", {"remote.b.url": THEIRS, "branch.x.remote": "b"}, True),
        ("git checkout -b x b/main && git push", {"remote.b.url": THEIRS}, True),
        ("git fetch", {f"url.{THEIRS}.insteadof": OURS}, True),
        ("git push", {f"url.{THEIRS}.pushinsteadof": OURS}, True),
        ("git clone hub:blue", {"url.https://github.com/acme/.insteadof": "hub:"}, True),
        ("git clone hub:red", {"url.https://github.com/acme/.insteadof": "hub:"}, False),
        ("git ship", {"alias.ship": f"push {THEIRS}"}, True),
        ("git ship", {"alias.ship": f"!git add . && git push {THEIRS}"}, True),
        ("git submodule update --init", {"submodule.lib.url": THEIRS}, True),
        ("git pull --recurse-submodules", {"submodule.lib.url": THEIRS}, True),
        ("git pull", {"submodule.lib.url": THEIRS}, False),
    ],
)
def test_a_remote_stands_for_the_url_that_git_or_gh_would_use(command, config, refused):
    assert (judge(command, git=ORIGIN | config, **REPOS).decision is REFUSE) == refused


def test_a_rewrite_that_only_an_approved_command_obeys_releases_nothing():
    config = {"remote.origin.url": THEIRS, f"url.{OURS}.insteadof": THEIRS}
    assert judge("git ls-remote", git=config, **REPOS).decision is PARK


def test_with_no_repos_listed_none_is_in_scope():
    assert judge("gh pr list -R acme/red").decision is REFUSE
    assert judge(f"git clone {OURS}", hosts=["github.com"]).decision is REFUSE


def test_a_pattern_for_a_whole_owner_covers_commands_that_span_it():
    assert judge("gh repo list acme", github_repos=["acme/*"]).decision is RUN


def test_the_policys_own_gh_repo_is_checked_too():
    assert judge("gh pr list", env={"GH_REPO": "acme/blue"}, **REPOS).decision is REFUSE


@pytest.mark.parametrize("url", ["https://git.example.org", "http://127.0.0.1:8123"])
def test_github_may_be_another_server(url):
    where = {"config": {"github": {"url": url, "api_url": f"{url}/api/v3"}}, **REPOS}
    assert judge(f"git ls-remote {url}/acme/red.git", **where).decision is RUN
    assert "acme/blue" in judge(f"git clone {url}/acme/blue.git", **where).reason
    assert "acme/blue" in judge(f"gh api {url}/api/v3/repos/acme/blue", **where).reason
    assert 'hosts: ["github.com"]' in judge(f"git clone {OURS}", **where).reason


@pytest.mark.parametrize(
    "command",
    ["git push", "git -C . push origin x", "git ship", "gh pr create -f", "gh api repos/acme/red/pulls -f head=x"],
)
def test_where_a_receipt_is_required_no_command_publishes(command):
    where = {"git": ORIGIN | {"alias.ship": "push"}, **REPOS}
    assert "receipt" in judge(command, verify={"suite": "true", "required": True}, **where).reason
    assert judge(command, verify={"suite": "true"}, **where).decision is PARK
