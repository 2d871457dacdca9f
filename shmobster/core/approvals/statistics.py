"""Whether review is working: how often people are asked, how they answer, and how fast."""

import json
import re
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from shmobster.shell.analysis import analyse
from shmobster.store.database import Store
from shmobster.store.ledger import Status
from shmobster.text import counted, excerpt

_ENOUGH, _NEARLY_ALL, _ROUTINE = 5, 0.9, 3
_ENDINGS = ("approved", "denied", "expired")
_PLAIN = re.compile(r"[\w ./=:@,+-]{1,200}", re.ASCII)
_WEIGHTY_WORD = re.compile(r"\b(?:push|publish|deploy|release|destroy|delete|drop|reset|clean|prod|production|force)\b")


@dataclass
class _Ask:
    channel: str
    at: float
    commands: list[str] = field(default_factory=list)  # those that a rule could have allowed
    ending: str = ""
    seconds: float = 0


def review_health(store: Store, channel: str | None = None, days: float = 30) -> list[str]:
    """For one channel, or for all."""
    where = "at >= ?" + (" AND channel = ?" if channel else "")
    values = (store.clock() - days * 86_400, *([channel] if channel else []))
    asks = _asks(store, where, values)
    runs = store.query(f"SELECT count(*) FROM ledger WHERE event = 'ran' AND {where}", *values).fetchone()[0]
    ran = runs - _runs_of(store, list(asks))
    refused = store.query(f"SELECT what, outcome FROM ledger WHERE event = 'refused' AND {where}", *values).fetchall()
    lines = [f"Review, last {days:g} days: people were asked {counted(len(asks), 'time')}; {ran:,} ran without asking"]
    endings = Counter(ask.ending for ask in asks.values())
    if waits := [ask.seconds for ask in asks.values() if ask.ending in ("approved", "denied")]:
        share = endings["approved"] / len(waits)
        lines.append(
            f"Approved {endings['approved']:,} of {len(waits):,} decided ({share:.0%}), denied {endings['denied']:,}, "
            f"expired {endings['expired']:,}. Median time to decide: {_duration(statistics.median(waits))}"
        )
        if len(waits) >= _ENOUGH and share >= _NEARLY_ALL:
            lines.append("Nearly every ask is approved. Cards that are always approved soon go unread.")
            lines += _suggestions(list(asks.values()))
    if refused:
        lines.append(f"Stopped with no card: {len(refused):,}. The latest:")
        lines += [f"  {excerpt(row['what'], 60)} ({excerpt(row['outcome'], 100)})" for row in refused[-3:]]
    return lines


def _runs_of(store: Store, requests: list[str]) -> int:
    theirs = "request IN (SELECT value FROM json_each(?)) AND request != ''"
    sql = f"SELECT count(*) FROM ledger WHERE {theirs} AND +event = 'ran'"
    return int(store.query(sql, json.dumps(requests)).fetchone()[0])  # the + keeps SQLite on the index of requests


def _asks(store: Store, where: str, values: tuple[object, ...]) -> dict[str, _Ask]:
    asks: dict[str, _Ask] = {}
    events = "event IN ('parked', 'approved', 'denied', 'expired')"
    for row in store.query(f"SELECT * FROM ledger WHERE {events} AND {where} ORDER BY seq", *values):
        if row["event"] not in _ENDINGS:
            ask = asks.setdefault(row["request"], _Ask(row["channel"], row["at"]))
            if row["kind"] == "shell" and row["status"] != Status.HELD:
                ask.commands.append(row["what"])
        elif row["request"] in asks and row["status"] != Status.WAITING:  # else more approvals are needed
            ask = asks[row["request"]]
            ask.ending, ask.seconds = row["event"], row["at"] - ask.at
    return asks


def _suggestions(asks: list[_Ask]) -> list[str]:
    approved: dict[tuple[str, str], list[str]] = defaultdict(list)
    denied = set()
    for ask in asks:
        for command in filter(_may_be_routine, ask.commands):
            if ask.ending == "approved":
                approved[ask.channel, _stem(command)].append(command)
            elif ask.ending == "denied":
                denied.add((ask.channel, _stem(command)))
    lines = []
    for (channel, stem), commands in sorted(approved.items(), key=lambda item: -len(item[1])):
        if len(commands) >= _ROUTINE and (channel, stem) not in denied:
            rule = commands[0] if len(set(commands)) == 1 else f"{stem} *"
            lines.append(f'  allow: ["{rule}"] in {channel} would have saved {counted(len(commands), "card")}')
    return lines[:5]


def _may_be_routine(command: str) -> bool:
    """False for what should stay a person's decision."""
    if not _PLAIN.fullmatch(command) or _WEIGHTY_WORD.search(command):
        return False
    calls = analyse(command).all_calls
    remote = (call for call in calls if call.network and not call.traits.ecosystem and call.name != "git")
    return bool(calls) and not any(remote) and not any(call.is_("never-routine") for call in calls)


def _stem(command: str) -> str:
    """The words that a rule would fix. For a program that runs anything, that is all of them."""
    words, (call, *started) = command.split(), analyse(command).all_calls
    if call.is_wrapper or call.is_("open-ended") or (call.is_("interpreter") and not started):
        return command
    if started:  # `uv run pytest`
        inner = " ".join(words[len(words) - len(started[0].args) - 1 :])
        is_direct = words[1] == "-m" if call.is_("interpreter") else not call.arguments.options
        return command.removesuffix(inner) + _stem(inner) if is_direct and command.endswith(inner) else command
    runs_script = call.subcommand[-1:] == ("run",) or (call.traits.manifests and not call.subcommand)
    return " ".join(words[: len(call.env) + 1 + len(call.subcommand) + bool(runs_script)])


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
