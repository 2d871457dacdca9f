import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from shmobster.errors import SandboxError
from shmobster.redaction import Redactor
from shmobster.sandbox.job import Mount
from shmobster.sandbox.process.bubblewrap import fix
from shmobster.sandbox.process.landlock import find_landlock
from shmobster.sandbox.sandbox import Sandbox
from shmobster.settings.config import Config


async def test_a_command_keeps_its_exit_code_and_both_streams_in_order(bench):
    result = await bench.read("echo one; echo two >&2\necho 'th\nree'; nonesuch; exit 3")
    assert (result.exit_code, result.output) == (3, "one\ntwo\nth\nree\nbash: line 3: nonesuch: command not found\n")


async def test_a_raw_job_gets_its_input_and_returns_exact_bytes(bench):
    data = bytes(range(256)) * 4000
    result = await bench.read("cat; echo aside >&2", stdin=data, raw=True)
    assert (result.stdout, result.output) == (data, "aside\n")


async def test_a_command_longer_than_an_argument_may_be_still_runs(bench):
    assert (await bench.read(f"wc -c <<< {'x' * 200_000}", env={"odd.name": ""})).output == "200001\n"


async def test_a_nul_is_refused_and_not_taken_for_the_end(bench):
    with pytest.raises(SandboxError, match="NUL"):
        await bench.free("touch a\0b")
    assert not list(bench.cwd.iterdir())


async def test_a_command_has_no_capabilities_and_cannot_make_a_namespace_to_get_some(bench):
    assert (await bench.approved("grep -c '^Cap.*0000000000000000' /proc/self/status")).output == "5\n"
    assert (await bench.approved("unshare -U true")).exit_code


async def test_the_kernels_settings_and_the_machines_devices_are_on_read_only_mounts(bench):
    assert (await bench.approved("test -w /proc/sys/kernel/core_pattern")).exit_code
    if os.geteuid() == 0:
        assert "ro" in (await bench.approved("findmnt -no VFS-OPTIONS /dev/null")).output.split(",")


async def test_the_bots_variables_and_open_files_stay_outside(bench, monkeypatch):
    monkeypatch.setenv("BOT_ONLY", "quince")
    with (bench.root / "open").open("w") as file:
        os.set_inheritable(file.fileno(), True)
        async with Sandbox(None, Redactor()).open() as sandbox:
            result = await sandbox.run(bench.job("env; cat /proc/*/environ; echo; ls /proc/self/fd | xargs"))
    assert "quince" not in result.output
    assert result.output.endswith("\n0 1 2 3\n")


async def test_variables_of_any_name_arrive_as_written(bench):
    env = {"PLAIN": "a 'b'\n$c", "odd.name": "d"}
    assert (await bench.read("printenv PLAIN odd.name", env=env)).output == "a 'b'\n$c\nd\n"


async def test_only_harmless_parts_of_etc_are_there(bench):
    assert (await bench.read("ls -d /etc/{shadow,machine-id,pip.conf,ssl/private} 2>/dev/null")).output == ""
    assert (await bench.read("cat /etc/ssh/*")).output == "GlobalKnownHostsFile /run/ssh/known_hosts\n"
    assert (await bench.read("cut -d: -f1 /etc/passwd; awk 'BEGIN{print 1}'")).output == "sandbox\nnobody\n1\n"


async def test_a_read_changes_neither_the_directory_nor_the_home(bench):
    await bench.approved("echo kept > ~/note")
    result = await bench.read("touch made; echo lost > ~/note; echo scratch > /tmp/a && cat /tmp/a ~/note")
    assert result.output.endswith("scratch\nkept\n")
    assert not list(bench.cwd.iterdir())


async def test_each_channel_has_a_home_of_its_own_and_a_fresh_one_is_empty(bench):
    await bench.approved("touch ~/note")
    assert (await bench.read("ls ~/", fresh_home=True)).output == ""
    bench.settings["id"] = "C2"
    assert (await bench.read("ls ~/")).output == ""


@pytest.mark.parametrize(
    ("kind", "attempt"),
    [
        (socket.SOCK_STREAM, "socket(AF_UNIX).connect('s')"),
        (socket.SOCK_DGRAM, "socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', 's')"),
    ],
)
async def test_a_read_cannot_talk_to_a_socket_in_the_directory(bench, monkeypatch, kind, attempt):
    monkeypatch.chdir(bench.cwd)
    command = f'/usr/bin/python3 -c "from socket import *; {attempt}"'
    with socket.socket(socket.AF_UNIX, kind) as server:
        server.bind("s")
        if kind == socket.SOCK_STREAM:
            server.listen()
        assert "PermissionError" in (await bench.read(command)).output
        assert (await bench.approved(command)).exit_code == 0


@pytest.mark.skipif(not find_landlock(), reason="needs Landlock")
async def test_a_read_cannot_write_to_a_fifo_in_the_directory(bench):
    os.mkfifo(bench.cwd / "control")
    listener = os.open(bench.cwd / "control", os.O_RDONLY | os.O_NONBLOCK)
    await bench.read("echo read > control")
    await bench.free("echo change > control")
    assert os.read(listener, 100) == b"change\n"
    os.close(listener)


async def test_mounts_are_read_only_even_when_approved(bench):
    (logs := bench.root / "logs").mkdir()
    (logs / "today").write_text("fine\n")
    bench.settings["mounts"] = [logs]
    assert (await bench.approved(f"cat {logs}/today; rm {logs}/today")).output.startswith("fine\nrm: ")
    assert (await bench.free("touch /out/made", mounts=(Mount(logs, "/out", writable=True),))).exit_code == 0
    assert sorted(path.name for path in logs.iterdir()) == ["made", "today"]


async def test_a_mount_may_be_a_part_of_etc(bench):
    bench.settings["mounts"] = ["/etc/shells", "/opt"]
    assert (await bench.read("cat /etc/shells")).output == Path("/etc/shells").read_text()


async def test_toolchains_under_a_home_work_and_the_secrets_beside_them_are_out_of_sight(bench, monkeypatch):
    account = bench.root / "alice"
    files = {".nvm/versions/node/v9/bin/oldtool": "", ".nvm/versions/node/v22/bin/tool": "#!/bin/sh\necho works"}
    files |= dict.fromkeys((".nvm/versions/node/v22/etc/npmrc", ".cargo/credentials.toml", ".ssh/id"), "quince")
    bench.write({account / name: text for name, text in (files | {".cargo/bin/crate": ""}).items()})
    (account / ".nvm/versions/node/v22/bin/tool").chmod(0o755)
    monkeypatch.setenv("HOME", str(account))
    monkeypatch.delenv("NVM_DIR", raising=False)
    result = await bench.read(f"tool; which tool; ls {account}/.cargo; grep -rs quince {account}")
    assert result.output == "works\n/opt/host/.nvm/versions/node/v22/bin/tool\nbin\n"
    assert (await bench.read("/opt/host/.nvm/versions/node/v22/bin/tool")).output == "works\n"


async def test_a_virtualenv_made_outside_works_inside(bench):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", bench.cwd / ".venv"], check=True)
    site = next((bench.cwd / ".venv/lib").glob("*/site-packages"))
    script = f"#!{bench.cwd}/.venv/bin/python\nimport app"
    bench.write({site / "app.pth": f"{bench.cwd}/src", "src/app.py": "print(__file__)", ".venv/bin/app": script})
    (bench.cwd / ".venv/bin/app").chmod(0o755)
    assert (await bench.read(".venv/bin/app")).output == "/workspace/src/app.py\n"


async def test_a_stand_in_replaces_the_directory_but_for_what_is_kept(bench):
    bench.write({"real": "", "deps/library": "", "deps/key": "quince", bench.root / "copy/copied": ""})
    bench.settings["exclude"] = ["deps/key"]
    command = f"touch made deps/made 2>/dev/null; cat deps/key 2>/dev/null; ls {bench.cwd}/ deps | xargs"
    result = await bench.free(command, workspace_override=bench.root / "copy", kept=("deps", "absent"))
    assert result.output == "/workspace/: copied deps made deps: key library\n"


async def test_skills_can_be_read_and_cannot_rewrite_themselves(bench):
    bench.write({".agent/skills/tidy/SKILL.md": "tidy up"})
    bench.config["skills"] = {"paths": [bench.cwd / ".agent/skills"]}
    await bench.approved("echo x > .agent/skills/tidy/SKILL.md; mv .agent moved")
    assert (await bench.read("cat /skills/1/tidy/SKILL.md")).output == "tidy up"


async def test_without_bubblewrap_the_fix_is_given_and_nothing_runs(bench, monkeypatch):
    monkeypatch.setenv("PATH", str(bench.root))
    assert "apt-get install bubblewrap" in await bench.sandbox.probe(Config())
    with pytest.raises(SandboxError, match="not installed"):
        await bench.approved("touch made")
    monkeypatch.undo()
    assert await bench.sandbox.probe(Config()) is None


async def test_a_bubblewrap_that_cannot_start_is_quoted(bench, monkeypatch):
    bench.write({"bwrap": "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1"})
    (bench.cwd / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(bench.cwd))
    assert "setting up uid map" in await bench.sandbox.probe(Config())


@pytest.mark.parametrize(
    ("setting", "value", "advice"),
    [
        ("kernel/apparmor_restrict_unprivileged_userns", "1", "profile bwrap /usr/bin/bwrap"),
        ("kernel/unprivileged_userns_clone", "0", "unprivileged_userns_clone=1"),
        ("user/max_user_namespaces", "0", "max_user_namespaces=15000"),
        ("user/max_user_namespaces", "100", "seccomp=unconfined"),
    ],
)
def test_the_fix_follows_the_kernels_settings(tmp_path, setting, value, advice):
    (tmp_path / setting).parent.mkdir()
    (tmp_path / setting).write_text(f"{value}\n")
    assert advice in fix("/usr/bin/bwrap", Path(tmp_path))


async def test_unconfined_commands_get_a_clean_environment_and_their_directory(bench, monkeypatch):
    monkeypatch.setenv("BOT_ONLY", "quince")
    bench.write({"sub/file": ""})
    bench.config["sandbox"] = "none"
    result = await bench.approved("echo $BOT_ONLY; pwd; touch made", directory="/workspace/sub", approved=True)
    assert result.output == "\n$WORKSPACE/sub\n"
    assert (bench.cwd / "sub/made").exists()
