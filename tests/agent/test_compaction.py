import itertools
import random

import pytest

from shmobster.core.agent.compaction import compact
from shmobster.core.agent.transcript import Role, Row
from shmobster.waterfall.history import Prompt, Reply, ToolCall, ToolResults
from shmobster.waterfall.sizing import history_size


def history(rng, longest_words):
    def text(most):
        return rng.choice("aé語") * rng.randint(1, rng.choice([20, most]))

    rows = []
    for _ in range(rng.choice([1, 5, 150])):
        rows += [Row(Prompt(text(400)), Role.REFERENCE, f"topic {rng.randrange(40)}")] * rng.randrange(2)
        rows += [Row(Prompt(text(9000), ("data:image/png;base64,AAAA",) * rng.randrange(2)), Role.DATA)]
        rows += [Row(Prompt(text(longest_words)), Role.WORDS)]
        for _ in range(rng.randrange(4)):
            calls = (ToolCall("id", "run_shell", text(9000)),) * rng.randint(1, 4)
            rows += [Row(Reply(text(200), calls), Role.MODEL), Row(ToolResults((text(9000),) * len(calls)), Role.MODEL)]
        rows += [Row(Reply(text(3000)), Role.MODEL)]
    return [Row(row.entry, row.role, row.topic, number) for number, row in enumerate(rows[:-1], 1)]


@pytest.mark.parametrize("seed", range(40))
async def test_any_history_comes_to_fit_in_a_shape_that_vendors_take(seed):
    rng = random.Random(seed)
    longest_words, room = rng.choice([30, 20_000]), rng.choice([12_000, 60_000, 400_000])
    rows = history(rng, longest_words)

    async def summarise(_brief, record):
        assert history_size([Prompt(record)]) < room
        return rng.choice(["", "word " * 5000])

    compacted = await compact(rows, room, summarise)
    entries = [row.entry for row in compacted.rows]
    assert history_size(entries) <= room * 0.9
    assert isinstance(entries[0], Prompt) and compacted.rows[-1].id == rows[-1].id
    assert [row.id for row in compacted.rows] == sorted({row.id for row in compacted.rows})
    for one, following in itertools.pairwise(entries):
        assert len(getattr(one, "calls", ())) == len(getattr(following, "texts", ()))
    words = [row for row in rows if row.role is Role.WORDS]
    assert compacted.cut_words == any(row not in compacted.rows for row in words)
    assert not compacted.cut_words or history_size([row.entry for row in words]) > room / 2
