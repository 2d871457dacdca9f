import random

from shmobster.conversation.incoming import Event, Person, Place
from shmobster.core.bot import turns
from shmobster.core.bot.turns import TurnQueue


def event(number, channel, thread):
    return Event(str(number), Place(channel, str(thread)), Person("U1"), "")


def test_flooded_channels_leave_room_for_another():
    started = []
    queue = TurnQueue(started.append)
    for number in range(12_000):
        queue.add(event(number, f"busy{number % 6}", number))
    assert queue.is_full("busy0") and not queue.is_full("quiet") and len(started) == turns.MAX_RUNNING
    queue.add(event("quiet", "quiet", 0))
    assert started[-1].key == "quiet"


def test_freed_slots_go_to_each_channel_in_turn(monkeypatch):
    monkeypatch.setattr(turns, "MAX_RUNNING", 1)
    monkeypatch.setattr(turns, "ASSURED", 0)
    started = []
    queue = TurnQueue(started.append)
    for number, channel in enumerate("aaaabbcc"):
        queue.add(event(number, channel, number))
    for one in started:
        queue.finished(one.place)
    assert "".join(one.place.channel for one in started) == "aabcabca"


def test_each_turn_starts_once_in_its_threads_order_and_never_beside_another_of_its_thread(monkeypatch):
    monkeypatch.setattr(turns, "MAX_RUNNING", 4)
    rng, started, running, withdrawn = random.Random(1), [], [], []

    def start(one):
        assert one.place not in running
        running.append(one.place)
        started.append(one)

    queue = TurnQueue(start)
    events = [event(number, rng.choice("abc"), rng.randrange(4)) for number in range(2000)]
    for one in events:
        queue.add(one)
        if rng.random() < 0.2 and (waiting := queue.waiting_in(rng.choice(events).place)):
            withdrawn.append(rng.choice(waiting))
            queue.withdraw(withdrawn[-1])
        while running and rng.random() < 0.45:
            queue.finished(running.pop(rng.randrange(len(running))))
    while running:
        queue.finished(running.pop())
    for place in {one.place for one in events}:
        assert [e for e in started if e.place == place] == [
            e for e in events if e.place == place and e not in withdrawn
        ]
