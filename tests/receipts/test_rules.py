import pytest

from shmobster.features.receipts.git import Changed
from shmobster.features.receipts.harness import Harness, find_harness
from shmobster.features.receipts.inspection import out_of_bounds
from shmobster.features.receipts.readers import read_report, reporting_command
from shmobster.features.receipts.receipt import Run
from shmobster.features.receipts.rules import Rules, only_inert_parts_differ
from shmobster.features.receipts.runners import Trial
from shmobster.settings.policy import Policy
from shmobster.settings.verify import Verify

AT_BASE = (
    "app.py",
    "ci/all.sh",
    "Makefile",
    "src/shop/__init__.py",
    "src/shop/a_test.go",
    "tests/test_a.py",
)
GO_RUNS_A = "=== RUN   A\n--- PASS: A (0.00s)\n"


def ran(code, output):
    return Trial(Run("", "", code, output), read_report(output))


def objection(path, **settings):
    rules = Rules(Verify(suite="ci/all.sh", **settings), Harness(["ci/all.sh"], []), AT_BASE)
    return rules.objection(Changed(path, "100644" if path in AT_BASE else "000000", "100644"), inert=False)


@pytest.mark.parametrize(
    "path",
    [
        *("Makefile", "ci/all.sh", "src/conftest.py", "CONFTEST.py"),
        *("pytest.ini", "tests/pyproject.toml", "src/sitecustomize.py", "a.pth", "src/x.dist-info/entry_points.txt"),
        *("tests/__pycache__/test_a.cpython-311.pyc", ".gitattributes", ".github/workflows/test_a.yml", "GNUmakefile"),
        *("pytest.py", "pytest/__main__.py", "unittest/__init__.py", "src/json.py", "tests/decimal.py"),
        *("Tests/test_a.py", "APP.py", "a\u202e.py", ".venv/bin/python", "src/node_modules/jest/index.js"),
    ],
)
def test_what_decides_how_tests_run_is_out_of_reach(path):
    assert objection(path)


@pytest.mark.parametrize(
    "path", ["app.py", "src/shop/types.py", "src/contest.py", "tests/test_b.py", "tests/test_a.py", "docs/testing.md"]
)
def test_ordinary_files_are_within_reach(path):
    assert objection(path) is None


FILES = {
    "Makefile": "test:\n\t@sh tools/go.sh\n",
    "package.json": '{"scripts": {"start": "node app.js", "test": "node tools/all.js"}}',
    "tools/all.js": "require('../test/a.js')",
    "tools/go.sh": 'for case in cases/*.sh; do sh "$case"; done\nsh add.sh 1 2 | diff - expected.txt\n',
    "add.sh": "true # see tests/\n",
    **dict.fromkeys(("cases/a.sh", "expected.txt", "checkout.py", "bug.sh", "app.js"), ""),
}


@pytest.mark.parametrize(
    ("suite", "repro", "protected"),
    [
        ("make test", "true", "Makefile tools/go.sh cases/a.sh expected.txt"),
        ("CI=1 timeout 60 bash -e tools/go.sh", "true", "tools/go.sh cases/a.sh expected.txt"),
        ("npm test", "node app.js", "package.json tools/all.js"),
        ("cut -b 2 app.js", "true", ""),
        ("sh -n add.sh", "sh ./bug.sh", "bug.sh"),
        ('test "$(sh add.sh 1 2)" = 3', "python checkout.py", ""),
    ],
)
async def test_the_files_that_judge_a_fix_are_found_and_the_broken_program_is_not(suite, repro, protected):
    async def read(path):
        return FILES[path]

    harness = await find_harness(suite, repro, FILES, read)
    assert set(filter(harness.decides, FILES)) == set(protected.split())


def test_a_new_tests_data_goes_with_it_and_new_code_does_not():
    rules = Rules(Verify(suite="pytest"), Harness([], []), AT_BASE)
    tests, code = ("regression/test_a.py", "regression/case.txt", "fixtures/a.json"), ("checks/a.py", "b.py")
    assert rules.new_tests([Changed(path, "000000", "100644") for path in (*tests, *code)]) == tests


def test_a_new_test_may_lie_outside_the_allowed_paths_only_among_the_tests():
    assert objection("tests/unit/test_b.py", paths=["src/**"]) is None
    assert "outside" in objection("deploy/test_b.sh", paths=["src/**"])


def test_a_change_to_an_excluded_file_is_never_shown(tmp_path):
    policy = Policy(id="C1", cwd=tmp_path, exclude=["payroll"])
    assert "excludes" in out_of_bounds(policy, [Changed("payroll/may.csv", "100644", "000000")])


def test_the_policy_adds_to_the_protected_paths_and_can_exempt_one():
    assert objection("app.py", protected=["app.py"]) and objection("tests/test_a.py", protected=["tests/"])
    assert objection("Makefile", protected=["!Makefile"]) is None


@pytest.mark.parametrize(
    ("path", "old", "new", "inert"),
    [
        ("pyproject.toml", b"[project]\nversion='1'", b"[project]\nversion='2'\n[tool.ruff]\nfix=true", True),
        ("pyproject.toml", b"[project]", b"[project]\n[tool.pytest.ini_options]\naddopts='-k new'", False),
        ("pyproject.toml", b"[project]", b"[project", False),
        ("package.json", b"{}", b'{"devDependencies": {"nock": "1"}}', True),
        ("package.json", b'{"devDependencies": {"jest": "1"}}', b'{"devDependencies": {"jest": "file:x"}}', False),
        ("web/package.json", b'{"version": "1"}', b'{"version": "2"}', True),
        ("web/package.json", b'{"scripts": {"test": "jest"}}', b'{"scripts": {"test": "true"}}', False),
    ],
)
def test_a_manifest_may_change_only_where_tests_are_not_concerned(path, old, new, inert):
    assert only_inert_parts_differ(path, old, new) == inert


@pytest.mark.parametrize(
    ("code", "output", "started"),
    [
        (1, "FAILED tests/a.py::test - assert 1 == 2\n==== 1 failed, 2 passed in 0.02s ====", True),
        (1, "E   ImportError: no\nFAILED tests/a.py::test - ImportError", True),
        (1, "Traceback (most recent call last):\nZeroDivisionError: division by zero", True),
        (1, "", True),
        (139, "Segmentation fault", True),
        (127, "bash: line 1: pytset: command not found", False),
        (1, "/usr/bin/python3: No module named pytest", False),
        (2, "python3: can't open file '/workspace/a.py': [Errno 2] No such file or directory", False),
        (2, "sh: 0: cannot open check.sh: No such file", False),
        (1, "Traceback (most recent call last):\nImportError: cannot import name 'new' from 'money'", False),
        (2, "____ ERROR collecting tests/a.py ____\n1 error in 0.05s", False),
        (1, "fixture 'db' not found\n1 error in 0.01s", False),
        (4, "ERROR: file or directory not found: a.py\n\nno tests ran in 0.00s", False),
        (3, "INTERNALERROR> Traceback (most recent call last):", False),
        (5, "3 deselected in 0.01s", False),
        (5, "Ran 0 tests in 0.000s\n\nNO TESTS RAN\n", False),
        (1, '  File "t.py", line 4, in setUp\nRan 1 test in 0.0s\n\nFAILED (errors=1)', False),
        (1, "# SyntaxError: no export named 'b'\nnot ok 1 - /workspace/a.mjs\n1..1", False),
        (1, "SyntaxError: Unexpected end of JSON input", True),
        (127, "./add.sh: 2: ecoh: not found", True),
        (127, "tests/add_test.sh: 2: ecoh: not found", False),
        (1, "Error: Cannot find module './new'", False),
        (1, "FAIL\texample.com/shop [build failed]", False),
    ],
)
def test_a_test_that_failed_is_told_from_one_that_never_began(code, output, started):
    assert ran(code, output).never_started(["bin/add.sh"]) != started


@pytest.mark.parametrize(
    ("before", "output", "why"),
    [
        ("", "1 failed, 3 passed in 0.1s", "reports failures"),
        ("", "ok 1 - a\nnot ok 2 - b\n1..2", "reports failures"),
        ("", "1..2\nok 1 - a", "ended before"),
        ("not ok 1 - sums\n1..1", "ok 1 - /workspace/a.js\n1..1", "loses a test that ran before: sums"),
        ("F.    [100%]", "", "ended before"),
        ("FAIL\tshop [build failed]", f"{GO_RUNS_A}=== RUN   B\nok  \tshop\t0.1s", "ended before"),
        ("FAIL\tshop [build failed]", f"{GO_RUNS_A}PASS\nok  \tshop\t0.1s", "None"),
        ("said--- FAIL: B (0.00s)\nFAIL\tshop", f"{GO_RUNS_A}PASS\nok  \tshop\t0.1s", "ran before: shop.B"),
        ("2 passed in 0.1s", "1 passed, 1 xfailed in 0.1s", "skips or loses a test"),
        ("1 failed in 0.1s", "1 passed, 1 skipped in 0.1s", "None"),  # with -x, the first run ended sooner
    ],
)
def test_an_exit_code_of_0_is_checked_against_the_runners_count(before, output, why):
    now, earlier = ran(0, output), ran(1, before)
    assert why in str(now.shortfall(earlier, None) or now.loss(earlier))


def test_a_package_that_did_not_compile_is_not_said_to_have_gone_from_failing_to_passing():
    before = ran(1, "--- FAIL: A (0.00s)\nFAIL\tshop\t0.1s\nFAIL\tcart [build failed]")
    now = ran(0, f"{GO_RUNS_A}PASS\nok  \tshop\t0.1s\n{GO_RUNS_A}PASS\nok  \tcart\t0.1s")
    assert now.mended(before) == ["shop.A"]


@pytest.mark.parametrize(
    ("output", "passed", "failed", "skipped"),
    [
        (
            "TAP version 13\n# sum\nok 1 equal\nnot ok 2 deep\n  ---\n  ok 9 x\n  ...\n1..2",
            "sum [equal]",
            "sum [deep]",
            "",
        ),
        ("TAP version 13\n# Subtest: a\n    ok 1 - b # SKIP\n    1..1\nok 1 - a\nnot ok 2 - c\n1..2", "a", "c", "b"),
        (
            "  sum\n    ✔ a (61ms)\n    1) b\n    - c\n\n  1 passing (7ms)\n  1 pending\n  1 failing\n\n  1) sum",
            "a",
            "b",
            "c",
        ),
        ("✔ a (1.2ms)\n✖ b (1ms)\n﹣ c (0.1ms) # SKIP\nℹ tests 3\nℹ pass 1\nℹ fail 1\n\n✖ b (1ms)", "a", "b", "c"),
        (
            "--- PASS: A (0s)\n    --- FAIL: B/x (0s)\n--- SKIP: C (0s)\nFAIL\tshop\t0.1s",
            "shop.A",
            "shop.B[x]",
            "shop.C",
        ),
        (
            "running 3 tests\ntest a.rs - f (line 9) ... ok\ntest b - should panic ... FAILED\ntest c ... ignored\n"
            "test result: FAILED. 1 passed; 1 failed; 1 ignored",
            *("a.rs - f", "b", "c"),
        ),
        (
            "a (m.T.a)\nAdds. ... said\nok\nb (m.T.b) ... FAIL\nc (m.T) ... skipped 'x'\nFAIL: b (m.T.b) (n=1)\n"
            "FAIL: b (m.T.b) (n=2)\nRan 3 tests in 0.1s\n\nFAILED (failures=2, skipped=1)",
            *("m.T.a", "m.T.b", "m.T.c"),
        ),
    ],
)
def test_each_runners_words_give_its_tests_by_name(output, passed, failed, skipped):
    report = read_report(output)
    assert report.is_whole and (report.passed, report.failed) == ({passed: 1}, {failed: 1})
    assert "".join(report.skipped.elements()) == skipped


@pytest.mark.parametrize(
    ("command", "script", "asks"),
    [
        ("npm test", "tsc && jest --ci", "npm test -- --json"),
        ("npm run test -- a.js", "vitest run", "npm run test -- --reporter=default"),
        ("CI=1 npx vitest run a.js", "", "vitest run --reporter=default"),
        ("python3 -m unittest discover -s t", "", "discover -v -s t"),
        ("npm run test:only", "eslint .", "npm run test:only -- --json"),
        ("npm run build", "jest", None),
        ("npm test", "jest && eslint .", None),
        ("cd web && npm test", "jest", None),
        ("grep jest package.json", "", None),
    ],
)
def test_a_runner_is_asked_for_a_report_only_where_the_option_reaches_it(command, script, asks):
    changed = reporting_command(command, {"test": script, "test:only": "jest --coverage"})
    assert asks in changed if asks else changed == command
