import anyio
import pytest

from shmobster.errors import SandboxError
from tests.support.git_server import commit, git
from tests.support.servers import until

SECRETS = {"conf/prod/keys/a": "quince", "conf/prod/b.pem": "quince", "conf/.c.pem": "quince"}


@pytest.mark.parametrize(
    "exclude",
    [
        ["conf/prod/keys", "conf/prod/b.pem", "conf/.c.pem"],
        ["./conf/prod/keys/", "*.pem"],
        ["conf/*/keys", "conf/**/*.pem"],
        ["**/keys/**", "conf/prod/[ab].pem", "conf/.?.pem"],
    ],
)
async def test_excluded_paths_are_unreadable_unchanged_and_stay_where_they_are(bench, exclude):
    bench.write(SECRETS | {"conf/prod/open": "plum"})
    bench.settings["exclude"] = exclude
    attempts = "mv conf away; mv conf/prod conf/away; ln conf/prod/b.pem hard; cp -r conf copy; echo > conf/.c.pem"
    await bench.approved(f"{attempts}; rm -rf conf/prod/keys; chmod 0 conf/prod")
    result = await bench.approved(f"chmod 700 conf/prod; grep -rsh . . {bench.cwd}/; cat conf/prod/b.pem")
    assert "quince" not in result.output
    (bench.cwd / "conf/prod").chmod(0o700)
    assert {name: (bench.cwd / name).read_text() for name in SECRETS} == SECRETS


async def test_the_rest_of_the_directory_works_as_before(bench):
    commit(bench.cwd, {"conf/open": "plum\n"})
    bench.write(SECRETS)
    bench.settings["exclude"] = ["conf/prod", "*.pem", "absent"]
    result = await bench.approved("touch conf/new && cat conf/open && git add -A && git diff --cached --name-only")
    assert result.output == "plum\nconf/new\n"
    assert not (bench.cwd / "absent").exists()


async def test_an_excluded_link_hides_what_it_leads_to(bench):
    bench.write({"store/key": "quince"})
    (bench.cwd / "secrets").symlink_to("store")
    bench.settings["exclude"] = ["secrets"]
    assert "quince" not in (await bench.read("cat secrets/key store/key")).output
    with pytest.raises(SandboxError, match="Exclude 'store' as well"):
        await bench.approved("rm secrets")
    bench.settings["exclude"] = ["secrets", "store"]
    await bench.approved("rm secrets")
    assert "quince" not in (await bench.read("cat store/key")).output


async def test_an_exclusion_holds_under_a_mount_of_a_parent(bench):
    bench.write({"key": "quince"})
    bench.settings |= {"exclude": ["key"], "mounts": [bench.root]}
    assert "Permission denied" in (await bench.read(f"cat {bench.cwd}/key")).output


async def test_a_path_that_appears_during_a_command_is_not_shown(bench):
    bench.settings["exclude"] = ["later"]

    async def create():
        await until("the command", (bench.cwd / "began").exists)
        bench.write({"later": "quince"})

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(create)
        result = await bench.free("touch began; until grep quince later; do :; done")
    assert result.output == "" and "later is excluded" in result.notes[0]


@pytest.mark.parametrize("entry", ["conf", "conf/prod/b.pem", "*.pem", "conf/*/keys"])
async def test_an_entry_that_git_knows_is_refused_by_name_also_after_deletion(bench, entry):
    commit(bench.cwd, {"open": ""})
    bench.write(SECRETS)
    bench.settings["exclude"] = [entry]
    assert (await bench.read("true")).exit_code == 0
    for step in (("add", "-A"), ("commit", "-m", "Add"), ("rm", "-r", "conf"), ("commit", "-m", "Remove")):
        git(bench.cwd, *step)
        with pytest.raises(SandboxError, match="index or history") as refusal:
            await bench.read("git log -p")
        assert repr(entry) in str(refusal.value)


@pytest.mark.parametrize("entry", ["api/key.pem", "*.pem"])
@pytest.mark.parametrize("deleted", [False, True])
async def test_an_entry_that_a_nested_repository_knows_is_refused(bench, entry, deleted):
    commit(bench.cwd / "api", {"key.pem": "quince"})
    if deleted:
        git(bench.cwd / "api", "rm", "key.pem")
    bench.settings["exclude"] = [entry]
    with pytest.raises(SandboxError, match="index or history"):
        await bench.read("true")


async def test_a_move_that_an_entry_prevents_is_explained(bench):
    bench.write({"conf/keys/a": ""})
    bench.settings["exclude"] = ["conf/keys"]
    assert "`exclude`" in (await bench.approved("mv conf other")).notes[0]
