import pytest

from tests.support.gate import PARK, REFUSE, RUN, judge

RULES = """
def load_shell_rules(rules_dir):
    return (rules_dir / "unsafe.txt").read_text().split()

def peek(path):
    try:
        return open(path).read()
    except OSError:
        return ""
"""
GRAMMAR = """
from rule_classifier import peek

def classify_command(command, rules):
    program, *rest = command.split()
    if program == "head":
        raise RuntimeError("broken")
    if program == "wc":
        return "unsafe", "saw " + peek(rest[0])
    return ("unsafe", "listed") if program in rules else ("unknown" if program == "pwd" else "safe", "")
"""


@pytest.fixture
def config(tmp_path):
    files = {"hooks/rule_classifier.py": RULES, "hooks/grammar_classifier.py": GRAMMAR, "rules/unsafe.txt": "cat curl"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return {"yolt": str(tmp_path)}


def test_unsafe_parks_a_read_and_says_who_objected(config):
    verdict = judge("cat x", config=config)
    assert (verdict.decision, verdict.reason) == (PARK, "voitta-yolt calls it unsafe (listed)")


def test_no_other_answer_changes_a_verdict(config):
    commands = ("ls", "pwd", "rm x", "curl https://example.org")
    assert [judge(command, config=config).decision for command in commands] == [RUN, RUN, PARK, REFUSE]


def test_a_clone_that_fails_parks_the_command(config):
    assert "failed on this command" in judge("head x", config=config).reason


def test_a_clone_that_does_not_load_parks_everything_and_the_log_says_why(tmp_path, caplog):
    verdict = judge("ls", config={"yolt": str(tmp_path)})
    assert verdict.decision is PARK
    assert str(tmp_path) not in verdict.reason
    assert f"cannot be loaded from {tmp_path}" in caplog.text


def test_it_opens_no_file_that_a_command_names(config, tmp_path):
    (tmp_path / "private").write_text("plum")
    assert "plum" not in judge(f"wc {tmp_path}/private", config=config).reason
