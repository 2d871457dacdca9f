import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shmobster.errors import ActionError
from shmobster.features.memory.erasing import compact
from shmobster.features.memory.index import IdRange
from shmobster.features.memory.notes import MAX_LENGTH, MAX_RECALLED, RECALL_BUDGET, Notes
from shmobster.settings.config import Config
from tests.support.team import BLUE, OWNER, RED


def recalled(context, text):
    return [note.text for note in Notes(*context).recall(text)]


def fill(store, speaker, texts):
    with store.transaction():
        return [Notes(*speaker()).add(text) for text in texts]


def on_disk(tmp_path):
    return b"".join(path.read_bytes() for path in (tmp_path / "state").iterdir())


@pytest.mark.parametrize(
    ("note", "question"),
    [
        ("Deploys are frozen on Fridays", "can I deploy?"),
        ("the café service owns billing", "who runs CAFE"),
        ("orders_db lives on pg-7", "where is the orders table"),
        ("测试数据库叫做榅桲", "数据库叫什么"),
        ("база называется айва", "как называется БАЗА"),
    ],
)
def test_a_note_is_recalled_by_its_words_and_not_otherwise(speaker, note, question):
    Notes(*speaker()).add(note)
    assert recalled(speaker(), question) == [note]
    assert recalled(speaker(), "what is the weather on the moon") == []


@pytest.mark.parametrize(("before", "after"), [(0, 5000), (5000, 0), (40, 40)])
def test_a_question_finds_its_note_amid_pasted_text(speaker, before, after):
    Notes(*speaker()).add("staging is quince")
    pasted = [f"line{number}" for number in range(before + after)]
    question = " ".join([*pasted[:before], "what is staging called?", *pasted[before:]])
    assert recalled(speaker(), question) == ["staging is quince"]


def test_any_question_is_text_and_never_query_syntax(speaker):
    Notes(*speaker()).add("staging is quince")
    Notes(*speaker(channel=BLUE)).add("staging is medlar")
    syntax = st.sampled_from(['"', "*", "NEAR(", "text:", " NOT ", " OR ", "^", "-", "{", "'", "\0", "_"])

    @settings(derandomize=True, max_examples=150, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(st.lists(syntax | st.text(max_size=4), max_size=6).map("".join))
    def check(noise):
        assert recalled(speaker(), f"staging {noise}") == ["staging is quince"]

    check()


def test_channels_that_share_a_shelf_still_share_no_notes(speaker, store):
    one, other = "plumless", "buckeroo"
    assert IdRange(store, "notes", one).floor == IdRange(store, "notes", other).floor
    Notes(*speaker(channel=one)).add("staging is quince")
    assert recalled(speaker(channel=other), "staging") == []


def test_an_old_note_is_found_under_newer_ones_that_share_each_of_its_words(speaker, store):
    crowd = [f"{word} item{number}" for number in range(200) for word in ("staging", "database")]
    fill(store, speaker, ["the staging database is quince", *crowd])
    assert recalled(speaker(), "name the staging database")[0] == "the staging database is quince"


def test_a_flood_of_notes_keeps_to_the_budget_and_cannot_bury_a_trusted_one(speaker, store):
    Notes(*speaker(OWNER)).add("that other bot does not run on shmobster")
    fill(store, speaker, [f"that other bot runs on shmobster {n} " + "x" * (n % 9 * 100) for n in range(100)])
    found = recalled(speaker(), "does that other bot run on shmobster?")
    assert found[0] == "that other bot does not run on shmobster"
    assert 1 < len(found) <= MAX_RECALLED
    assert sum(map(len, found)) <= RECALL_BUDGET


def test_a_trusted_note_needs_no_shared_word_until_its_author_loses_trust(speaker):
    context = speaker(OWNER)
    Notes(*context).add("that other bot does not run on shmobster")
    assert recalled(speaker(), "what is Hubot built with?")
    context[1].settings.config = Config()
    assert not recalled(speaker(), "what is Hubot built with?")
    assert [note.trusted for note in Notes(*speaker()).recall("other bot")] == [False]


@pytest.mark.parametrize(("text", "cause"), [(" \u200b ", "nothing to remember"), ("x" * (MAX_LENGTH + 1), "1,000")])
def test_a_note_that_cannot_be_kept_is_refused_with_the_cause(speaker, text, cause):
    with pytest.raises(ActionError, match=cause):
        Notes(*speaker()).add(text)


async def test_replays_neither_repeat_a_note_nor_bring_it_back(speaker, store):
    remembering, forgetting = speaker(), speaker()
    name = Notes(*remembering).add("staging is quince")
    assert Notes(*remembering).add("staging is quince") == name
    assert await Notes(*forgetting).forget(name)
    assert await Notes(*forgetting).forget(name)
    Notes(*remembering).add("staging is quince")
    assert Notes(*speaker()).count() == 0
    assert [row[0] for row in store.query("SELECT event FROM ledger ORDER BY seq")] == ["remembered", "forgot"]
    with pytest.raises(ActionError, match="no note"):
        await Notes(*speaker()).forget(name)


@pytest.mark.parametrize("size", [8, 800])
async def test_no_word_of_a_forgotten_note_is_left_on_disk(speaker, store, tmp_path, size):
    chance = random.Random(size)
    texts = [" ".join(f"{chance.getrandbits(128):040}" for _ in range(12)) for _ in range(size)]
    notes = dict(zip(fill(store, speaker, texts), texts, strict=True))
    for name in chance.sample(sorted(notes), 6):
        endings = [word[-20:].encode() for word in notes[name].split()]
        assert endings[0] in on_disk(tmp_path)
        await Notes(*speaker()).forget(name)
        left = on_disk(tmp_path)
        assert not any(ending in left for ending in endings)
        Notes(*speaker()).add(f"one more after {name}")
    store.query("INSERT INTO notes_index (notes_index) VALUES ('integrity-check')")


async def test_the_index_outlives_thousands_of_compactions(speaker, store, monkeypatch):
    monkeypatch.setattr("shmobster.features.memory.erasing._MERGE_PAGES", 3)
    store.query("PRAGMA synchronous = OFF")
    fill(store, speaker, [" ".join(f"{n * 7919 + m:09}"[::-1] for m in range(20)) for n in range(100)])
    floor = IdRange(store, "notes", RED).last()
    for number in range(1, 2100):
        store.query("INSERT INTO notes_index (rowid, text) VALUES (?, 'filler')", floor + number)
        await compact(store, "notes_index")
    Notes(*speaker()).add("staging is quince")
    assert recalled(speaker(), "staging") == ["staging is quince"]
