"""Asks test runners for a report, and reads it: JUnit XML, TAP, or else the runner's own words."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from shmobster.features.receipts.report import Ending, Report

REPORTS = "/run/reports"  # the folder that runners are asked to write to

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_OPTIONS = {
    "jest": f"--json --outputFile={REPORTS}/jest-$RANDOM.json",
    "vitest": f"--reporter=default --reporter=junit --outputFile.junit={REPORTS}/vitest-$RANDOM.xml",
}
_STARTS_JS_RUNNER = re.compile(
    r"((?:^|[;&|])\s*(?:\w+=\S* +)*(?:npx +(?:--?\S+ +)*|(?:pnpm|yarn) +(?:exec +)?|\S*/)?"
    r"(jest|vitest)(?: +run)?)(?!\S)"
)
_NPM_SCRIPT = r"npm +(?:-\S+ +)*(?:run +(?:-\S+ +)*)?(\w[\w:.-]*)"
_STARTS_SCRIPT = re.compile(rf"((?:^|[;&|])\s*{_NPM_SCRIPT})(?: +--(?!\S)|(?= *(?:$|[;&|])))")
_STARTS_UNITTEST = re.compile(r"(-m +unittest(?: +discover)?)(?!\S)")
_STARTS_PYTEST = re.compile(r"((?:^|[;&|])\s*(?:\w+=\S* +)*(?:\S+ +(?:-m|run) +|\S*/)?pytest)(?!\S)")
_STARTS_CARGO = re.compile(r"(\bcargo +test)(?!\S)(?!.*--no-fail-fast)")
_PYTEST = re.compile(r"^(?:=+ )?(no tests ran|\d+ \w+(?:, \d+ [\w ]+?){0,9}) in [\d.]+ ?s", re.MULTILINE)
_PYTEST_MARKS = re.compile(r"^([.FEsxX]+) +\[ *\d+%\]$", re.MULTILINE)  # with -qq there is no summary
_UNITTEST = re.compile(r"^Ran (\d+) tests? in [\d.]+s\n\n(?:OK|FAILED|NO TESTS RAN)(.*)", re.MULTILINE)
_UNITTEST_NAME = r"([\w.]+) \(([\w.]+)\)"
_TAP_LINE = re.compile(r"(not )?ok( \d+\b| -|$)|1\.\.\d+")
_JS_FILE = re.compile(r"\S+\.[cm]?[jt]s")
_MARKED = re.compile(r"^ *([✔✓✖﹣]|(?<=  )-|(?<=  )\d+\)) (.+?)(?: \([\d.]+m?s\))?( # .*)?$", re.MULTILINE)
_JS_COUNTS = re.compile(r"^ *Tests:? +(\d+ (?:passed|failed|skipped|todo).*)", re.MULTILINE)
_GO_PACKAGE = re.compile(r"^(ok  |FAIL)\t(\S+)", re.MULTILINE)
_GO_TEST = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$", re.MULTILINE)  # may follow what a test printed
_CARGO_TEST = re.compile(r"^test (.+?)(?: \(line \d+\))?(?: - [a-z ]+)? \.\.\. (ok|FAILED|ignored)", re.MULTILINE)
_CARGO_COUNTS = re.compile(r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored", re.MULTILINE)
_ENDINGS = {
    **dict.fromkeys(("PASS", "ok", "passed", "✔", "✓"), Ending.PASSED),
    **dict.fromkeys(("FAIL", "FAILED", "failed", "✖"), Ending.FAILED),
}


def reporting_command(command: str, scripts: Mapping[str, str]) -> str:
    """The command, with the options that make its runner name each test. `scripts` are those of `package.json`."""

    def with_options(found: re.Match[str]) -> str:
        last = _STARTS_JS_RUNNER.match(re.split(r"[;&|]", scripts.get(found[2], ""))[-1])
        return f"{found[1]} -- {_OPTIONS[last[2]]}" if last else found[0]

    command = _STARTS_UNITTEST.sub(r"\1 -v", command)
    command = _STARTS_CARGO.sub(r"\1 --no-fail-fast", command)
    if _STARTS_PYTEST.findall(command)[1:]:  # or each would write over the last one's report
        command = _STARTS_PYTEST.sub(rf"\1 --junitxml={REPORTS}/pytest-$RANDOM.xml", command)
    command = _STARTS_JS_RUNNER.sub(lambda found: f"{found[1]} {_OPTIONS[found[2]]}", command)
    if not re.search(r"\bcd\b|--prefix", command):  # elsewhere, it is another package's script
        command = _STARTS_SCRIPT.sub(with_options, command)
    return command


def scripts_named(command: str, scripts: Mapping[str, str]) -> list[str]:
    """The text of each script of `package.json` that the command runs with npm."""
    return [scripts[name] for name in re.findall(_NPM_SCRIPT, command) if name in scripts]


def reporting_env(env: Mapping[str, str]) -> dict[str, str]:
    """The variables that do the same for pytest and Go, however those are started. They add to any in `env`."""
    # Otherwise one file that does not load at the base keeps pytest from running any test.
    wanted = {"PYTEST_ADDOPTS": f"--junitxml={REPORTS}/pytest.xml --continue-on-collection-errors", "GOFLAGS": "-v"}
    return {name: f"{env.get(name, '')} {option}".strip() for name, option in wanted.items()}


def read_report(output: str, files: Sequence[bytes] = ()) -> Report | None:
    """All that a run's output and the files that it wrote say of its tests. None if nothing counted them."""
    output = plain(output)
    written = [report for content in files if (report := _junit(content) or _jest(content))]
    found = [*(written or (_pytest(output), _js_counts(output))), _unittest(output), _go(output), _cargo(output)]
    reports = [report for report in (*found, _tap(output) or _spec(output)) if report]
    for report in reports[1:]:
        reports[0].include(report)
    return reports[0] if reports else None


def plain(output: str) -> str:
    """Output without its colours."""
    return _COLOUR.sub("", output)


def _junit(content: bytes) -> Report | None:
    from junitparser import JUnitXml, JUnitXmlError, Skipped

    try:
        suites = JUnitXml.fromstring(content)
    except (JUnitXmlError, SyntaxError, ValueError):
        return None
    report = Report()
    for case in (case for suite in suites for case in suite):
        name = "::".join(filter(None, (case.classname, case.name)))
        failed = any(not isinstance(result, Skipped) for result in case.result)
        report.add(name, Ending.FAILED if failed else Ending.SKIPPED if case.result else Ending.PASSED)
        if failed and case.classname in ("", case.name):  # how pytest and Vitest report a file that did not load
            report.files.add(name)
    return report


def _jest(content: bytes) -> Report | None:
    report = Report()
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        for file in json.loads(content)["testResults"]:
            path = file["name"].removeprefix("/workspace/")
            for test in file["assertionResults"]:
                report.add(f"{path}::{test['fullName']}", _ending(test["status"]))
            if file["status"] == "failed" and not file["assertionResults"]:
                report.add(path, Ending.FAILED)
                report.files.add(path)
        return report
    return None


def _tap(output: str) -> Report | None:
    if not re.search(r"^(TAP version \d+|1\.\.\d+( #.*)?)$", output, re.MULTILINE):
        return None
    from tap.line import Plan, Result
    from tap.parser import Parser

    # tape gives a line to each assertion, under a comment that names the test.
    is_tape = bool(re.search(r"^TAP version 13\n(?!# Subtest)# ", output, re.MULTILINE)) and "# Subtest:" not in output
    report, parser, test, unreported = Report(lists_assertions=is_tape), Parser(), "", 0
    for line in _outside_yaml(output):
        text, is_top = line.lstrip(), not line.startswith(" ")
        if is_tape and line.startswith("# "):
            test = line[2:]
        parsed = parser.parse_line(text) if _TAP_LINE.match(text) else None
        if isinstance(parsed, Plan) and is_top:
            unreported += parsed.expected_tests
        elif isinstance(parsed, Result):
            unreported -= is_top
            name = parsed.description.removeprefix("- ").removeprefix("/workspace/")
            is_skipped = parsed.skip or parsed.todo
            ending = Ending.SKIPPED if is_skipped else Ending.PASSED if parsed.ok else Ending.FAILED
            report.add(f"{test} [{name}]" if is_tape else name, ending)
            report.files.update([name] if _JS_FILE.fullmatch(name) else [])
    report.is_whole = not unreported and bool(re.search(r"^1\.\.\d", output, re.MULTILINE))
    return report


def _outside_yaml(output: str) -> Iterator[str]:
    """TAP's lines, without the block of details that may follow a result."""
    end = previous = ""
    for line in output.split("\n"):
        if end:
            end = "" if line == end else end
        elif line.lstrip() == "---" and line != "---" and _TAP_LINE.match(previous.lstrip()):
            end = line.replace("-", ".")
        else:
            yield line
        previous = line


def _spec(output: str) -> Report | None:
    """Mocha's default report, and that of Node's runner from version 23."""
    summary = re.search(r"^(?:  \d+ passing \(|ℹ tests \d+$)", output, re.MULTILINE)
    if not summary:
        return None
    report = Report()
    for mark, text, directive in _MARKED.findall(output, 0, summary.start()):
        name = text.removeprefix("/workspace/")
        is_skipped = directive.startswith((" # SKIP", " # TODO"))
        report.add(name, Ending.SKIPPED if is_skipped else Ending.FAILED if mark.endswith(")") else _ending(mark))
        report.files.update([name] if _JS_FILE.fullmatch(name) else [])
    counts = _counted(" ".join(re.findall(r"^  \d+ (?:passing|failing|pending)", output, re.MULTILINE)))
    counts += Counter({word: int(n) for word, n in re.findall(r"^ℹ (pass|fail|cancelled) (\d+)$", output, re.M)})
    failed = counts["failing"] + counts["fail"] + counts["cancelled"]
    if not failed:
        report.failed.clear()  # a test printed a numbered list
    return report.pad(counts["passing"] + counts["pass"], failed, counts["pending"])


def _pytest(output: str) -> Report | None:
    if summaries := _PYTEST.findall(output):
        counts = _counted(summaries[-1])
        failed = counts["failed"] + counts["error"] + counts["errors"]
        return Report().pad(counts["passed"], failed, counts["skipped"] + counts["xfailed"])
    if marks := Counter("".join(_PYTEST_MARKS.findall(output))):
        report = Report(is_whole="[100%]" in output)
        return report.pad(marks["."], marks["F"] + marks["E"], marks["s"] + marks["x"])
    return None


def _unittest(output: str) -> Report | None:
    if not (summaries := _UNITTEST.findall(output)):
        return None
    report = Report()
    failures = re.findall(rf"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): {_UNITTEST_NAME}", output, re.MULTILINE)
    failed = dict.fromkeys(_unittest_name(*found) for found in failures)  # once, however many subtests failed
    for name in failed:
        report.add(name, Ending.FAILED)
    report.files = {name for name in failed if re.search(r"\._FailedTest\.|\.setUp(Class|Module)$", name)}
    # What a test prints comes between its name and its result.
    started = re.split(rf"^{_UNITTEST_NAME}(?=(?:\n.*)? \.\.\. )", output, flags=re.MULTILINE)
    for method, place, rest in zip(started[1::3], started[2::3], started[3::3], strict=True):
        if (name := _unittest_name(method, place)) not in failed:
            is_skipped = re.search(r"(^| \.\.\. )(skipped ['\"]|expected failure$)", rest, re.MULTILINE)
            report.add(name, Ending.SKIPPED if is_skipped else Ending.PASSED)
    details = Counter[str]()
    for word, number in re.findall(r"(\w[a-z ]*)=(\d+)", " ".join(detail for _, detail in summaries)):
        details[word] += int(number)
    report.pad(0, min(1, details["failures"] + details["errors"]), 0)
    if started[1:]:
        return report
    skipped = details["skipped"] + details["expected failures"]
    return report.pad(sum(int(ran) for ran, _ in summaries) - report.failed.total() - skipped, 0, skipped)


def _unittest_name(method: str, place: str) -> str:
    return f"{place.removesuffix(f'.{method}')}.{method}"


def _js_counts(output: str) -> Report | None:
    """The summary of Jest or Vitest."""
    if not (summaries := _JS_COUNTS.findall(output)):
        return None
    counts = _counted(" ".join(summaries))
    return Report().pad(counts["passed"], counts["failed"], counts["skipped"] + counts["todo"])


def _go(output: str) -> Report | None:
    """A package's name follows its tests."""
    report, parts = Report(), _GO_PACKAGE.split(output)
    for printed, result, package in zip(parts[:-1:3], parts[1::3], parts[2::3], strict=True):
        tests = _GO_TEST.findall(printed)
        for word, test in tests:
            report.add(f"{package}.{test.replace('/', '[', 1)}{']' * ('/' in test)}", _ending(word))
        if result == "FAIL" and all(word != "FAIL" for word, _ in tests):
            report.add(package, Ending.FAILED)
            report.files.add(package)
        # Go says "ok" of any test program that exits with 0, even in the middle of a test.
        if result != "FAIL" and "=== RUN" in printed and not re.search(r"(PASS|FAIL)$", printed, re.MULTILINE):
            report.is_whole = False
    return report if parts[1:] else None


def _cargo(output: str) -> Report | None:
    """Each test program prints its own count and summary."""
    programs, summaries = re.findall(r"^running \d+ tests?$", output, re.MULTILINE), _CARGO_COUNTS.findall(output)
    if not programs:
        return None
    report = Report(is_whole=len(summaries) >= len(programs))
    for name, word in _CARGO_TEST.findall(output):
        report.add(name, _ending(word))
    passed, failed, ignored = (sum(int(summary[column]) for summary in summaries) for column in range(3))
    return report.pad(passed, failed, ignored)


def _ending(word: str) -> Ending:
    return _ENDINGS.get(word, Ending.SKIPPED)


def _counted(text: str) -> Counter[str]:
    """From text such as `3 passed, 1 failed`."""
    counts = Counter[str]()
    for number, word in re.findall(r"(\d+) (\w+)", text):
        counts[word] += int(number)
    return counts
