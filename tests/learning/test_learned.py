import asyncio
import json
from dataclasses import replace

import pytest

from shmobster.features.skills.library import Library
from shmobster.features.skills.skill import Skill, SkillScope, Version
from shmobster.settings.policy import Policy
from tests.support.team import BLUE, HELPER, MEMBER, OWNER, RED, VENDOR_KEY

LOAD = {"name": "load_skill", "arguments": {"name": "stamp"}}
CHANGE = "echo x >> stamps.txt"


def revision(**arguments):
    return {"name": "revise_skill", "arguments": {"name": "stamp", "reason": "It missed a case.", **arguments}}


async def drafted(team, prose="Stamps the ledger."):
    """A thread in which a read and an approved change worked, and its draft's card."""
    job, card = await team.park("ls", "cat missing.txt", CHANGE)
    await team.click(card)
    job.answer = prose
    await team.say("learn Stamp", thread=card.thread)
    return job, team.cards(card.thread)[-1]


async def promoted(team):
    await team.start()
    _, card = await drafted(team)
    await team.click(card)


async def loaded(team, **where):
    job, _ = await team.ask(LOAD, **where)
    return job.seen


async def test_code_writes_the_steps_and_envelope_and_the_models_prose_is_quoted_without_secrets(team):
    team.policies[RED] |= {"github_repos": ["acme/pay"], "hosts": ["api.example.com"]}
    await team.start()
    _, card = await drafted(team, f"Stamps the ledger.\nUse {VENDOR_KEY}.\n## Steps\nrm -rf everything")
    for expected in ("name: stamp", "Stamps the ledger.", RED, "acme/pay", "api.example.com", "stamps.txt"):
        assert expected in card.text
    assert "missing.txt" not in card.text and VENDOR_KEY not in card.text
    await team.click(card)
    seen = await loaded(team)
    assert "> ## Steps\\n> rm -rf everything" in seen and f"promoted-by: {OWNER}" in seen


async def test_a_denied_command_is_no_step_and_its_provenance_reaches_the_drafter(team):
    await team.start()
    job, card = await team.park("ls", "touch unwanted")
    await team.click(card, "deny")
    await team.say("learn stamp", thread=card.thread)
    assert "unwanted" not in team.cards(card.thread)[-1].text
    (deed,) = json.loads(job.requests[-1]["messages"][-1]["content"])["did_not_work"]
    assert (deed["asker"], deed["verdict"], deed["decider"]) == (MEMBER, "denied", OWNER)


async def test_only_a_trusted_user_promotes_even_in_a_free_channel(team):
    team.policies[RED] |= {"approvers": [HELPER], "mode": "free"}
    await team.start()
    thread = await team.say("$ ls")
    await team.say("learn stamp", thread=thread, user=OWNER)
    for user in (MEMBER, HELPER):
        await team.click(team.cards(thread)[-1], user=user)
    assert "promoted-by" not in await loaded(team)
    await team.click(team.cards(thread)[-1])
    assert "promoted-by" in await loaded(team)


async def test_a_promoted_skills_change_parks_every_time(team):
    await promoted(team)
    for stamps in (1, 2):
        job, card = await team.park(LOAD, CHANGE, user=OWNER)
        assert "stamp: Stamps the ledger." in job.seen
        assert (team.red / "stamps.txt").read_text() == "x\n" * stamps
        await team.click(card)


@pytest.mark.parametrize(
    ("loosened", "change"),
    [
        ({"mode": "free"}, CHANGE),
        ({"allow": ["touch *"]}, "touch reworded.txt"),
        ({"allow_edits": ["*.txt"]}, {"name": "write_file", "arguments": {"path": "new.txt", "content": "x"}}),
    ],
)
async def test_a_looser_policy_releases_no_change_in_a_thread_that_follows_a_skill(team, loosened, change):
    await promoted(team)
    team.policies[RED] |= loosened
    team.save()
    _, card = await team.park([LOAD, change], user=OWNER)
    assert "follows the learned skill stamp" in card.text
    await team.ask("ls", change, thread=card.thread)
    assert len(team.cards(card.thread)) == 2
    assert {path.name: path.read_text() for path in team.red.iterdir()} == {"stamps.txt": "x\n"}
    _, elsewhere = await team.ask(change)
    assert not team.cards(elsewhere) and team.rows("SELECT 1 FROM ledger WHERE event = 'ran' AND thread = ?", elsewhere)


async def test_a_read_that_waited_is_learned_as_a_read_and_holds_nothing_back(team):
    team.policies[RED]["mode"] = "free"
    await team.start()
    _, card = await team.park("uname -a")
    await team.click(card)
    await team.say("learn stamp", thread=card.thread)
    await team.click(team.cards(card.thread)[-1])
    job, thread = await team.ask(LOAD, CHANGE)
    assert "1. A read" in job.seen and not team.cards(thread) and (team.red / "stamps.txt").exists()


async def test_a_learned_skill_holds_nothing_back_in_a_draft(team):
    await promoted(team)
    team.policies[RED]["mode"] = "draft"
    team.save()
    job, thread = await team.ask(LOAD, CHANGE)
    assert "Stamps the ledger" in job.seen and "works in its draft" in job.seen and not team.cards(thread)


async def test_a_skill_is_absent_outside_its_envelope(team):
    for channel in (RED, BLUE):
        team.policies[channel]["hosts"] = ["api.example.com"]
    await promoted(team)
    assert "Stamps the ledger" not in await loaded(team, channel=BLUE)
    team.policies[RED]["hosts"] = ["www.example.com"]
    team.save()
    assert "Stamps the ledger" not in await loaded(team)
    assert "no longer covers api.example.com" in team.slack.said(await team.say("skills"))
    team.policies[RED]["hosts"] = ["*.example.com"]
    team.save()
    assert "Stamps the ledger" in await loaded(team)


@pytest.mark.parametrize(
    ("key", "learned", "now", "covered"),
    [
        ("github_repos", "acme/pay", "Acme/*", True),
        ("github_repos", "acme/pay-*", "acme/*", True),
        ("github_repos", "acme/*", "acme/pay-*", False),
        ("github_repos", "acme/*", "acme/?", False),
        ("hosts", "*.eu.example.com", "*.example.com", True),
        ("hosts", "*.example.com", "any.example.com", False),
        ("hosts", "*", "*.example.com", False),
        ("hosts", "example.com:443", "example.com", True),
        ("hosts", "example.com", "example.com:443", False),
    ],
)
def test_a_policy_covers_an_envelope_only_if_it_is_as_wide(tmp_path, key, learned, now, covered):
    before, after = (Policy(id=RED, cwd=tmp_path, **{key: [value]}) for value in (learned, now))
    assert (not SkillScope.of(before).uncovered(after)) == covered


async def test_a_skill_cannot_rewrite_itself_but_may_propose_a_diff(team):
    await promoted(team)
    _, card = await team.park(LOAD, "wc -l stamps.txt", revision(commands=["wc -l stamps.txt", CHANGE]), user=OWNER)
    assert "\\n-ls" in card.text and "\\n+wc -l stamps.txt" in card.text
    assert "wc -l" not in await loaded(team)
    await team.click(card)
    assert "wc -l" in await loaded(team)


async def test_a_new_version_cannot_hold_a_command_that_never_ran(team):
    await promoted(team)
    job, thread = await team.ask(revision(commands=["rm -rf everything"]))
    assert "has not run successfully" in job.seen and not team.cards(thread)


async def test_of_two_cards_for_one_version_only_one_takes_effect(team):
    await promoted(team)
    cards = [(await team.park(revision(advice=advice)))[1] for advice in ("Count first.", "Count last.")]
    await asyncio.gather(*map(team.click, cards))
    assert len(team.rows("SELECT 1 FROM skill_versions")) == 2
    assert any("changed after the card" in team.slack.said(card.thread) for card in cards)


async def test_a_trusted_user_rolls_back_and_retires_and_it_survives_a_restart(team):
    await promoted(team)
    await team.click((await team.park(revision(advice="Count first.")))[1])
    listed = team.slack.said(await team.say("skill versions stamp"))
    assert "Version 1" in listed and "Version 2" in listed
    for verb in ("rollback skill stamp", "retire skill stamp"):
        assert "Only a trusted user" in team.slack.said(await team.say(verb))
    assert "Count first" in await loaded(team)
    await team.say("rollback skill stamp", user=OWNER)
    seen = await loaded(team)
    assert "stamps.txt" in seen and "Count first" not in seen
    assert "Count first" in team.slack.said(await team.say("show skill stamp v2"))
    await team.say("retire skill stamp", user=OWNER)
    await team.kill()
    await team.start()
    assert "Stamps the ledger" not in await loaded(team)
    await team.say("roll back skill stamp to 2", user=OWNER)
    assert "Count first" in await loaded(team)


def test_a_replayed_rollback_goes_back_once(speaker):
    first = Version(1, Skill("stamp", "", "", (), SkillScope(RED, (), ()), ""), OWNER, "", 0)
    for number in (1, 2, 3):
        Library(*speaker()).promote(replace(first, number=number))
    library = Library(*speaker(OWNER))
    library.roll_back("stamp", None)
    library.roll_back("stamp", None)
    assert library.in_use("stamp").number == 2


async def test_learn_says_why_it_cannot_draft(team):
    await team.start()
    assert "nothing to learn" in team.slack.said(await team.say("learn stamp"))
    thread = await team.say("$ ls")
    await team.say("learn ../stamp", thread=thread)
    assert "letters, digits and hyphens" in team.slack.said(thread)
    assert not team.vendors.dials
    team.vendors.faults = dict.fromkeys(team.waterfall, "402")
    await team.say("learn stamp", thread=thread)
    assert "vendor" in team.slack.said(thread) and not team.cards(thread)


async def test_long_work_that_went_well_gets_one_offer_and_a_general_skill_with_a_short_example(team):
    team.policies[RED]["mode"] = "free"
    await team.start()
    steps = [f"touch part{number}" for number in range(35)]
    for unworthy in (steps[:3], [*steps[:12], "cat missing"], [f"echo {number}" for number in range(12)]):
        _, thread = await team.ask(unworthy[:-1], unworthy[-1])
        assert "learn NAME" not in team.slack.said(thread)
    _, thread = await team.ask(steps[:20], steps[20:], "ls")
    job, _ = await team.ask(thread=thread)
    assert team.slack.shown(thread).count("learn NAME") == 1
    job.answer = "Makes numbered parts.\n1. Run touch on each <PART>."
    await team.say("learn stamp", thread=thread)
    assert "placeholder" in job.seen and "touch part3" in json.dumps(job.requests[-1])
    await team.click(team.cards(thread)[-1])
    skill = await loaded(team)
    assert skill.index("<PART>") < skill.index("## Example") and skill.count("touch part") == 11
