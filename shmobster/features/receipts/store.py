"""A channel's stored receipts, and its record of what it pushed."""

import hashlib
import json
from dataclasses import dataclass, replace

from shmobster.call import Call
from shmobster.core.approvals.approvals import Approvals
from shmobster.core.drafts import Drafts
from shmobster.core.ids import new_id
from shmobster.core.outbox import Outbox
from shmobster.core.setups import Setups
from shmobster.features.receipts.receipt import Finding, Receipt
from shmobster.features.receipts.render import facts, file_name, markdown
from shmobster.gate.gate import Gate
from shmobster.sandbox.workspace import Workspace
from shmobster.store.codec import dump, load
from shmobster.store.database import Store
from shmobster.store.ledger import Ledger, LedgerEvent


@dataclass(frozen=True)
class ReceiptServices:
    """What proving and landing a fix takes."""

    store: Store
    ledger: Ledger
    outbox: Outbox
    gate: Gate
    workspace: Workspace
    approvals: Approvals
    drafts: Drafts
    setups: Setups


class ReceiptStore:
    """The receipts and pushes of one call's channel."""

    def __init__(self, call: Call, services: ReceiptServices) -> None:
        self._call, self._services, self._store = call, services, services.store
        self._draft = draft.id if (draft := services.drafts.of(call)) else ""

    def add(self, receipt: Receipt) -> Receipt:
        """Store it under the call's key, and enter it in the ledger."""
        call = self._call
        earlier = self.of_branch(receipt.branch) or self.failed_attempts()
        name = self._unused_id()
        receipt = replace(receipt, id=name, supersedes=earlier[-1].id if earlier else "")
        digest = hashlib.sha256(markdown(receipt).encode()).hexdigest()
        with self._store.transaction(durable=True):
            self._store.write(
                "INSERT INTO receipts (id, key, channel, origin, branch, draft, receipt) VALUES (?,?,?,?,?,?,?)",
                *(name, call.key, call.place.channel, call.origin, receipt.branch, self._draft, dump(receipt)),
            )
            what = "\n".join([f"receipt {name}", *facts(receipt), f"SHA-256 of {file_name(receipt)}: {digest}"])
            self._services.ledger.record(self._call, LedgerEvent.VERIFIED, "receipt", what, receipt.verdict.value)
        return receipt

    def get(self, name: str) -> Receipt | None:
        """The receipt with this id."""
        return next(iter(self._where("id = ?", name)), None)

    def made_here(self) -> Receipt | None:
        """The receipt that this same piece of work made, before a crash."""
        return next(iter(self._where("key = ?", self._call.key)), None)

    def of_branch(self, branch: str) -> list[Receipt]:
        """The receipts of the thread's own branch of this name, oldest first."""
        return self._where("branch = ? AND draft = ?", branch, self._draft)

    def superseding(self, receipt: Receipt) -> Receipt | None:
        """The newest receipt of the same branch, unless it is this one."""
        sql = "(branch, draft) = (SELECT branch, draft FROM receipts WHERE id = ?)"
        return newest if (newest := self._where(sql, receipt.id)[-1]).id != receipt.id else None

    def newest(self, most: int) -> list[Receipt]:
        """The latest receipts, newest first."""
        sql = "seq IN (SELECT seq FROM receipts WHERE channel = ? ORDER BY seq DESC LIMIT ?)"
        return self._where(sql, self._call.place.channel, most)[::-1]

    def record_push(self, repo: str, branch: str, commit: str) -> None:
        """Remember that the thread pushes this commit."""
        with self._store.transaction(durable=True):
            sql = "INSERT OR IGNORE INTO pushes VALUES (?, ?, ?, ?, ?)"
            self._store.write(sql, self._call.place.channel, repo, branch, commit, self._draft)

    def pushed_here(self, repo: str, branch: str, commit: str) -> bool:
        """Whether it was pushed from where the thread works: its draft, or else the channel's directory."""
        sql = "SELECT 1 FROM pushes WHERE (channel, repo, branch, tip, draft) = (?, ?, ?, ?, ?)"
        return bool(self._store.query(sql, self._call.place.channel, repo, branch, commit, self._draft).fetchone())

    def failed_attempts(self) -> list[Receipt]:
        """The receipts that did not pass, in the work that one mention began."""
        return [one for one in self._where("origin = ?", self._call.origin) if one.verdict is not Finding.PASS]

    def card_key(self, receipt: Receipt) -> str:
        """The key of the receipt's newest card. Empty if it has had none."""
        return str(self._store.query("SELECT card FROM receipts WHERE id = ?", receipt.id).fetchone()["card"])

    def set_card_key(self, receipt: Receipt, key: str) -> None:
        """Remember the receipt's newest card."""
        self._store.write("UPDATE receipts SET card = ? WHERE id = ?", key, receipt.id)

    def _unused_id(self) -> str:
        while True:
            name = f"r-{new_id()}"
            if not self._store.query("SELECT 1 FROM receipts WHERE id = ?", name).fetchone():
                return name

    def _where(self, condition: str, *values: object) -> list[Receipt]:
        sql = f"SELECT receipt FROM receipts WHERE {condition} AND channel = ? ORDER BY seq"
        rows = self._store.query(sql, *values, self._call.place.channel)
        return [load(Receipt, json.loads(row["receipt"])) for row in rows]
