"""`shmobster ledger`."""

import csv
import json
import re
import signal
import sqlite3
import sys
import time
from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime
from typing import Annotated, TextIO

import typer

from shmobster.core.approvals.statistics import review_health
from shmobster.errors import SettingsError, StoreError
from shmobster.redaction import Redactor
from shmobster.redaction.hidden import reveal_hidden
from shmobster.settings.home import Home
from shmobster.settings.options import HomeOption
from shmobster.store.database import Store
from shmobster.store.ledger import COLUMNS, Filter, Ledger

TABLE_ROWS = 50
_UNITS = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_FORMULA_STARTS = frozenset("=+-@")
_COLOURS = {"approved": "green", "parked": "yellow", "denied": "red", "refused": "red", "rejected": "red"}
_WHEN = "An ISO date or time (UTC unless it says otherwise), or an age such as 30m, 12h, 7d."


def ledger(
    home: HomeOption = None,
    channel: Annotated[str | None, typer.Option(help="Only this channel id.")] = None,
    user: Annotated[str | None, typer.Option(help="Only this member id.")] = None,
    event: Annotated[str | None, typer.Option(help="Only ran, parked, approved, denied, refused, ...")] = None,
    request: Annotated[str | None, typer.Option(help="Only this request id.")] = None,
    since: Annotated[str | None, typer.Option(help=_WHEN)] = None,
    until: Annotated[str | None, typer.Option(help=_WHEN)] = None,
    grep: Annotated[str | None, typer.Option(help="Only actions that hold this text.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help=f"The newest N. A table shows {TABLE_ROWS}.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Export as JSON.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Export as CSV.")] = False,
    verify: Annotated[bool, typer.Option("--verify", help="Check the hash chain.")] = False,
    head: Annotated[str | None, typer.Option(help="With --verify: a head that the bot posted, as ROW:HASH.")] = None,
) -> None:
    """Show, export or verify the record of every decision and run."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # so that `| head` ends it quietly
    if as_json and as_csv:
        raise SettingsError("Choose one of --json and --csv.")
    where = Filter(channel, user, event, request and request.lower(), _moment(since), _moment(until), grep)
    path = Home.find(home).store_file
    if not path.exists():
        raise StoreError(f"There is no ledger at {path}: no bot has run in this home yet.")
    with closing(Store(path, Redactor())) as store:
        book = Ledger(store)
        if verify or head:
            typer.echo(_verified(book, head))
        elif as_json or as_csv:
            with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as out:
                (_write_json if as_json else _write_csv)(book.select(where, limit), out)
        else:
            _write_table(list(book.select(where, limit or TABLE_ROWS)))
            if health := review_health(store, channel):
                typer.echo("\n".join(["", *map(reveal_hidden, health)]))


def _verified(ledger: Ledger, head: str | None) -> str:
    given = re.fullmatch(r"(\d{1,18}):([0-9a-f]{32,64})", (head or "").strip("`. ").lower())
    if head and not given:
        raise SettingsError("--head takes ROW:HASH, as the bot posted it to the operator.")
    count, last = ledger.verify()
    facts = f"{count:,} rows. Last hash: {last or 'none'}"
    if given is None:
        return (
            f"The ledger is consistent: {facts}\n"
            "An emptied or rebuilt ledger would be too. To rule that out, add --head with one that the bot posted."
        )
    ledger.require_head(int(given[1]), given[2])
    return f"The ledger is intact up to row {int(given[1]):,}, and consistent after it: {facts}"


def _moment(text: str | None) -> float | None:
    if text is None:
        return None
    if age := re.fullmatch(r"(\d+)([mhdw])", text):
        return time.time() - int(age[1]) * _UNITS[age[2]]
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise SettingsError(f"{text!r} is not a time. Give a date such as 2027-01-31, or an age such as 7d.") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _write_json(rows: Iterable[sqlite3.Row], out: TextIO) -> None:
    out.write("[")
    for index, row in enumerate(rows):
        out.write((",\n" if index else "\n") + json.dumps(dict(zip(COLUMNS, row, strict=True))))
    out.write("\n]\n")


def _write_csv(rows: Iterable[sqlite3.Row], out: TextIO) -> None:
    """A cell that a spreadsheet would run as a formula gets a leading apostrophe."""
    writer = csv.writer(out)
    writer.writerow(COLUMNS)
    for seq, *texts in rows:
        writer.writerow([seq, *[f"'{text}" if text.lstrip()[:1] in _FORMULA_STARTS else text for text in texts]])


def _write_table(rows: list[sqlite3.Row]) -> None:
    if not rows:
        typer.echo("No rows match.")
        return
    names = ("channel", "user", "event", "request")
    widths = {name: max(len(name), *(len(row[name]) for row in rows)) for name in names}
    typer.secho("  ".join(["time (UTC)".ljust(19), *(n.ljust(w) for n, w in widths.items()), "what"]), bold=True)
    for row in rows:
        cells = {name: row[name].ljust(width) for name, width in widths.items()}
        cells["event"] = typer.style(cells["event"], fg=_COLOURS.get(row["event"]))
        outcome = typer.style(f"({_one_line(row['outcome'])})", dim=True) if row["outcome"] else ""
        at = row["at"][:19].replace("T", " ")
        typer.echo("  ".join([at, *cells.values(), _one_line(row["what"]), outcome]).rstrip())


def _one_line(text: str) -> str:
    line = reveal_hidden(" ".join(text.split()))
    return line if len(line) <= 100 else line[:99] + "…"
