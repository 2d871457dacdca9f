import contextlib
import time

import pytest

from shmobster.conversation.incoming import Event, Person, Place
from shmobster.doors.slack import progress
from shmobster.doors.slack.events import metadata
from tests.support.fake_slack import BOT
from tests.support.servers import until
from tests.support.team import HELPER, MEMBER, OWNER, RED


@pytest.fixture
def quick(monkeypatch):
    for name, seconds in {"REACT_AFTER": 0.01, "POST_AFTER": 0.02, "UPDATE_EVERY": 0.01}.items():
        monkeypatch.setattr(progress, name, seconds)


def mention(slack):
    ts = slack.message(RED, MEMBER, "hello")["ts"]
    return Event(f"{RED}:{ts}", Place(RED, ts), Person(MEMBER), "hello", ts=ts)


def left_behind(slack):
    return [*slack.reactions, *(m for m in slack.messages.values() if m["user"] == BOT)]


async def test_a_fast_turn_costs_no_call(slack, opened):
    async with opened() as door:
        slack.calls.clear()
        async with door.working(Event("k", Place(RED, "1"), Person(MEMBER), "", ts=str(time.time() + 1))) as report:
            report("ls")
    assert not slack.calls


async def test_a_slow_turn_gets_a_reaction_and_one_message_and_leaves_neither(slack, opened, quick):
    async with opened() as door, door.working(event := mention(slack)) as report:
        for step in ("make <!here>", "pytest"):
            report(step)
            await until(step, lambda step=step: any(step[:4] in write.shown for write in slack.progress))
        assert slack.reactions == {event.ts}
    assert len({write.ts for write in slack.progress}) == 1
    assert "<!here>" not in str(slack.progress) and not left_behind(slack)


async def test_a_message_posted_in_doubt_is_found_and_removed(slack, opened, quick):
    slack.faults["chat.postMessage"].append("done drop")
    async with opened() as door, door.working(mention(slack)):
        await until("the message", lambda: slack.progress)
    assert not left_behind(slack)


async def test_what_a_crash_left_is_removed_when_the_turn_is_done_again(slack, opened):
    event = mention(slack)
    slack.reactions.add(event.ts)
    slack.message(RED, BOT, "Working…", thread_ts=event.ts, metadata=metadata(f"{event.key}/progress", 0))
    async with opened() as door, door.working(event):
        assert len(left_behind(slack)) == 2
    assert not left_behind(slack)


async def test_a_burst_shows_only_a_few_progress_messages(slack, opened, quick):
    async with opened() as door, contextlib.AsyncExitStack() as turns:
        for _ in range(20):
            await turns.enter_async_context(door.working(mention(slack)))
        await until("signs", lambda: len(slack.reactions) == 20 and len(slack.progress) >= 3)
        assert len(slack.progress) == progress.MAX_MESSAGES_IN_CHANNEL


async def test_slacks_own_status_follows_the_work_and_its_stop_button_is_the_verb(team, quick):
    team.slack.statuses = statuses = {}
    await team.start()
    thread = await team.say("$ touch begun; sleep 60")
    await until("the wait to show", lambda: statuses.get(thread, [])[-1:] == ["suspended"])
    await team.slack.click(team.cards(thread)[0], "approve", OWNER)
    await until("the work to show", lambda: (team.red / "begun").exists() and statuses[thread][-1] == "processing")
    await team.slack.notify("agent_session_stopped", channel=RED, thread_ts=thread, user=HELPER)
    await until("a refusal", lambda: team.whispers(HELPER))
    assert statuses[thread][-1] == "processing"
    await team.slack.notify("agent_session_stopped", channel=RED, thread_ts=thread, user=MEMBER)
    await until("the end to show", lambda: "Stopped." in team.slack.shown(thread) and statuses[thread][-1] == "active")
    assert not team.slack.count("reactions.add")
