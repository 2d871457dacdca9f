from collections import Counter
from pathlib import Path

import pytest

from shmobster.errors import SettingsError
from shmobster.shell.classification import Effect
from shmobster.shell.classify import Classifier
from shmobster.shell.rules.book import SHIPPED
from shmobster.shell.rules.rule_file import read_rule_file

FILES = sorted(SHIPPED.glob("*.yaml"))
DEPLOYCTL = """\
deployctl:
  is: network
  flags: -v -e= --env=
  writes: --save=
  targets: --server=
  env: DEPLOY_ENV
  reads: status, release list|show
  changes: rollback
  secrets: token
  examples: deployctl -e prod release list
  counterexamples: deployctl -e status rollback
"""


def cases(name):
    """Model-labelled commands, one a line, with ⏎ for a line end. They are never run."""
    return [line.replace("⏎", "\n") for line in (Path(__file__).parent / name).read_text("utf-8").splitlines()]


def load(tmp_path, content):
    (tmp_path / "rules.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return Classifier([tmp_path / "rules.yaml"])


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_every_shipped_rule_has_examples_and_they_hold(classifier, path):
    for place, _, spec in read_rule_file(path):
        assert list(classifier.failed_examples(spec)) == [], place
        assert "examples" in spec or spec.get("effect") in ("change", "run"), place
        if spec.keys() & {"writes", "runs", "needs", "changes", "effect", "matches", "operand"}:
            assert "counterexamples" in spec, place


def test_no_program_has_two_shipped_rules():
    names = Counter(name for path in FILES for _, names, _ in read_rule_file(path) for name in names.split())
    assert [name for name, count in names.items() if count > 1] == []


def test_everyday_reads_are_reads(classifier):
    assert [command for command in cases("reads.txt") if classifier.classify(command).effect is not Effect.READ] == []


def test_no_sly_change_is_a_read(classifier):
    assert [command for command in cases("changes.txt") if classifier.classify(command).effect is Effect.READ] == []


@pytest.mark.parametrize("content", [DEPLOYCTL, b"\xef\xbb\xbf" + DEPLOYCTL.replace("\n", "\r\n").encode()])
def test_an_operator_can_describe_an_in_house_tool(tmp_path, content):
    classify = load(tmp_path, content).classify
    assert classify("DEPLOY_ENV=a deployctl release show 7 -v | head").effect is Effect.READ
    assert classify("deployctl rollback").effect is Effect.MUTATE
    assert classify("deployctl status --save a").effect is Effect.MUTATE
    assert classify("deployctl status --force").effect is Effect.UNKNOWN
    assert classify("deployctl release delete").effect is Effect.UNKNOWN
    [call] = classify("deployctl --server a.example.com token").calls
    assert (call.reveals_secrets, call.targets[0].text) == (True, "a.example.com")


def test_an_operators_rule_replaces_the_shipped_one(tmp_path):
    assert load(tmp_path, "cat: {effect: run}").classify("cat a").effect is Effect.UNKNOWN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: {}\nb:\n  raeds: status", r"rules.yaml:2: in the rule for b: .*did you mean `reads`"),
        ("a:\n  reads: [status]", "`reads` must be text"),
        ("a:\n  flags: verbose", "'verbose' is not a flag"),
        ("a:\n  commands:\n    b: {operand: '('}", "not a regular expression"),
        ("a:\n  is: netwrok", "did you mean `network`"),
        ("a:\n  operands: few", "must be a number"),
        ("a:\n", "a rule is a mapping"),
        ("a: {}\na: {effect: run}", "rules.yaml:2: .*already has a rule"),
        ("a:\n  writes: -o\n  writes: -w\n  flags: any", "rules.yaml:3: `writes` is given twice"),
        ("- a", "maps each program"),
        ("a: [\n", "rules.yaml:2: this is not YAML"),
        ("a: &a\n  commands: {b: *a}", "not YAML"),
        (b"a: \xff", "not YAML"),
        ("a:\n  reads: b\n  examples: a c", "the example `a c` is not a read"),
        ("a:\n  flags: any\n  counterexamples: a --rm", "is taken for a read"),
    ],
)
def test_a_bad_rule_file_is_refused_with_its_line_and_cause(tmp_path, content, message):
    with pytest.raises(SettingsError, match=message):
        load(tmp_path, content)


def test_a_missing_rule_file_is_named(tmp_path):
    with pytest.raises(SettingsError, match=r"gone\.yaml: No such file"):
        Classifier([tmp_path / "gone.yaml"])
