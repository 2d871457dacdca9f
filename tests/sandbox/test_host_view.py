import os
import socket
import subprocess

import pytest

from shmobster.errors import SandboxError
from shmobster.grant import Grant
from shmobster.sandbox.process.landlock import find_landlock

VIEW = Grant(host_view=True)


async def test_processes_and_ports_show_but_not_what_is_behind_them(bench):
    bench.settings["host_view"] = True
    service = subprocess.Popen(["sleep", "61.25"], env={"PRIVATE": "quince"})
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        command = f"""cat /proc/{service.pid}/{{cmdline,environ}}; ls /proc/{service.pid}/root/; kill {service.pid}
            cat /proc/net/tcp; exec 3<>/dev/tcp/127.0.0.1/{port} && echo connected"""
        try:
            seen, plain = await bench.read(command, grant=VIEW), await bench.read(command)
            assert service.poll() is None
        finally:
            service.kill()
            service.wait()
    assert "61.25" in seen.output and f":{port:04X} " in seen.output
    assert "quince" not in seen.output and "connected" not in seen.output
    assert "root/': Permission denied" in seen.output
    assert "61.25" not in plain.output and f":{port:04X} " not in plain.output


@pytest.mark.skipif(not find_landlock(), reason="needs Landlock")
async def test_disks_and_sizes_show_but_no_content_and_none_of_the_bots_files(bench, tmp_path_factory):
    bench.settings["host_view"] = True
    logs = tmp_path_factory.mktemp("logs")
    (logs / "big.log").write_text("quince\n" * 10_000)
    (bench.home.channels / "other.yaml").write_text("")
    bench.write({".env": "A=plum-tart\n"})
    command = f"""du -b {logs}/big.log; cat /host{logs}/big.log; ls {bench.home.root}; touch /host{logs}/new
        df --output=size / | tail -1; cat .env /host{bench.cwd}/.env"""
    seen = (await bench.read(command, grant=VIEW)).output
    assert "70000\t" in seen and "quince" not in seen and "channels" not in seen and "plum" not in seen
    assert subprocess.check_output(["df", "--output=size", "/"], text=True).split()[-1] in seen
    assert not (logs / "new").exists()


@pytest.mark.parametrize(("allowed", "grant"), [(False, VIEW), (True, Grant(writable=True, host_view=True))])
async def test_only_a_plain_read_where_the_policy_says_so(bench, allowed, grant):
    bench.settings["host_view"] = allowed
    with pytest.raises(SandboxError, match="Only a read"):
        await bench.read("true", grant=grant)


@pytest.mark.skipif(not find_landlock(), reason="needs Landlock")
async def test_sizes_are_the_machines_from_any_folder_and_for_any_pattern(bench, tmp_path_factory):
    bench.settings["host_view"] = True
    logs = tmp_path_factory.mktemp("logs")
    (logs / "big.log").write_text("quince\n" * 10_000)
    seen = await bench.read(f"du -b {logs}/*.log; cd / && du -b .{logs}/big.log; ls -d /*", grant=VIEW)
    assert seen.output.count("70000\t") == 2
    assert "/var" in seen.output.split() and "/" not in seen.output.split()
    seen = await bench.read(f"du -ab {logs} --exclude={logs}/b*; find {logs} ! -path '{logs}/b*'", grant=VIEW)
    assert not seen.exit_code and "big.log" not in seen.output
    seen = await bench.read("cd /var && stat -c %i log", grant=VIEW)
    assert seen.output.split() == [str(os.lstat("/var/log").st_ino)]
    seen = await bench.read(f"cat /host{logs}/big.log", grant=VIEW)
    assert "`mounts`" in " ".join(seen.notes)


@pytest.mark.parametrize(
    "command",
    ["tail /srv/app.log", "cat /srv/app.log | wc -l", "awk 1 /srv/app.log", "sed 1q /srv/app.log", "cd /srv/app.log"],
)
async def test_a_missing_path_suggests_mounts(bench, command):
    assert "/srv/app.log is not in this sandbox" in " ".join((await bench.read(command)).notes)


async def test_a_log_that_quotes_a_missing_path_suggests_nothing(bench):
    bench.write({"app.log": "open /srv/data: No such file or directory\n"})
    assert not (await bench.read("cat app.log")).notes
