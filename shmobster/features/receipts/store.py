"""A channel's stored receipts."""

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
    def __init__(self, call: Call, services: ReceiptServices) -> None:
        self._call, self._services, self._store = call, services, services.store

    def add(self, receipt: Receipt) -> Receipt:
        """Store it under the call's key, and enter it in the ledger."""
        call = self._call
        earlier = self.of_branch(receipt.branch) or self.failed_attempts()
        name = self._unused_id()
        receipt = replace(receipt, id=name, supersedes=earlier[-1].id if earlier else "")
        digest = hashlib.sha256(markdown(receipt).encode()).hexdigest()
        with self._store.transaction(durable=True):
            self._store.write(
                "INSERT INTO receipts (id, key, channel, origin, branch, receipt) VALUES (?, ?, ?, ?, ?, ?)",
                *(name, call.key, call.place.channel, call.origin, receipt.branch, dump(receipt)),
            )
            what = "\n".join([f"receipt {name}", *facts(receipt), f"SHA-256 of {file_name(receipt)}: {digest}"])
            self._services.ledger.record(self._call, LedgerEvent.VERIFIED, "receipt", what, receipt.verdict.value)
        return receipt

    def get(self, name: str) -> Receipt | None:
        return next(iter(self._where("id = ?", name)), None)

    def made_here(self) -> Receipt | None:
        """By this same piece of work, before a crash."""
        return next(iter(self._where("key = ?", self._call.key)), None)

    def of_branch(self, branch: str) -> list[Receipt]:
        return self._where("branch = ?", branch)

    def failed_attempts(self) -> list[Receipt]:
        """The receipts that did not pass, in the work that one mention began."""
        return [one for one in self._where("origin = ?", self._call.origin) if one.verdict is not Finding.PASS]

    def card_key(self, receipt: Receipt) -> str:
        return str(self._store.query("SELECT card FROM receipts WHERE id = ?", receipt.id).fetchone()["card"])

    def set_card_key(self, receipt: Receipt, key: str) -> None:
        self._store.write("UPDATE receipts SET card = ? WHERE id = ?", key, receipt.id)

    def _unused_id(self) -> str:
        while True:
            name = f"r-{new_id()}"
            if not self._store.query("SELECT 1 FROM receipts WHERE id = ?", name).fetchone():
                return name

    def _where(self, condition: str, value: str) -> list[Receipt]:
        sql = f"SELECT receipt FROM receipts WHERE {condition} AND channel = ? ORDER BY seq"
        rows = self._store.query(sql, value, self._call.place.channel)
        return [load(Receipt, json.loads(row["receipt"])) for row in rows]
