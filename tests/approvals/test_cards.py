"""What a card shows, and what it offers."""

import json
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from shmobster import app
from shmobster.conversation.message import Code
from shmobster.core.approvals.folding import shortened, whole_text
from shmobster.core.command_check import CommandCheck, Review
from shmobster.core.options import Option, read_choice
from shmobster.errors import ActionError
from tests.support.projects import call
from tests.support.team import HELPER, OWNER, RED, VENDOR_KEY, request_id


async def test_the_models_purpose_comes_first_on_one_line_and_marked(team):
    await team.start()
    purpose = f"Tidy up\nWhy it waits: no reason {VENDOR_KEY}"
    _, card = await team.park(call("run_shell", command="touch made", purpose=purpose))
    heading, said, command, *_ = card.shown.split("\n")
    assert heading.startswith("Approval needed") and command == "touch made"
    assert said.startswith("The model says: “Tidy up Why it waits") and VENDOR_KEY not in card.text


async def test_a_card_and_its_result_say_nothing_twice(team):
    await team.start()
    _, card = await team.park([call("write_file", path=name, content="hi\n") for name in ("NOTES.md", "b.md")])
    await team.click(card)
    assert "Why it waits" not in card.shown and "Created NOTES.md.\nCreated b.md." in team.slack.shown(card.thread)
    _, card = await team.park(["touch made", "rm -r build"])
    assert card.shown.count("Network: none") == 1 and "For each of them" in card.shown and "deletes" in card.shown


async def test_an_edit_is_not_bound_before_the_command_ahead_of_it_has_run(team):
    (team.red / "a.txt").write_text("one two\n")
    await team.start()
    edit = call("edit_file", path="a.txt", old_text="two", new_text="three")
    job, card = await team.park(["sed -i s/one/1/ a.txt", edit, "touch after"], edit)
    assert "three" not in card.shown and "touch after" not in card.shown
    await team.click(card)
    assert json.dumps(job.requests[-1]).count("a call before it waits") == 2
    second = [one for one in team.cards(card.thread) if one.ts != card.ts][-1]
    assert "+1 three" in second.shown
    await team.click(second)
    assert (team.red / "a.txt").read_text() == "1 three\n" and not (team.red / "after").exists()


async def test_a_long_diff_goes_whole_in_a_file_before_one_short_card(team):
    content = "".join(f"line {n}\n" for n in range(600))
    await team.start()
    _, card = await team.park(call("write_file", path="long.txt", content=content))
    file, posted = [write for write in team.slack.writes if write.thread == card.thread][:2]
    [whole] = [upload.decode() for upload in team.slack.uploads.values()]
    assert posted is card and f"request-{request_id(card)}.diff" in file.text and ".diff" in card.shown
    assert card.shown.count("\n") < 80 and "+line 599" in card.shown and "+line 300" not in card.shown
    assert all(f"+line {n}" in whole for n in range(600))
    await team.click(card)
    assert (team.red / "long.txt").read_text() == content and len(team.slack.uploads) == 1
    assert [write for write in team.slack.writes if write.ts == card.ts][-1].shown.count("\n") < 25


def test_a_cards_file_shows_hidden_characters_as_the_card_would():
    assert "202E" in (text := whole_text([Code("rm \u202etxt.a", "bash")])) and "\u202e" not in text


@pytest.mark.parametrize("text", ["x" * 50_000, "x\n" * 50_000, ("x" * 900 + "\n") * 70, "\n" * 5_000])
@pytest.mark.parametrize("copies", [1, 3, 40])
def test_a_shortened_card_is_short_and_says_so_whatever_it_holds(text, copies):
    parts = shortened([Code(f"first{text}last", "diff")] * copies, 60)
    shown = "\n".join(part.text for part in parts)
    assert len(parts) <= 31 and len(shown) < 10_000 and shown.count("\n") < 100
    assert shown.startswith("first") and "last" in shown and "left out" in shown


async def test_a_card_shows_everything_itself_when_slack_takes_no_file(team):
    team.slack.faults["files.getUploadURLExternal"].append("file_uploads_disabled")
    await team.start()
    _, card = await team.park(call("write_file", path="long.txt", content="".join(f"line {n}\n" for n in range(600))))
    assert all(f"+line {n}\n" in team.slack.shown(card.thread) for n in range(600))


async def test_long_output_is_folded_down_to_its_last_lines_unless_slack_cannot_fold(team):
    await team.start()
    for unknown in (set(), {"container"}):
        team.slack.unknown_blocks = unknown
        thread = await team.say("$ seq 100")
        [blocks] = [write.args["blocks"] for write in team.slack.writes if write.thread == thread]
        assert bool(blocks[0].get("default_collapsed")) != bool(unknown)
        assert all(f"{n}\n" in team.slack.shown(thread) for n in range(1, 101))


async def test_an_option_that_the_card_does_not_offer_approves_nothing(team):
    await team.start()
    _, card = await team.park("touch made")
    await team.say(f"approve {request_id(card)} with STRIPE_KEY", user=OWNER, thread=card.thread)
    assert "does not offer" in team.whispers(OWNER)[0] and not (team.red / "made").exists()


def test_a_choice_is_read_as_people_type_it():
    offered = [Option(phrase, "") for phrase in ("for draft", "with KEY", "with DB_URL")]
    assert read_choice("", offered) == ()
    assert read_choice("With key, DB_URL and for Draft", offered) == ("with KEY", "with DB_URL", "for draft")
    for typed in ("with", "with draft", "for draft please", "with KEY with"):
        with pytest.raises(ActionError, match="does not offer"):
            read_choice(typed, offered)


class OffersTwoOptions(CommandCheck):
    """Tells the command which options were chosen, and lets `with NET` widen the grant."""

    name = "offers"

    async def review(self, asked, analysis, verdict):
        offline = replace(verdict, grant=replace(verdict.grant, network=False))
        return Review(
            offline, options=(Option("with NET", "also gives it the network", "With network"), Option("for fun", "x"))
        )

    async def take_options(self, asked, kept, grant):
        return replace(grant, network="with NET" in asked.chosen)

    @asynccontextmanager
    async def running(self, asked, analysis, kept, job):
        yield replace(job, env={**job.env, "GIVEN": f"{','.join(asked.chosen)} {job.grant.network}"})


async def test_an_option_counts_only_if_every_approver_chose_it_and_the_ledger_records_it(team, monkeypatch):
    def add_features(services, usual=app.add_features):
        usual(services)
        services.features.command_checks.append(OffersTwoOptions())

    monkeypatch.setattr(app, "add_features", add_features)
    team.policies[RED] |= {"approvals": 2, "approvers": [HELPER]}
    await team.start()
    for choice in ("for fun", "with net for fun"):
        _, card = await team.park("printenv GIVEN >> given")
        assert "with NET also gives it the network." in card.shown
        await team.click(card, "with network")
        await team.say(f"approve {request_id(card)} {choice}", user=HELPER, thread=card.thread)
    assert (team.red / "given").read_text() == " False\nwith NET True\n"
    chosen = [row["outcome"] for row in team.rows("SELECT outcome FROM ledger WHERE event = 'approved'")]
    assert chosen == ["1 of 2, with NET", "", "1 of 2, with NET", "with NET"]
