"""Answers that are kept for a while."""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from shmobster.store.codec import dump, load
from shmobster.store.database import Store

T = TypeVar("T")
MINUTE, HOUR, DAY = 60, 3600, 86_400


class Cache:
    """With no store, it lasts as long as one run at the terminal."""

    def __init__(self, store: Store | None = None) -> None:
        self._store = store
        self._held: dict[str, str] = {}

    def get(self, kind: type[T], key: str) -> T | None:
        text = self._held.get(key)
        if store := self._store:
            sql = "SELECT value FROM vetting_cache WHERE key = ? AND expires > ?"
            (text,) = store.query(sql, key, store.clock()).fetchone() or (None,)
        return None if text is None else load(kind, json.loads(text))

    def put_all(self, values: Mapping[str, object], seconds: float) -> None:
        texts = {key: json.dumps(dump(value)) for key, value in values.items()}
        if (store := self._store) is None:
            self._held |= texts
            return
        with store.transaction():
            for key, text in texts.items():
                if store.redactor.redact(f"{key} {text}") == f"{key} {text}":  # a redacted answer would be a wrong one
                    sql = "INSERT OR REPLACE INTO vetting_cache VALUES (?, ?, ?)"
                    store.query(sql, key, store.clock() + seconds, text)

    async def fetch(self, kind: type[T], key: str, seconds: float, ask: Callable[[], Awaitable[T | None]]) -> T | None:
        """An answer of None is not kept: what is missing may be there a moment later."""
        value = self.get(kind, key)
        if value is None and (value := await ask()) is not None:
            self.put_all({key: value}, seconds)
        return value
