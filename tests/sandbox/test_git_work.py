"""Git does inside what it does outside, or stops and says why."""

import contextlib
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import anyio
import pytest

from shmobster.redaction import Redactor
from shmobster.sandbox.sandbox import Sandbox
from shmobster.settings.config import Config
from shmobster.settings.home import Home
from tests.support.git_server import commit, git
from tests.support.servers import until

GIT = "git -c user.name=Bot -c user.email=bot@example.com"


@pytest.fixture
def person(tmp_path, monkeypatch, bench):
    """Runs a script outside, as the bot's account, whose git config is the test's own."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")

    def run(script):
        return subprocess.run(["bash", "-ec", script], cwd=bench.cwd, capture_output=True, text=True, check=True).stdout

    run("git config --global user.name A; git config --global user.email a@example.com; git init -qb main")
    return run


@pytest.mark.parametrize("scope", ["", "--local"])
async def test_lfs_keeps_pointers_in_git_and_content_on_disk(bench, person, scope):
    person(f"git lfs install {scope}; git lfs track '*.bin'; seq 9999 > a.bin; git add -A; git commit -qm a")
    person("touch -d yesterday a.bin; git init -q --bare .git/hub")
    assert (await bench.read("git status -s; git diff; git lfs ls-files -n")).output == "a.bin\n"
    work = f"seq 5000 > b.bin; git add -A; {GIT} commit -qm b; git worktree add -q side; wc -l side/b.bin"
    result = await bench.free(work)
    assert (result.output, result.notes) == ("5000 side/b.bin\n", ())
    assert person("git cat-file blob :a.bin; git cat-file blob :b.bin").count("oid sha256") == 2
    assert (await bench.free("git clone -q . copy; wc -l < copy/a.bin")).notes == ()


@pytest.mark.parametrize("scope", ["--global", "--local"])
async def test_a_filter_runs_or_stops_the_commit(bench, person, tmp_path, scope):
    shutil.copy("/bin/cat", unseen := tmp_path / "encrypt")
    person(f"git config {scope} filter.upper.clean 'tr a-z A-Z'; git config {scope} filter.crypt.clean {unseen}")
    bench.write({".gitattributes": "*.up filter=upper\n*.enc filter=crypt\n", "a.up": "plain", "a.enc": "plain"})
    for run in (bench.free, bench.approved):
        assert (await run("git add a.up && git show :a.up")).output == "PLAIN"
        assert (await run("git add a.enc")).exit_code and "a.enc" not in person("git ls-files")


async def test_the_accounts_ignore_file_and_line_endings_hold(bench, person, tmp_path):
    (tmp_path / "ignore").write_text("*.swp\n")
    person(f"git config --global core.excludesFile {tmp_path}/ignore; git config --global core.autocrlf true")
    person(r"printf 'a\r\n' > a; git add a; git commit -qm a; touch -d yesterday a a.swp; git status")
    assert (await bench.read("git diff-index --quiet HEAD && git status -s && echo clean")).output == "clean\n"


async def test_a_persons_worktree_outlives_prune_and_gc(bench, person):
    person("git commit -qm a --allow-empty; git worktree add -q ../mine; git worktree add -q ../gone; rm -r ../gone")
    person("cd ../mine; echo staged > s; git add s")
    for run in (bench.free, bench.approved):
        assert (await run("git worktree prune && git -c gc.worktreePruneExpire=now gc -q --prune=now")).exit_code == 0
    assert person("git -C ../mine show :s; ls .git/worktrees") == "staged\nmine\n"


@pytest.mark.parametrize(
    "move",
    ["switch next", "checkout -q -b new next", "merge next", "reset --hard next", "rebase next", "cherry-pick next"],
)
async def test_a_move_that_would_change_the_hooks_does_nothing_without_a_card(bench, move):
    commit(bench.cwd, {"a": "one", ".husky/pre-commit": "one"})
    git(bench.cwd, "switch", "-qc", "next")
    commit(bench.cwd, {"a": "two", ".husky/pre-commit": "two"})
    git(bench.cwd, "switch", "-q", "main")
    git(bench.cwd, "config", "core.hooksPath", ".husky/_")
    for program in (GIT, f"/usr/bin/{GIT}"):
        assert "Nothing was done" in (await bench.free(f"{program} {move}")).output
    cloned = await bench.free("git clone -q --no-local . /tmp/clone && /usr/bin/git-upload-pack --advertise-refs .")
    assert cloned.exit_code == 0
    assert (git(bench.cwd, "status", "-sb"), (bench.cwd / "a").read_text()) == ("## main", "one")
    assert (await bench.free("git switch -qc other && git checkout -q next -- a && git reset -q --hard")).exit_code == 0
    assert (await bench.approved(f"{GIT} {move}")).exit_code == 0


async def test_one_folder_of_a_repository_is_explained(bench):
    commit(bench.cwd, {"api/a": ""})
    bench.settings["cwd"] = bench.cwd / "api"
    assert "`cwd` is one folder" in (await bench.read("git log")).notes[0]
    assert "sparse-checkout" in (await bench.sandbox.check(bench.job("").config, bench.job("").policy))[0]


async def test_the_clean_up_spares_approved_work_but_not_what_was_planted_before_or_after(bench):
    hook = "git init -q {0}; cp /bin/true {0}/.git/hooks/pre-commit".format
    script = f"{hook('early')}; touch begun; until [ -e go ]; do sleep 0.01; done; {hook('late')}"
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(bench.free, script)
        await until("it to begin", (bench.cwd / "begun").exists)
        await bench.approved(f"{hook('lib')}; git -C lib config core.editor vim")
        await anyio.sleep(0.05)  # more than a tick of the clock that stamps files
        (bench.cwd / "go").touch()
    assert [path.parts[-4] for path in bench.cwd.glob("*/.git/hooks/pre-commit")] == ["lib"]
    assert git(bench.cwd / "lib", "config", "core.editor") == "vim"


async def test_the_clean_up_spares_a_persons_clone_and_worktree(bench, person, tmp_path):
    commit(tmp_path / "elsewhere", {"a": ""})
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(bench.free, "touch begun; until [ -e go ]; do sleep 0.01; done")
        await until("it to begin", (bench.cwd / "begun").exists)
        person("git clone -q ../elsewhere lib; (cd lib; git lfs install --local); git config core.editor vim")
        person(f"git -C ../elsewhere worktree add -q {bench.cwd}/side; cp /bin/true .git/hooks/pre-commit; touch go")
    assert not list(bench.cwd.rglob("*.unapproved"))


async def test_the_clean_up_is_finished_after_a_kill(bench):
    bot = f"""if True:
        import asyncio, pathlib, tests.sandbox.conftest as made
        root = pathlib.Path({str(bench.root / "killed")!r})
        asyncio.run(made.Bench(root).free("git init -q lib; touch lib/.git/hooks/pre-commit begun; sleep 60"))
    """
    (root := bench.root / "killed").mkdir()
    with subprocess.Popen([sys.executable, "-c", bot], cwd=Path(__file__).parents[2]) as process:
        await until("it to begin", (root / "project/begun").exists)
        async with Sandbox(Home(root / "home"), Redactor()).open() as beside:
            await beside.probe(Config())
        assert (root / "project/lib/.git/hooks/pre-commit").exists()
        process.kill()
    async with Sandbox(Home(root / "home"), Redactor()).open() as restarted:
        await restarted.probe(Config())
    assert (root / "project/lib/.git/hooks.unapproved/pre-commit").exists()


async def test_a_killed_edit_leaves_nothing_for_the_next_command(bench):
    bench.write({"src/.shmobster-edit": "half", "src/a": ""})
    assert (await bench.read("ls -A src")).output == "a\n"


@pytest.mark.parametrize("state", ["closed", "open", "crashed"])
async def test_a_database_in_wal_mode_can_be_read(bench, state):
    path = bench.cwd / "my 100% app?.db"
    with contextlib.closing(sqlite3.connect(bench.root / "live" if state == "crashed" else path)) as database:
        database.executescript("pragma journal_mode=wal; create table t(x); insert into t values(4242)")
        if state == "crashed":
            shutil.copy(bench.root / "live", path)
            shutil.copy(bench.root / "live-wal", f"{path}-wal")
        elif state == "closed":
            database.close()
        before = sorted(bench.cwd.iterdir())
        assert (await bench.read(f"sqlite3 -csv '{path.name}' 'select x from t'")).output.strip() == "4242"
        assert sorted(bench.cwd.iterdir()) == before


@pytest.mark.parametrize(
    ("command", "note"),
    [("cat /tmp/saved", "starts empty"), ("ls /var/log/app", "`mounts`"), (r"printf 'caf\351'", "not UTF-8")],
)
async def test_what_the_sandbox_causes_is_explained(bench, command, note):
    assert note in (await bench.read(command)).notes[0]
    assert (await bench.read("cat missing /workspace/missing")).notes == ()
