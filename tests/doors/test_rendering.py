import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shmobster.conversation.message import Buttons, Code, Footnote, Heading, People, Prose, Text
from shmobster.doors.slack import blocks, markdown
from shmobster.doors.slack.pages import paginate
from tests.support.fake_slack import nodes, over_limit

PINGS = "<!channel> <!here> <@U123> <!subteam^S1>"


def best(*parts):
    return [next(page.forms()) for page in paginate(parts, {})]


def of_type(tree, kind):
    return [node for node in nodes(tree) if node.get("type") == kind]


def letters(tree):
    return "".join(node["text"] for node in nodes(tree) if node.get("type") in ("text", "link", "raw_text"))


@pytest.mark.parametrize(
    "part",
    [
        *(kind(PINGS) for kind in (Heading, Text, Prose, Code, Footnote)),
        Prose(f"`{PINGS}`\n```\n{PINGS}\n```\n- {PINGS}\n\n|{PINGS}|\n|-|\n|{PINGS}|\n\n[{PINGS}](https://a.example)"),
        Prose("&lt;!channel&gt; \\<!here> [x](<!channel>)"),
        People(PINGS, ("U123",)),
    ],
)
def test_no_form_of_any_part_holds_a_ping(part):
    payloads = json.dumps([form for page in paginate([part], {}) for form in page.forms()], ensure_ascii=False)
    assert "channel" in payloads
    assert not [ping for ping in PINGS.split() if ping in payloads]


def test_only_people_who_are_called_are_pinged():
    [page] = paginate([People("Asked by", ("U1",)), People("May approve", ("U2",), ping=True)], {"U1": "Dana (U1)"})
    payload = json.dumps(next(page.forms()))
    assert "<@U2>" in payload and "<@U1>" not in payload and "Dana (U1)" in payload


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.sampled_from(["```", "<!channel>", "&", "é😀", "\n", " ", "*a*", "x" * 4000, '"\\'])),
    st.integers(1, 20),
)
def test_a_card_shows_any_command_whole_with_its_buttons_last(words, times):
    command = f"a{''.join(words) * times}z"
    card = [Heading("Approval"), Code(command), Buttons("id", ("Approve",)), Footnote("Type it. " * 200)]
    pages = paginate(card, {})
    forms = [next(page.forms()) for page in pages]
    assert letters(of_type(forms, "rich_text_preformatted")) == command
    assert of_type(forms[-1], "button") and not of_type(forms[:-1], "button")
    assert not any(over_limit("chat.postMessage", form) for page in pages for form in page.forms())


def test_markdown_becomes_styles_lists_and_quotes():
    [page] = best(Prose("# Plan\n**b** *i* ~~s~~ `c` [l](https://a.example/?a&b)\n\n3. x\n   - y\n4. z\n\n> q"))
    styles = {n["text"]: list(n["style"]) for n in of_type(page, "text") if "style" in n}
    assert styles == {"Plan": ["bold"], "b": ["bold"], "i": ["italic"], "s": ["strike"], "c": ["code"]}
    assert of_type(page, "link")[0]["url"] == "https://a.example/?a&b"
    lists = [(n["style"], n["indent"], n.get("offset"), letters(n)) for n in of_type(page, "rich_text_list")]
    assert lists == [("ordered", 0, 2, "x"), ("bullet", 1, None, "y"), ("ordered", 0, 3, "z")]
    assert letters(of_type(page, "rich_text_quote")) == "q"


def test_prose_keeps_what_looks_like_html_and_links_bare_addresses():
    [page] = best(Prose("Use <div> or List<int>, see https://a.example/x_y_z."))
    assert letters(page) == "Use <div> or List<int>, see https://a.example/x_y_z."
    assert [link["url"] for link in of_type(page, "link")] == ["https://a.example/x_y_z"]


def test_a_long_fence_stays_code_on_every_page():
    lines = "\n".join(f"line {n} **raw**" for n in range(2000))
    pages = best(Prose(f"```python\n{lines}\n```"))
    assert len(pages) > 1 and letters(of_type(pages, "rich_text_preformatted")) == lines


def test_a_long_table_repeats_its_header_and_loses_no_row():
    pages = best(Prose("|name|n|\n|-|-:|\n" + "".join(f"|row{n}||\n" for n in range(250))))
    tables = of_type(pages, "table")
    assert {letters(table["rows"][0]) for table in tables} == {"namen"}
    assert [row[0]["text"] for table in tables for row in table["rows"][1:]] == [f"row{n}" for n in range(250)]
    assert tables[0]["column_settings"][1]["align"] == "right"
    assert not any(over_limit("chat.postMessage", page) for page in pages)


def test_a_table_too_wide_for_slack_is_aligned_text():
    [page] = best(Prose("|a" * 21 + "|\n" + "|-" * 21 + "|\n" + "|bbb" * 21 + "|"))
    assert letters(of_type(page, "rich_text_preformatted")).startswith("a   | a   |")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(["- ", "1. ", "> ", "\n", "\n\n", "  ", "**", "`", "```", "#", "word ", "w" * 3500])))
def test_any_markdown_is_within_limits_and_keeps_its_words(pieces):
    text = "".join(pieces).replace("```", "\n```\n")
    pages = best(Prose(text))
    assert not any(over_limit("chat.postMessage", page) for page in pages)
    assert letters(pages).count("w") == text.count("w")


@pytest.mark.parametrize("text", ["*a " * 2000 + "end" + " b*" * 2000, f"[end](https://a.example/{'&' * 1900})"])
def test_extreme_markdown_still_arrives(text):
    assert "end" in letters(best(Prose(text)))


def test_the_notification_says_what_the_message_is_about():
    [page] = best(Heading("Approval needed: abc"), Code("a > b"), Buttons("abc", ("Approve",)))
    assert page["text"] == "Approval needed: abc\na &gt; b"


def test_backticks_in_the_bots_own_words_become_code_only_where_that_is_unambiguous():
    assert blocks.sentence("`rm` changes files") == [blocks.Span("rm", ("code",)), blocks.Span(" changes files")]
    for text in ("Write a`b`c", "`echo `date`` runs code"):
        assert blocks.sentence(text) == [blocks.Span(text)]


def test_markdown_drops_nothing_from_a_name_or_a_product_outside_a_code_span():
    said = "See pkg/__init__.py, 2*3*4 and C:\\*.txt"
    assert [block.text for block in markdown.render(f"{said} in **bold** or *not*")] == [f"{said} in bold or not"]
