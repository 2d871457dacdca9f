import dataclasses

import pytest

from shmobster.errors import SandboxError
from shmobster.grant import Grant
from shmobster.sandbox.process.bubblewrap import Bubblewrap


@pytest.fixture(params=["this bubblewrap", "one with no overlays of its own"])
def preview(bench, request, monkeypatch):
    if request.param != "this bubblewrap":
        older = dataclasses.replace(Bubblewrap.find(), overlays=False)
        monkeypatch.setattr(Bubblewrap, "find", lambda: older)
    return lambda command, grant=None: bench.sandbox.preview(bench.job(command, grant))


def listed(shown):
    return {change.path: change.kind for change in shown.changes}


async def test_a_preview_shows_each_change_and_makes_none(bench, preview):
    files = {"edit": "a\nb\n", "same": "", "mode": "", "gone/deep/x": "x\n", "again/old": "", "again/kept": "k"}
    bench.write(files)
    shown = await preview("""sed -i s/b/c/ edit; touch same ~/cache; chmod +x mode; rm -r gone again
        mkdir again empty; printf k > again/kept; printf '\\0' > binary; echo done; exit 2""")
    assert (shown.result.exit_code, shown.result.output) == (2, "done\n")
    added, deleted = (
        dict.fromkeys(("binary", "empty/"), "added"),
        dict.fromkeys(("gone/deep/x", "again/old"), "deleted"),
    )
    assert listed(shown) == {"edit": "changed", "mode": "changed"} | added | deleted
    assert "+++ b/edit\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n" in shown.diff and "[binary" in shown.diff
    assert {str(p.relative_to(bench.cwd)): p.read_text() for p in bench.cwd.rglob("*") if p.is_file()} == files
    assert (await bench.read("ls ~")).output == "" and not list(bench.home.state.glob("sandbox/preview*"))


async def test_a_preview_has_no_network_or_credentials(bench, preview):
    bench.settings |= {"credentials": {"API_KEY": "quince-quince"}, "hosts": ["app.test"]}
    grant = Grant(network=True, credentials=("API_KEY",))
    assert (await preview("echo ${#API_KEY} ${#https_proxy}", grant)).result.output == "0 0\n"


async def test_a_diff_follows_no_link_and_shows_nothing_excluded(bench, preview):
    bench.write({bench.root / "outside/key": "quince", "conf/key": "quince", "conf/open": ""})
    (bench.cwd / "link").symlink_to(bench.root / "outside")
    bench.settings["exclude"] = ["conf/key"]
    shown = await preview(f"ln -s {bench.root}/outside/key a; rm link; mkdir link; touch link/key; rm -r conf")
    assert listed(shown) == {"a": "added", "link": "deleted", "link/key": "added", "conf/open": "deleted"}
    assert "quince" not in shown.diff and str(bench.root) not in shown.diff
    assert (bench.cwd / "conf/open").exists()


async def test_a_diff_is_redacted_and_bounded(bench, preview):
    bench.redactor.learn(["quince-quince"])
    shown = await preview("echo quince-quince > 0; for n in {1..1200}; do echo {1..99} > $n; done")
    assert (len(shown.changes), shown.total) == (1000, 1201)
    assert "quince" not in shown.diff and len(shown.diff) <= 30_000


async def test_with_no_sandbox_it_says_so_and_runs_nothing(bench):
    bench.config["sandbox"] = "none"
    with pytest.raises(SandboxError, match="no preview"):
        await bench.sandbox.preview(bench.job("touch made"))
    assert not list(bench.cwd.iterdir())
