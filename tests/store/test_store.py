import contextlib
import csv
import io
import json
import sqlite3
import subprocess

import pytest

from shmobster.call import Call
from shmobster.conversation.incoming import Event, Person, Place
from shmobster.core.agent.transcript import Role, Row, Transcript, prune_transcripts
from shmobster.errors import StoreError
from shmobster.redaction import Redactor
from shmobster.settings.config import Config
from shmobster.settings.home import Home
from shmobster.settings.policy import Policy
from shmobster.store import database
from shmobster.store.database import Store
from shmobster.store.ledger import Ledger, LedgerEvent, Status
from shmobster.waterfall.history import Prompt
from tests.support.team import ENVIRONMENT, SHMOBSTER

DAY = 86_400
COMMANDS = ["ls", '=HYPERLINK("x")', "echo 'a,b'\n\"é\" \x1b[2J"]


@pytest.fixture
def path(tmp_path):
    return Home(tmp_path).store_file


@pytest.fixture
def store(path):
    with contextlib.closing(Store(path, Redactor(), lambda: 0)) as opened:
        for day, what in enumerate(COMMANDS):
            opened.clock = lambda day=day: day * DAY
            call = Call("key", Place(f"C{day % 2}", "1.0"), Person("U1"), "", Config(), Policy(id="C", cwd="."))
            Ledger(opened).record(call, LedgerEvent.RAN, "shell", what, "Exit code 0.", Status.DONE)
        yield opened


def ledger(path, *arguments):
    command = [*SHMOBSTER, "ledger", "--home", path.parent.parent, *arguments]
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)


@pytest.mark.parametrize("edit", ["UPDATE ledger SET user = 'U2' WHERE seq = 2", "DELETE FROM ledger WHERE seq = 2"])
def test_the_ledger_refuses_edits_and_verification_finds_forced_ones(store, path, edit):
    with pytest.raises(StoreError, match="append-only"):
        store.write(edit)
    assert "consistent: 3 rows" in ledger(path, "--verify").stdout
    for statement in ("DROP TRIGGER ledger_no_update", "DROP TRIGGER ledger_no_delete", edit):
        store.write(statement)
    done = ledger(path, "--verify")
    assert (done.returncode, "row 2" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("filters", "rows"),
    [
        ([], [1, 2, 3]),
        (["--channel", "C0"], [1, 3]),
        (["--since", "1970-01-02", "--until", "1970-01-03"], [2]),
        (["--grep", "%"], []),
        (["--grep", "hyperlink", "--user", "U1"], [2]),
        (["--limit", "2"], [2, 3]),
    ],
)
def test_the_json_export_filters_and_keeps_text_exactly(store, path, filters, rows):
    exported = json.loads(ledger(path, "--json", *filters).stdout)
    assert [(row["seq"], row["what"]) for row in exported] == [(seq, COMMANDS[seq - 1]) for seq in rows]


def test_times_are_exported_in_iso_8601(store, path):
    assert json.loads(ledger(path, "--json").stdout)[1]["at"] == "1970-01-02T00:00:00.000+00:00"


def test_text_stays_text_in_a_spreadsheet_and_on_a_terminal(store, path):
    cells = [row["what"] for row in csv.DictReader(io.StringIO(ledger(path, "--csv").stdout))]
    assert cells == [COMMANDS[0], "'" + COMMANDS[1], COMMANDS[2]]
    assert "\x1b" not in ledger(path).stdout


def test_a_newer_format_is_refused_untouched(store, path):
    store.write("PRAGMA user_version = 9999")
    with pytest.raises(StoreError, match="Upgrade shmobster"):
        Store(path, Redactor())
    assert store.query("PRAGMA user_version").fetchone()[0] == 9999


def test_a_migration_keeps_the_data_and_a_failed_one_changes_nothing(store, path, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "MIGRATIONS", tmp_path)
    (tmp_path / "0900_next.sql").write_text("CREATE TABLE next (x); NOT SQL;")
    with pytest.raises(StoreError, match="cannot be opened"):
        Store(path, Redactor())
    (tmp_path / "0900_next.sql").write_text("CREATE TABLE next (x);")
    with contextlib.closing(Store(path, Redactor())) as migrated:
        assert migrated.query("SELECT count(*) FROM next").fetchone()[0] == 0
        assert Ledger(migrated).verify()[0] == 3


def test_a_file_that_is_not_a_store_is_named(path):
    path.parent.mkdir()
    path.write_text("not a database, but long enough to hold a header" * 5)
    with pytest.raises(StoreError, match=str(path)) as raised:
        Store(path, Redactor())
    assert isinstance(raised.value.__cause__, sqlite3.DatabaseError)


def test_pruning_removes_quiet_threads_and_spares_live_ones_and_the_ledger(store):
    def turn(key, thread):
        return Transcript(store, Event(key, Place("C0", thread), Person("U1"), ""))

    for day, key, thread in [(0, "a", "quiet"), (0, "b", "live"), (100, "c", "live")]:
        store.clock = lambda day=day: day * DAY
        turn(key, thread).add([Row(Prompt(key), Role.WORDS)])
    prune_transcripts(store, 90)
    assert turn("d", "quiet").history == ()
    assert turn("d", "live").history == (Prompt("b"), Prompt("c"))
    assert Ledger(store).verify()[0] == 3
