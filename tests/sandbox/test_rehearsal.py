import dataclasses

import pytest

from shmobster.errors import SandboxError
from shmobster.grant import Grant
from shmobster.sandbox.process.bubblewrap import Bubblewrap


@pytest.fixture(params=["this bubblewrap", "one with no overlays of its own"])
def rehearse(bench, request, monkeypatch):
    if request.param != "this bubblewrap":
        older = dataclasses.replace(Bubblewrap.find(), overlays=False)
        monkeypatch.setattr(Bubblewrap, "find", lambda: older)
    return lambda command, grant=None: bench.sandbox.rehearse(bench.job(command, grant))


def listed(rehearsal):
    return {change.path: change.kind for change in rehearsal.changes}


async def test_a_rehearsal_shows_each_change_and_makes_none(bench, rehearse):
    files = {"edit": "a\nb\n", "same": "", "mode": "", "gone/deep/x": "x\n", "again/old": "", "again/kept": "k"}
    bench.write(files)
    rehearsal = await rehearse("""sed -i s/b/c/ edit; touch same ~/cache; chmod +x mode; rm -r gone again
        mkdir again empty; printf k > again/kept; printf '\\0' > binary; echo done; exit 2""")
    assert (rehearsal.result.exit_code, rehearsal.result.output) == (2, "done\n")
    added, deleted = (
        dict.fromkeys(("binary", "empty/"), "added"),
        dict.fromkeys(("gone/deep/x", "again/old"), "deleted"),
    )
    assert listed(rehearsal) == {"edit": "changed", "mode": "changed"} | added | deleted
    assert "+++ b/edit\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n" in rehearsal.diff and "[binary" in rehearsal.diff
    assert {str(p.relative_to(bench.cwd)): p.read_text() for p in bench.cwd.rglob("*") if p.is_file()} == files
    assert (await bench.read("ls ~")).output == "" and not list(bench.home.state.glob("sandbox/preview*"))


async def test_a_rehearsal_has_no_network_or_credentials(bench, rehearse):
    bench.settings |= {"credentials": {"API_KEY": "quince-quince"}, "hosts": ["app.test"]}
    grant = Grant(network=True, credentials=("API_KEY",))
    assert (await rehearse("echo ${#API_KEY} ${#https_proxy}", grant)).result.output == "0 0\n"


async def test_a_diff_follows_no_link_and_shows_nothing_excluded(bench, rehearse):
    bench.write({bench.root / "outside/key": "quince", "conf/key": "quince", "conf/open": ""})
    (bench.cwd / "link").symlink_to(bench.root / "outside")
    bench.settings["exclude"] = ["conf/key"]
    rehearsal = await rehearse(f"ln -s {bench.root}/outside/key a; rm link; mkdir link; touch link/key; rm -r conf")
    assert listed(rehearsal) == {"a": "added", "link": "deleted", "link/key": "added", "conf/open": "deleted"}
    assert "quince" not in rehearsal.diff and str(bench.root) not in rehearsal.diff
    assert (bench.cwd / "conf/open").exists()


async def test_a_diff_is_redacted_and_bounded(bench, rehearse):
    bench.redactor.learn(["quince-quince"])
    rehearsal = await rehearse("echo quince-quince > 0; for n in {1..1200}; do echo {1..99} > $n; done")
    assert (len(rehearsal.changes), rehearsal.total) == (1000, 1201)
    assert "quince" not in rehearsal.diff and len(rehearsal.diff) <= 30_000


async def test_with_no_sandbox_it_says_so_and_runs_nothing(bench):
    bench.config["sandbox"] = "none"
    with pytest.raises(SandboxError, match="no preview"):
        await bench.sandbox.rehearse(bench.job("touch made"))
    assert not list(bench.cwd.iterdir())
