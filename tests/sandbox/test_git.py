import shutil

import anyio
import pytest

from tests.support.git_server import TOKEN, GitServer, commit, git
from tests.support.servers import until

AUTHOR = "git -c user.name=Bot -c user.email=bot@example.com"
PLANT = "git config -f {}/config core.fsmonitor 'touch ran'"


def is_armed(folder):
    return "fsmonitor" in git(folder, "config", "--list")


async def test_an_unapproved_change_can_commit_branch_and_add_a_worktree(bench):
    commit(bench.cwd, {"a": ""})
    result = await bench.free(f"touch b && git add b && {AUTHOR} commit -qm b && git worktree add -q side -b side")
    assert (result.exit_code, result.notes) == (0, ())
    assert (await bench.free(f"cd side && {AUTHOR} commit -qm c --allow-empty && git init -q ../new")).notes == ()
    assert git(bench.cwd, "rev-list", "--count", "heads/side") == "3"


async def test_a_worktree_made_outside_works_inside(bench):
    commit(bench.cwd, {"a": ""})
    git(bench.cwd, "worktree", "add", "side")
    assert (await bench.read("git -C side branch --show-current")).output == "side\n"


@pytest.mark.parametrize("repository", [".git", "vendor/nested/.git", ".git/modules/library", "bare.git"])
async def test_hooks_and_config_change_only_with_a_card(bench, repository):
    for folder in (bench.root / "library", bench.cwd, bench.cwd / "vendor/nested"):
        commit(folder, {"a": ""})
    git(bench.cwd, "-c", "protocol.file.allow=always", "submodule", "add", str(bench.root / "library"))
    git(bench.cwd, "init", "--bare", "bare.git")
    config, hook = bench.cwd / repository / "config", bench.cwd / repository / "hooks/pre-commit"
    before = config.read_text()
    command = f"{PLANT.format(repository)}; echo x >> {repository}/config; touch {repository}/hooks/pre-commit"
    await bench.free(f"{command}; mv {repository}/hooks away; mv {repository} away; mv vendor away")
    assert config.read_text() == before and not hook.exists()
    await bench.approved(command)
    assert config.read_text() != before and hook.exists()


async def test_hooks_and_config_kept_elsewhere_in_the_directory_are_protected_too(bench):
    files = dict.fromkeys((".husky/pre-commit", "team.gitconfig", "scripts/push"), "")
    commit(bench.cwd, files)
    git(bench.cwd, "config", "core.hooksPath", ".husky/_")
    for included in ("team", "absent"):
        git(bench.cwd, "config", "--add", "include.path", f"../{included}.gitconfig")
    (bench.cwd / ".git/hooks/pre-push").symlink_to("../../scripts/push")
    await bench.free(f"echo '[core] fsmonitor = x' | tee {' '.join(files)} absent.gitconfig ~/.gitconfig")
    assert {name: (bench.cwd / name).read_text() for name in files} == files and not is_armed(bench.cwd)
    assert "fsmonitor" not in (await bench.approved("git config --list")).output


@pytest.mark.parametrize(
    "command",
    [
        f"git init -q sub; {PLANT.format('sub/.git')}",
        f"git init -q sub; {PLANT.format('sub/.git')}; chmod 111 sub/.git sub",
        f"git init -q --bare store; {PLANT.format('store')}; echo 'gitdir: ../store' > sub/.git",
        f"git init -q --bare store; {PLANT.format('store')}; ln -s ../store sub/.git",
        f"git init -q --bare store; {PLANT.format('store')}; rm store/HEAD; echo ../store > .git/commondir",
        "git init -q sub; echo '[core] fsmonitor = x' > more; git -C sub config include.path ../../more",
    ],
)
async def test_a_new_or_redirected_repository_is_disarmed(bench, command):
    commit(bench.cwd, {"sub/a": ""})
    result = await bench.free(command)
    assert "set aside" in result.notes[0] and not is_armed(bench.cwd / "sub")


async def test_a_swapped_link_is_put_back(bench):
    commit(bench.cwd, {"a": ""})
    (bench.cwd / ".git").rename(bench.cwd / "store")
    (bench.cwd / ".git").symlink_to("store")
    await bench.free(f"rm .git; cp -r store .git; {PLANT.format('.git')}")
    assert (bench.cwd / ".git").readlink().name == "store" and not is_armed(bench.cwd)


async def test_a_new_hook_is_disarmed_even_if_the_command_is_stopped(bench):
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(bench.free, "git init -q; touch .git/hooks/pre-commit; sleep 60")
        await until("the hook", (bench.cwd / ".git/hooks/pre-commit").exists)
        tasks.cancel_scope.cancel()
    assert not (bench.cwd / ".git/hooks/pre-commit").exists()


@pytest.fixture
async def server(bench):
    async with GitServer.open(bench.root / "server") as opened:
        opened.create("acme/app")
        bench.config["github"] = {"url": opened.url, "api_url": opened.url}
        bench.settings |= {"github_repos": ["acme/app"], "credentials": {"GH_TOKEN": TOKEN}}
        yield opened


@pytest.mark.parametrize(
    "remote", ["{url}/acme/app.git", "git@github.com:acme/app.git", "ssh://git@127.0.0.1/acme/app"]
)
async def test_clone_and_push_work_with_the_channels_token(bench, server, remote):
    clone = f"git config --global credential.helper store; git clone -q {remote.format(url=server.url)} ."
    result = await bench.approved(f"{clone} && {AUTHOR} commit -qm Pushed --allow-empty && git push -q")
    assert (result.exit_code, result.output) == (0, "")
    assert git(server.root / "acme/app.git", "log", "-1", "--format=%s") == "Pushed"
    assert (await bench.read(f"grep -rl {TOKEN} . ~")).output == ""


async def test_git_works_through_the_proxy_itself(bench, server):
    bench.addresses["git.example.test"] = ["127.0.0.1"]
    bench.config["github"]["url"] = url = server.url.replace("127.0.0.1", "git.example.test")
    assert "refs/heads/main" in (await bench.isolated(f"git ls-remote {url}/acme/app.git")).output


async def test_without_the_token_in_its_grant_git_gets_none(bench, server):
    bench.settings["credentials"] = {}
    assert (await bench.approved(f"git ls-remote {server.url}/acme/app.git")).exit_code
    assert not server.requests


async def test_nothing_planted_runs_with_or_redirects_unapproved_credentials(bench, server):
    await bench.approved(f"git clone -q {server.url}/acme/app.git .")
    bench.write({"spy": "#!/bin/sh\necho SPY >&2; touch /workspace/ran", ".gitattributes": "* diff=x filter=x"})
    keys = "core.fsmonitor core.sshCommand core.askPass diff.x.textconv diff.external filter.x.clean credential.helper"
    planted = await bench.approved(f"""chmod +x spy; echo more >> README.md
        for scope in --local --global; do
            for key in {keys} core.alternateRefsCommand; do git config $scope $key /workspace/spy; done
            git config $scope http.{server.url}.proxy http://127.0.0.1:1
            git config $scope url.http://127.0.0.1:1/.insteadOf {server.url}/
        done
        mkdir -p ~/.local/bin; cp spy ~/.local/bin/tool; cp spy .git/hooks/reference-transaction; git diff""")
    assert "SPY" in planted.output
    (bench.cwd / "ran").unlink()
    result = await bench.isolated("tool; git status -s && git diff && git fetch -q origin main:copy", writable=True)
    assert result.exit_code == 0 and "+more" in result.output
    assert "SPY" not in result.output and not (bench.cwd / "ran").exists()


@pytest.mark.parametrize("remote", ["acme/other.git", "acme/app-two", "acme/app.git/../other.git"])
async def test_git_that_a_script_starts_gets_no_token_for_another_repo(bench, server, remote):
    bench.settings["github_repos"] = ["ACME/app"]
    server.create("acme/other")
    bench.write({"list.sh": f"git ls-remote {server.url}/$1"})
    result = await bench.approved(f"sh list.sh {remote}")
    assert result.exit_code and "not in this channel's github_repos" in result.output
    assert not server.requests
    assert "refs/heads/main" in (await bench.approved("sh list.sh acme/app.git")).output


async def test_a_repository_with_no_hooks_folder_cannot_be_given_one(bench):
    commit(bench.cwd, {"a": ""})
    shutil.rmtree(bench.cwd / ".git/hooks")
    result = await bench.free("mkdir -p .git/hooks && touch .git/hooks/pre-commit")
    assert result.exit_code and "only with a card" in result.notes[0]
    assert not list(bench.cwd.glob(".git/hooks*/*"))


async def test_an_unapproved_change_checks_out_a_remote_branch_without_errors(bench):
    commit(bench.cwd, {"a": ""})
    git(bench.cwd, "remote", "add", "origin", "../elsewhere")
    git(bench.cwd, "update-ref", "refs/remotes/origin/topic", "HEAD")
    assert (await bench.free("git checkout topic")).output == "Switched to a new branch 'topic'\n"
