"""A request, and the table that keeps it. Rows are never deleted, so no id is used twice."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from shmobster.call import Call
from shmobster.conversation.incoming import Person, Place
from shmobster.conversation.message import Part
from shmobster.core.action import Action, ActionKind, Assessment, Outcome
from shmobster.core.ids import new_id
from shmobster.core.options import Option
from shmobster.errors import ActionError
from shmobster.grant import Grant
from shmobster.store.codec import dump, load
from shmobster.store.database import Store


class State(StrEnum):
    """Where a request is in its life."""

    WAITING = "waiting"
    APPROVED = "approved"  # by a person, or by the policy; its items run in order
    FINISHED = "finished"
    STOPPED = "stopped"
    DENIED = "denied"
    EXPIRED = "expired"
    VOID = "void"
    WITHDRAWN = "withdrawn"


@dataclass
class Item:
    """One action of a request, as it was assessed."""

    kind: str
    action: dict[str, Any]
    summary: str
    reason: str
    grant: Grant
    notes: tuple[str, ...]
    shown: tuple[Part, ...]
    started: bool = False
    outcome: Outcome | None = None
    version: int = 0  # of its kind, when it was stored
    options: tuple[Option, ...] = ()
    purpose: str = ""  # the model's words, which nothing has checked
    is_evident: bool = False  # its reason would only repeat what is shown

    @classmethod
    def of(cls, assessed: Assessment) -> "Item":
        """The item that stores an assessment."""
        action, verdict = assessed.action, assessed.verdict
        facts = (action.summary, verdict.reason, verdict.grant, verdict.notes, assessed.shown)
        return cls(
            action.kind,
            dump(action),
            *facts,
            version=action.version,
            options=assessed.options,
            purpose=assessed.purpose,
            is_evident=verdict.is_evident,
        )


@dataclass(frozen=True)
class Vote:
    """One person's approval. A request runs once it has as many as its policy asks for."""

    person: Person
    key: str  # of the event that gave it
    chosen: tuple[str, ...] = ()


@dataclass
class Request:
    """Actions that are decided together, on one card."""

    id: str
    key: str
    calls: tuple[int, ...]  # which calls of the step its items are
    place: Place
    asker: Person
    origin: str
    by_model: bool
    policy_digest: str  # of the settings that it was shown under
    expires: float
    items: list[Item]
    trusted_only: bool
    buttons: tuple[str, ...]
    carded: bool  # False: the policy let it run, and the row only keeps it from running twice
    state: State = State.WAITING
    decider: Person | None = None
    decided_in: str = ""  # the key of the deciding event: only that event may carry it on
    reports_back: bool = True  # if the model asked, a decision starts a turn
    void_reason: str = ""  # why nothing ran, if it is void or withdrawn
    chosen: tuple[str, ...] = ()  # the phrases of the options that it was approved with
    denial_reason: str = ""  # in the decider's words
    votes: tuple[Vote, ...] = ()
    revises: Person | None = None  # whose request this reworks, if the asker only gave feedback on it
    file: str = ""  # the name of the file that shows it whole, if its card is shortened

    @property
    def author(self) -> Person:
        """Whose change this is, and so who may not approve it under `self_approval: false`."""
        return self.revises or self.asker

    @property
    def approved_by(self) -> tuple[str, ...]:
        """The id of everyone who approved it."""
        people = [vote.person for vote in self.votes] or filter(None, [self.decider])
        return tuple(person.id for person in people)

    @property
    def call_key(self) -> str:
        """The key of all work that is done for it."""
        return f"request:{self.id}"

    @property
    def options(self) -> list[Option]:
        """What its items offer, each phrase once."""
        return list({option.phrase: option for item in self.items for option in item.options}.values())

    def chosen_for(self, item: Item) -> tuple[str, ...]:
        """The chosen phrases that this item offered."""
        return tuple(option.phrase for option in item.options if option.phrase in self.chosen)

    def call(self, current: Call) -> Call:
        """Whoever decides, the work goes on with the asker's authority."""
        return replace(
            current,
            key=self.call_key,
            place=self.place,
            asker=self.asker,
            origin=self.origin,
            by_model=self.by_model,
            approver=self.decider,
            request_id=self.id,
        )


class Requests:
    """The stored requests of one door."""

    def __init__(self, store: Store, door: str, kinds: Sequence[ActionKind]) -> None:
        self._store, self._door = store, door
        self._kinds = kinds

    def services(self, action: Action[Any]) -> Any:
        """What the action's feature gave it."""
        return next(kind.services for kind in self._kinds if kind.action.kind == action.kind)

    def action(self, item: Item) -> Action[Any]:
        """The stored action. Raises ActionError if this release would not do just what its card showed."""
        for kind in self._kinds:
            if (kind.action.kind, kind.action.version) == (item.kind, item.version):
                return load(kind.action, item.action)
        raise ActionError("shmobster was upgraded after the card was shown, and now runs such a request differently")

    def unused_id(self) -> str:
        """An id that no request has had."""
        while self._store.query("SELECT 1 FROM requests WHERE id = ?", candidate := new_id()).fetchone():
            pass
        return candidate

    def save(self, request: Request) -> None:
        """Store the request as it is now."""
        self._store.write(
            "INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) "
            "ON CONFLICT (id) DO UPDATE SET state = excluded.state, request = excluded.request",
            *(request.id, request.key, self._door, request.place.channel, request.place.thread, request.origin),
            *(request.state.value, request.expires, dump(request)),
        )

    def get(self, request_id: str, channel: str) -> Request | None:
        """The channel's request with this id."""
        return next(iter(self._where("id = ? AND channel = ?", request_id, channel)), None)

    def current(self, request: Request) -> Request:
        """The request as it is stored now."""
        return self._where("id = ?", request.id)[0]

    def last_card(self, place: Place, except_origin: str) -> Request | None:
        """The thread's newest card that another message led to."""
        carded = "channel = ? AND thread = ? AND json_extract(request, '$.carded') AND origin != ?"
        newest = f"rowid = (SELECT max(rowid) FROM requests WHERE {carded})"
        return next(iter(self._where(newest, place.channel, place.thread, except_origin)), None)

    def by_key(self, key: str) -> Request | None:
        """The request that this piece of work made."""
        return next(iter(self._where("key = ?", key)), None)

    def from_origin(self, origin: str) -> list[Request]:
        """The requests that one mention led to."""
        return self._where("origin = ?", origin)

    def waiting(self, channel: str) -> list[Request]:
        """The channel's open requests, oldest first."""
        return self._where("state = 'waiting' AND channel = ? AND expires > ?", channel, self._store.clock())

    def channels_with_cards(self) -> list[str]:
        """Each channel in which something waits."""
        sql = "SELECT DISTINCT channel FROM requests WHERE state = 'waiting' AND door = ?"
        return [row["channel"] for row in self._store.query(sql, self._door)]

    def waiting_in(self, place: Place) -> list[str]:
        """The ids that are open in one thread."""
        sql = "SELECT id FROM requests WHERE state = 'waiting' AND channel = ? AND thread = ? AND expires > ?"
        return [row["id"] for row in self._store.query(sql, place.channel, place.thread, self._store.clock())]

    def states_in(self, place: Place) -> dict[str, State]:
        """The state of each request that has had a card in one thread, by id, oldest first."""
        sql = "SELECT id, state FROM requests WHERE channel = ? AND thread = ? AND json_extract(request, '$.carded')"
        rows = self._store.query(f"{sql} ORDER BY rowid", place.channel, place.thread)
        return {row["id"]: State(row["state"]) for row in rows}

    def count_waiting(self, channel: str) -> int:
        """How many requests wait in the channel."""
        sql = "SELECT count(*) FROM requests WHERE state = 'waiting' AND channel = ?"
        return int(self._store.query(sql, channel).fetchone()[0])

    def any_running(self) -> bool:
        """Whether any change is under way."""
        sql = "SELECT 1 FROM requests WHERE state = 'approved' AND door = ?"
        return self._store.query(sql, self._door).fetchone() is not None

    def overdue(self) -> list[Request]:
        """The waiting requests whose time is up."""
        return self._where("state = 'waiting' AND expires <= ?", self._store.clock())

    def _where(self, condition: str, *values: object) -> list[Request]:
        rows = self._store.query(
            f"SELECT rowid, request FROM requests WHERE {condition} AND door = ?", *values, self._door
        )
        return [load(Request, json.loads(row["request"])) for row in sorted(rows, key=lambda row: row["rowid"])]
