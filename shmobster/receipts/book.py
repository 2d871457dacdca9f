"""A channel's stored receipts."""

import hashlib
import json
from dataclasses import replace

from shmobster.receipts.receipt import Finding, Receipt
from shmobster.receipts.render import facts, file_name, markdown
from shmobster.requests.context import Context
from shmobster.requests.ids import new_id
from shmobster.store.codec import dump, load


class Book:
    def __init__(self, context: Context) -> None:
        self._context, self._store = context, context.services.store

    def add(self, receipt: Receipt) -> Receipt:
        """Store it under the context's key, and enter it in the ledger."""
        context = self._context
        earlier = self.of_branch(receipt.branch) or self.failed_attempts()
        name = self._unused_id()
        receipt = replace(receipt, id=name, supersedes=earlier[-1].id if earlier else "")
        digest = hashlib.sha256(markdown(receipt).encode()).hexdigest()
        with self._store.transaction(durable=True):
            self._store.write(
                "INSERT INTO receipts (id, key, channel, origin, branch, receipt) VALUES (?, ?, ?, ?, ?, ?)",
                *(name, context.key, context.place.channel, context.origin, receipt.branch, dump(receipt)),
            )
            what = "\n".join([f"receipt {name}", *facts(receipt), f"SHA-256 of {file_name(receipt)}: {digest}"])
            context.record("verified", "receipt", what, receipt.verdict.value)
        return receipt

    def get(self, name: str) -> Receipt | None:
        return next(iter(self._where("id = ?", name)), None)

    def made_here(self) -> Receipt | None:
        """By this same piece of work, before a crash."""
        return next(iter(self._where("key = ?", self._context.key)), None)

    def of_branch(self, branch: str) -> list[Receipt]:
        return self._where("branch = ?", branch)

    def failed_attempts(self) -> list[Receipt]:
        """The receipts that did not pass, in the work that one mention began."""
        return [one for one in self._where("origin = ?", self._context.origin) if one.verdict is not Finding.PASS]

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
        rows = self._store.query(sql, value, self._context.place.channel)
        return [load(Receipt, json.loads(row["receipt"])) for row in rows]
