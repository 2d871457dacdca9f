import pytest

from shmobster.core.verb import unquoted
from tests.support.team import RED
from tests.support.verbs import find_verb


@pytest.mark.parametrize("text", ["approve k7m2xq", "Approve  `K7M2XQ`.", "`approve k7m2xq`", " APPROVE k7m2xq. "])
def test_case_backticks_and_a_full_stop_do_not_matter(text):
    verb, arguments = find_verb(text)
    assert (verb.usage, arguments[0].lower()) == ("approve ID", "k7m2xq")


@pytest.mark.parametrize(
    "text", ["please approve k7m2xq", "approve k7m2xq?", "do not approve k7m2xq", "stop the server", "$5 a month"]
)
def test_a_sentence_is_not_a_verb(text):
    assert find_verb(text) is None


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("$ ls .", "ls ."),
        ("`$ ls -la`", "ls -la"),
        ("$ `ls -la`", "ls -la"),
        ("$ echo `date` `pwd`", "echo `date` `pwd`"),
        ("$ ```\nls\npwd\n```", "ls\npwd"),
        ("```$ Echo A```", "Echo A"),
    ],
)
def test_a_typed_command_keeps_its_case_dots_and_inner_backticks(text, command):
    assert unquoted(find_verb(text)[1][0]) == command


async def test_help_comes_from_the_policy_and_needs_no_vendor(team):
    team.policies[RED]["mode"] = "read-only"
    await team.start()
    said = team.slack.said(await team.say("help"))
    assert "approve ID" in said
    assert "refused" in said
    assert not team.vendors.dials
