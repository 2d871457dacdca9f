import pytest
import yaml

from shmobster.settings.home import Home
from shmobster.settings.policy import Policy
from shmobster.settings.template import add_channel
from tests.support.git_server import commit, git

PIP = "python3 -m venv .venv && .venv/bin/pip install"
GO = "go mod download && go list -e -export -deps -test ./... >/dev/null"
PYTEST = ".venv/bin/python -m pytest -q"


@pytest.mark.parametrize(
    ("files", "setup", "suite"),
    [
        (
            {"pyproject.toml": "[project.optional-dependencies]\ntest = []", "tests/a.py": ""},
            f"{PIP} -e '.[test]' pytest",
            PYTEST,
        ),
        ({"requirements.txt": ""}, f"{PIP} -r requirements.txt", None),
        ({"package.json": '\ufeff{"scripts": {"test": "jest"}}', "package-lock.json": ""}, "npm ci", "npm test"),
        ({"go.mod": "", "Cargo.toml": ""}, f"{GO} && cargo fetch", "go test ./... && cargo test --offline"),
        ({"package.json": "{", "pyproject.toml": "[tool.ruff]"}, "", None),
    ],
)
def test_a_new_channel_gets_a_draft_policy_for_a_project_that_is_recognised(tmp_path, files, setup, suite):
    commit(tmp_path / "project", files)
    (home := Home(tmp_path / "home")).channels.mkdir(parents=True)
    policy = Policy.model_validate(yaml.safe_load(add_channel(home, "C1", tmp_path / "project").read_text()))
    assert (policy.mode, policy.setup) == ("draft" if setup else "gated", setup)
    assert (policy.verify and (policy.verify.base, policy.verify.suite)) == (suite and ("main", suite))


@pytest.mark.parametrize(
    ("origin", "repos"),
    [
        ("https://me:secret@example.com/acme/pay.js.git", ["acme/pay.js"]),
        ("git@example.com:acme/pay", ["acme/pay"]),
        ("/srv/acme/pay.git", []),
    ],
)
def test_the_lines_for_pull_requests_are_offered_but_switched_off(tmp_path, origin, repos):
    commit(tmp_path / "project", {"go.mod": ""})
    git(tmp_path / "project", "remote", "add", "origin", origin)
    (home := Home(tmp_path / "home")).channels.mkdir(parents=True)
    text = add_channel(home, "C1", tmp_path / "project").read_text()
    assert "github_repos" not in yaml.safe_load(text) and "secret" not in text
    assert yaml.safe_load(text.replace("# github_repos", "github_repos")).get("github_repos", []) == repos
