import json
import sys

import pytest

from shmobster.errors import SandboxError
from shmobster.grant import Grant
from shmobster.sandbox import masking
from shmobster.sandbox.masking import Mask, disguises
from shmobster.sandbox.sandbox import Sandbox
from shmobster.settings.home import PACKAGE
from shmobster.settings.live import LiveSettings
from tests.support.git_server import commit, git


def with_neighbour(bench, **policy):
    """Make the sandbox aware of this channel, and of one more."""
    bench.write({bench.home.config_file: "{}"})
    for name, fields in (("C1", {"cwd": bench.cwd} | bench.settings), ("C2", policy)):
        (bench.home.channels / f"{name}.yaml").write_text(json.dumps({"id": name} | fields, default=str))
    bench.sandbox = Sandbox(bench.home, bench.redactor, LiveSettings(bench.home, bench.redactor))
    return bench.sandbox.open()


async def test_a_home_inside_the_directory_is_hidden_and_cannot_be_moved(bench):
    bench.write({bench.home.config_file: "quince"})
    bench.settings["cwd"] = bench.root
    result = await bench.approved("grep -r quince .; ls -A home; touch home/channels/new.yaml; mv home away")
    assert "quince" not in result.output and "config" not in result.output
    assert bench.home.config_file.exists() and not list(bench.home.channels.iterdir())


async def test_closing_a_folder_above_a_secret_does_not_shake_off_its_mask(bench):
    bench.write({"conf/prod/key": "quince"})
    bench.settings["credentials"] = {"KEY": {"file": bench.cwd / "conf/prod/key"}}
    await bench.free("chmod 0 conf")
    result = await bench.sandbox.run(bench.job("chmod 700 conf; cat conf/prod/key", Grant(True, git_config=True)))
    (bench.cwd / "conf").chmod(0o700)
    assert result.exit_code and "quince" not in result.output


async def test_a_mount_that_holds_the_home_or_the_code_shows_neither(bench):
    bench.write({bench.home.config_file: "quince"})
    bench.settings["mounts"] = [bench.root, PACKAGE.parent]
    result = await bench.read(f"find {bench.home.root} {PACKAGE} -mindepth 1; ls {bench.root} | xargs")
    assert result.output == "home project\n"


@pytest.mark.parametrize("inside", ["workspace", "state/channels/C1/workspace"])
async def test_a_directory_inside_the_home_works(bench, inside):
    bench.write({bench.home.root / inside / "file": "", bench.home.config_file: "quince"})
    bench.settings["cwd"] = bench.home.root / inside
    assert (await bench.approved(f"ls; touch made; grep -rs quince {bench.home.root}")).output == "file\n"


@pytest.mark.parametrize(
    ("cwd", "fault"),
    [
        ("home", "is shmobster's home"),
        ("home/channels", "own files"),
        ("home/state/channels/C2/workspace", "own files"),
        ("/", "whole home directory"),
        ("~", "whole home directory"),
        ("/etc", "machine's own"),
        (PACKAGE.parent, "installed code"),
        ("missing", "not a directory"),
    ],
)
async def test_a_directory_that_would_expose_the_bot_is_refused_by_name(bench, cwd, fault):
    bench.settings["cwd"] = cwd if cwd == "~" else bench.root / cwd
    with pytest.raises(SandboxError, match=f"`cwd`.* {fault}") as refusal:
        await bench.read("true")
    assert str(bench.root) not in str(refusal.value)
    assert str(refusal.value) in await bench.sandbox.check(bench.job("").config, bench.job("").policy)


async def test_the_bots_own_virtualenv_is_no_toolchain(bench):
    if sys.prefix == sys.base_prefix:
        pytest.skip("not in a virtualenv")
    assert (await bench.read(f"ls {sys.prefix}/bin/python")).exit_code


async def test_another_channels_directory_and_credential_file_are_hidden(bench):
    bench.write({"teams/blue/plan": "quince", "blue.key": "quince"})
    async with with_neighbour(bench, cwd=bench.cwd / "teams/blue", credentials={"K": {"file": bench.cwd / "blue.key"}}):
        result = await bench.approved("grep -r quince .; mv teams away; rmdir teams/blue")
    assert "quince" not in result.output and (bench.cwd / "teams/blue/plan").exists()


async def test_another_channels_folder_of_this_repository_must_be_shared_by_name(bench):
    commit(bench.cwd, {"services/blue/app": "code\n"})
    bench.write({"services/blue/key": "quince"})
    async with with_neighbour(bench, cwd=bench.cwd / "services/blue", exclude=["key"]):
        with pytest.raises(SandboxError, match="'services/blue' is another channel's directory"):
            await bench.read("git show")
    bench.settings["mounts"] = [str(bench.cwd / "services/blue")]
    async with with_neighbour(bench, cwd=bench.cwd / "services/blue", exclude=["key"]):
        assert (await bench.approved("cat services/blue/* 2>&-; mv services/blue away 2>&-")).output == "code\n"
    assert (bench.cwd / "services/blue/app").exists()


async def test_a_path_that_a_command_could_point_elsewhere_is_refused(bench):
    (bench.cwd / "logs").symlink_to(bench.root)
    bench.settings["mounts"] = [bench.cwd / "logs"]
    with pytest.raises(SandboxError, match="'logs' leads through a symbolic link"):
        await bench.read("true")


async def test_check_names_what_will_not_work(bench):
    commit(bench.root / "main", {"a": ""})
    git(bench.root / "main", "worktree", "add", str(bench.cwd))
    bench.settings |= {"mounts": [bench.root / "absent"], "credentials": {"KUBECONFIG": {"file": bench.root / "no"}}}
    mounts, worktree, credential = await bench.sandbox.check(bench.job("").config, bench.job("").policy)
    assert "absent" in mounts and "a clone of its own" in worktree and "KUBECONFIG" in credential


async def test_real_paths_are_in_no_output(bench):
    bench.settings["cwd"] = cwd = bench.root / "my project"
    bench.write({cwd / "note": f"{cwd}/a {bench.root}/b"})
    result = await bench.read("cat note /proc/self/mountinfo /proc/1/cmdline; pwd -P; find /tmp /var /home; env")
    assert result.output.startswith("/workspace/a [hidden]/b")
    assert str(bench.root) not in result.output and "my\\040project" not in result.output


async def test_the_account_and_the_host_have_neutral_names(bench):
    bench.write({"file": ""})
    assert (await bench.read("id -un; uname -n; stat -c %U file")).output == "sandbox\n" * 3


def test_names_are_hidden_as_words_and_common_ones_are_left(monkeypatch):
    monkeypatch.setattr(masking.socket, "gethostname", lambda: "atlas.corp.test")
    monkeypatch.setattr(masking.pwd, "getpwuid", lambda _: type("Account", (), {"pw_name": "mark"}))
    hide = Mask({}, masking.own_names())
    assert hide("mark on atlas: pytest.mark, market") == "[account] on [host]: pytest.mark, market"
    monkeypatch.setattr(masking.pwd, "getpwuid", lambda _: type("Account", (), {"pw_name": "root"}))
    assert Mask({}, masking.own_names())("root cause <root@atlas>") == "root cause <[account]@[host]>"


def test_only_whole_paths_are_hidden():
    hide = Mask(disguises(["/var/www/shop"], [], []) | {"/app": "/workspace"}, {})
    assert hide("/app/x src/app /apple /app.py /var/www/a") == "/workspace/x src/app /apple /app.py /var/www/a"
