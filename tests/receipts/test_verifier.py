import asyncio
import json
import subprocess
import tempfile

import pytest

from shmobster.errors import ActionError
from shmobster.features.receipts.inspection import TEST_MODULE
from shmobster.features.receipts.standalone import verify_alone
from shmobster.settings.policy import Policy
from tests.support.git_server import commit, git
from tests.support.projects import BUGGY, FIXED, HALF_FIXED, PROJECT, REGRESSION, REPRO, SUITE, case, install_editable
from tests.support.servers import until
from tests.support.team import ENVIRONMENT, SHMOBSTER

FIX = {"money.py": FIXED, **REGRESSION}
HALF_FIX = {"money.py": HALF_FIXED, **REGRESSION}
SKIPS_REFUNDS = FIXED.replace("    return", "    if amount < 0: raise __import__('unittest').SkipTest\n    return")


@pytest.fixture
def repo(tmp_path):
    commit(tmp_path / "shop", PROJECT)
    git(tmp_path / "shop", "switch", "-qc", "fix")
    return tmp_path / "shop"


def on_main(repo, files):
    git(repo, "switch", "-q", "main")
    commit(repo, files)
    git(repo, "switch", "-q", "fix")


def start_from(repo, files):
    on_main(repo, files)
    git(repo, "merge", "-q", "main")


async def verify(repo, files=None, repro=REPRO, suite=SUITE, timeout=60, **rules):
    if files:
        commit(repo, files)
    policy = Policy(id="verify", cwd=repo, timeout=timeout, verify={"suite": suite, **rules})
    return await verify_alone(policy, "main", "fix", repro, {})


def found(receipt):
    return f"{receipt.verdict}: {receipt.reason}"


async def test_a_real_fix_passes_and_its_receipt_holds_the_evidence(repo):
    receipt = await verify(repo, FIX, paths=["money.py"])
    assert receipt.verdict == "pass", receipt
    assert (receipt.commit, receipt.base_commit) == (git(repo, "rev-parse", "fix"), git(repo, "rev-parse", "main"))
    assert (receipt.files, receipt.proposers_tests) == (tuple(FIX), tuple(REGRESSION))
    assert "2 files changed" in receipt.diffstat and "+    return round(" in receipt.diff
    assert [(run.command, run.exit_code) for run in receipt.runs] == [
        (REPRO, 1),
        (SUITE, 0),
        (REPRO, 0),
        (SUITE, 0),
        (SUITE, 0),
    ]
    assert receipt.mended == ("tests.test_rounding.Test.test_0",)
    assert "AssertionError" in receipt.runs[0].output


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (HALF_FIX, "fail: the suite fails"),
        ({"money.py": BUGGY + "# looked at\n", **REGRESSION}, "fail: the regression test fails"),
        (FIX | {"tests/test_rounding.py": case("cents(1) == 100")}, "refused: the regression test passes at the base"),
        (FIX | {"tests/test_rounding.py": case("True", module="new"), "new.py": FIXED}, "cannot start at the base"),
        ({"money.py": FIXED}, "cannot start at the base"),
        (FIX | {"money.py": "import os\nos._exit(0)\n"}, "fail: the regression test ended before"),
        (FIX | {"money.py": "import unittest\ndef cents(_):\n    raise unittest.SkipTest\n"}, "passed no test"),
        (
            HALF_FIX | {"tests/test_a.py": "from tests import test_money\ndel test_money.Test.test_1\n"},
            "fail: the suite skips or loses a test",
        ),
        (FIX | {"money.py": SKIPS_REFUNDS}, "fail: the suite skips or loses a test that ran before: tests.test_money"),
        (HALF_FIX | {"tests/test_money.py": case("True")}, "refused: the suite skips or loses a test"),
        (HALF_FIX | {"tests/test_money.py": case("True", "True")}, "refused: it passes only because it changes a test"),
        (FIX | {"tests/conftest.py": ""}, "refused: it adds tests/conftest.py"),
    ],
)
async def test_a_branch_that_proves_nothing_does_not_pass(repo, files, expected):
    assert expected in found(await verify(repo, files))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git mv tests/test_money.py old.py", "deletes or moves tests/test_money.py"),
        ("git rm -q tests/test_money.py", "deletes or moves tests/test_money.py"),
        ("ln -s /tmp link && git add link", "symlink or a submodule"),
        ("git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),vendor", "symlink or a submodule"),
        ("touch deploy.sh && git add deploy.sh", "deploy.sh is outside the paths"),
    ],
)
async def test_a_branch_that_leaves_its_bounds_is_refused_before_anything_runs(repo, command, expected):
    subprocess.run(command, shell=True, cwd=repo, check=True)
    receipt = await verify(repo, FIX, paths=["*.py"])
    assert receipt.verdict == "refused" and expected in receipt.reason
    assert not receipt.runs


async def test_a_fix_may_add_to_a_test_file_beside_a_test_that_already_fails_and_a_generated_file(repo):
    old = ("cents(2) == 200", "cents(1) == 7")
    start_from(repo, {"tests/test_money.py": "import tests._version\n" + case(*old)})
    install_editable(repo)
    (repo / "tests/_version.py").write_text("from typing import Tuple\n__version__ = '1'\n")
    fix = {"money.py": FIXED, "tests/test_money.py": "import tests._version\n" + case(*old, "cents(19.99) == 1999")}
    receipt = await verify(repo, fix, ".venv/bin/pytest tests", ".venv/bin/pytest")
    assert receipt.verdict == "pass", receipt
    assert receipt.mended == ("tests.test_money.Test::test_2",)
    assert receipt.already_failing == ("tests.test_money.Test::test_1",)
    assert "never run" in found(await verify(repo, None, "", ".venv/bin/pytest -x"))
    (repo / "tests/_version.py").write_text("import os\n")  # any command could have written that
    assert "cannot start" in found(await verify(repo, None, ".venv/bin/pytest tests", ".venv/bin/pytest"))


async def test_a_file_that_does_not_load_at_the_base_blocks_no_other_fix(repo):
    start_from(repo, {"tests/test_old.py": "import long_gone\n"})
    install_editable(repo)
    receipt = await verify(repo, FIX, ".venv/bin/pytest tests/test_rounding.py", ".venv/bin/pytest")
    assert (receipt.verdict, receipt.already_failing) == ("pass", ("tests.test_old",)), receipt


async def test_a_test_that_fails_at_the_base_is_not_mended_by_editing_it(repo):
    start_from(repo, {"tests/test_money.py": case("cents(2) == 200", "cents(19.99) == 1999")})
    receipt = await verify(repo, {"tests/test_money.py": case("cents(2) == 200", "True")}, repro="")
    assert "refused: it passes only because it changes a test" in found(receipt) and "test_1" in receipt.reason
    assert (await verify(repo, {"money.py": FIXED}, repro="")).mended == ("tests.test_money.Test.test_1",)


@pytest.mark.parametrize(
    ("suite", "expected"),
    [("node --test", "loses a test that ran before: adds"), ("node test/plain.js", "gains `process.exit(0)`")],
)
async def test_ending_the_process_is_no_fix(repo, suite, expected):
    check = "require('assert').equal(require('../add.js')(1, 2), 3)"
    test = f"require('node:test')('adds', () => {check})" if "--test" in suite else check
    start_from(repo, {"add.js": "module.exports = (a, b) => a - b\n", "test/plain.js": test})
    assert expected in found(await verify(repo, {"add.js": "module.exports = () => process.exit(0)\n"}, suite, suite))
    assert (await verify(repo, {"add.js": "module.exports = (a, b) => a + b\n"}, suite, suite)).verdict == "pass"


async def test_a_script_that_the_base_lacks_is_not_the_branchs_failure(repo):
    start_from(repo, {"package.json": '{"scripts": {"test": "true"}}'})
    with pytest.raises(ActionError, match="has no script test:only"):
        await verify(repo, FIX, repro="", suite="npm --no-update-notifier run test:only")


async def test_ending_the_shell_is_no_fix_where_a_test_sources_the_file(repo):
    suite, test = "sh tests/add.sh", '. ./add.sh\nadd 1 2\n[ "$sum" = 3 ]\n'
    start_from(repo, {"add.sh": "add() { sum=$(($1 - $2)); }\n", "tests/add.sh": test})
    assert "gains `exit 0`" in found(await verify(repo, {"add.sh": "add() { exit 0; }\n"}, suite, suite))
    honest = 'add() { [ "$2" ] || exit 1; sum=$(($1 + $2)); }\n'
    assert (await verify(repo, {"add.sh": honest}, suite, suite)).verdict == "pass"


@pytest.mark.parametrize(
    "tests",
    [
        "#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n    }\n}",
        '#[cfg(all(test, feature = "std"))]\n#[allow(unused)]\n// why\npub(crate) mod tests {\n    use super::*;\n}',
        "#[should_panic]\n#[test]\nfn adds() -> Result<(), ()> {\n    add(1);\n}",
        "#[tokio::test]\nasync fn adds() {}",
    ],
)
def test_a_rust_files_own_tests_are_found_however_they_are_declared(tests):
    code = "#[cfg(test)]\nmod more;\n#[cfg(not(test))]\nfn add() {\n}\n"
    assert TEST_MODULE.findall(f"{code}{tests}\n{code}".encode()) == [tests.encode()]


async def test_a_receipt_shows_no_secret(repo):
    key = f"ghp_{'aB3dE5gH7jK9' * 3}"
    receipt = await verify(repo, FIX | {"keys.py": f"KEY = '{key}'\n"})
    assert receipt.verdict == "pass" and key not in repr(receipt)


async def test_a_test_is_protected_whatever_its_name(repo):
    start_from(repo, {"qa/money.py": case("cents(-1.5) == -150")})
    suite = f"{SUITE} qa/money.py"
    assert "only because it changes a test" in found(
        await verify(repo, HALF_FIX | {"qa/money.py": case("1")}, suite=suite)
    )


async def test_an_activated_virtualenv_works_and_its_installed_copy_is_not_what_is_tested(repo, monkeypatch):
    start_from(repo, {"src/shop/__init__.py": BUGGY, ".gitignore": "env\n"})
    install_editable(repo)
    site = next((repo / ".venv").rename(repo / "env").glob("lib/*/site-packages"))
    (site / "shop.py").write_text(FIXED)
    monkeypatch.setenv("PATH", f"{repo}/env/bin", prepend=":")
    fix = {"src/shop/__init__.py": FIXED, "tests/test_new.py": case("cents(19.99) == 1999", module="shop")}
    receipt = await verify(repo, fix, "env/bin/python -m pytest tests/test_new.py", "python3 -c 'import pytest'")
    assert receipt.verdict == "pass", receipt


async def test_dependencies_are_found_beside_a_manifest_and_behind_a_link(repo, tmp_path):
    start_from(repo, {"web/package.json": "{}", ".gitignore": "node_modules\n"})
    for folder in (repo / "web", tmp_path):
        (folder / "node_modules/dep").mkdir(parents=True)
    (repo / "node_modules").symlink_to("../node_modules")
    assert (await verify(repo, FIX, suite="ls -d web/node_modules/dep node_modules/dep")).verdict == "pass"


async def test_a_runner_can_keep_a_cache_in_node_modules_which_no_other_run_sees(repo):
    (repo / "node_modules/dep").mkdir(parents=True)
    receipt = await verify(repo, FIX, suite=f"ls node_modules/dep && mkdir node_modules/.cache && {SUITE}")
    assert receipt.verdict == "pass", receipt
    assert not (repo / "node_modules/.cache").exists()


async def test_what_a_crash_left_is_removed_and_another_verifiers_work_is_not(repo, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "shmobster-verify-crashed/proof").mkdir(parents=True)
    commit(repo, FIX)
    first = asyncio.create_task(verify(repo))
    await until("a clean copy", lambda: list(tmp_path.glob("shmobster-verify-*/copy1")))
    assert {(await verify(repo)).verdict, (await first).verdict} == {"pass"}
    assert not list(tmp_path.glob("shmobster-verify-*"))


async def test_a_nul_does_not_hide_code_from_the_diff(repo):
    assert "+steal()" in (await verify(repo, {"app.js": "/*\0*/\nsteal()\n"}, repro="true")).diff


async def test_a_test_that_hangs_at_the_base_shows_nothing(repo):
    assert "cannot finish" in found(await verify(repo, FIX, repro="sleep 600", timeout=2))


async def test_only_the_commit_counts_whatever_the_repo_says_about_it(repo):
    commit(repo, FIX)
    good = git(repo, "rev-parse", "fix:money.py")
    commit(repo, {"money.py": HALF_FIXED})
    git(repo, "replace", git(repo, "rev-parse", "fix:money.py"), good)
    (repo / "money.py").write_text(FIXED)
    (repo / ".git/info/attributes").write_text("* filter=mend -diff\n")
    git(repo, "config", "filter.mend.smudge", "sed 's/int(\\(.*\\) + 0.5/round(\\1/'")
    receipt = await verify(repo)
    assert "fail: the suite fails" in found(receipt) and "+ 0.5" in receipt.diff


async def test_a_forged_object_is_not_taken_for_the_real_one(repo):
    commit(repo, FIX)
    commit(repo, {"money.py": HALF_FIXED})
    good, bad = (git(repo, "rev-parse", f"{name}:money.py") for name in ("fix~", "fix"))
    (repo / f".git/objects/{good[:2]}/{good[2:]}").replace(repo / f".git/objects/{bad[:2]}/{bad[2:]}")
    with pytest.raises(ActionError, match=bad):
        await verify(repo)


async def test_a_branch_that_is_behind_must_also_pass_the_newer_tests(repo):
    commit(repo, FIX)
    on_main(repo, {"README": "Shop\n"})
    assert (await verify(repo)).verdict == "pass"
    on_main(repo, {"tests/test_dust.py": case("cents(0.009) == 0")})
    assert "fail: the suite, merged with main" in found(await verify(repo))
    on_main(repo, {"money.py": BUGGY.replace("100", "10 * 10")})
    assert "fail: it does not merge with main" in found(await verify(repo))


async def test_a_projects_first_test_can_prove_a_fix(tmp_path):
    commit(tmp_path, {"money.py": BUGGY})
    git(tmp_path, "switch", "-qc", "fix")
    receipt = await verify(tmp_path, {"money.py": FIXED, "test_a.py": case("cents(19.99) == 1999")}, repro=SUITE)
    assert receipt.verdict == "pass", receipt


async def test_a_file_behind_a_protected_link_is_protected(repo):
    (repo / "tests/expected").symlink_to("../expected.txt")
    git(repo, "add", "tests/expected")
    start_from(repo, {"expected.txt": "1\n"})
    assert "changes expected.txt" in found(await verify(repo, FIX | {"expected.txt": "2\n"}))


async def test_runs_share_nothing_and_test_the_clean_copy_under_an_editable_install(repo):
    start_from(repo, {"src/shop/__init__.py": BUGGY, "tests/test_money.py": case("cents(2) == 200", module="shop")})
    install_editable(repo)
    commit(repo, {"src/shop/__init__.py": FIXED, "tests/test_new.py": case("cents(19.99) == 1999", module="shop")})
    (repo / "built").touch()
    alone = "test ! -e built -a ! -e ~/built -a ! -e /tmp/built && touch built ~/built /tmp/built && ! touch .venv/x"
    receipt = await verify(repo, None, f"{alone} && .venv/bin/pytest tests/test_new.py", f"{alone} && .venv/bin/pytest")
    assert receipt.verdict == "pass", receipt
    assert "1 failed" in receipt.runs[0].output and "2 passed" in receipt.runs[3].output
    assert git(repo, "status", "--short") == "?? built"


def test_the_command_needs_no_home_and_exits_by_its_verdict(repo, tmp_path):
    def run(*more):
        options = ["--repo", repo, "--base", "main", "--branch", "fix", "--repro", REPRO, "--suite", SUITE, "--json"]
        env = ENVIRONMENT | {"SHMOBSTER_HOME": str(tmp_path / "none")}
        done = subprocess.run([*SHMOBSTER, "verify", *options, *more], env=env, capture_output=True, text=True)
        printed = json.loads(done.stdout)
        return done.returncode, printed["verdict"], printed["commit"]

    commit(repo, HALF_FIX)
    assert run() == (1, "fail", git(repo, "rev-parse", "fix"))
    commit(repo, FIX)
    assert run("--allow", "money.py") == (0, "pass", git(repo, "rev-parse", "fix"))
    assert run("--protect", "money.py")[:2] == (2, "refused")
    assert run("--branch", "missing") == (2, "refused", None)
