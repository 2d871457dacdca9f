"""People's names, for showing who someone is without pinging them."""

import time
from collections.abc import Iterable
from contextlib import suppress

import anyio

from shmobster.doors.slack.api import Api
from shmobster.errors import DoorError

_KEEP_SECONDS = 3_600
_WAIT_SECONDS = 1
_LOOKUPS_AT_ONCE = 20
_MAX_NAME = 60


class Directory:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._labels: dict[str, str] = {}
        self._stale_at = 0.0

    async def labels(self, users: Iterable[str]) -> dict[str, str]:
        """Such as `Dana (U012ABCDEF)`, since anyone can take any name. Just the id if the name is slow to come."""
        if time.monotonic() > self._stale_at:
            self._labels, self._stale_at = {}, time.monotonic() + _KEEP_SECONDS
        wanted = list(dict.fromkeys(users))
        if unknown := [user for user in wanted if user not in self._labels]:
            with anyio.move_on_after(_WAIT_SECONDS):
                async with anyio.create_task_group() as lookups:
                    for user in unknown[:_LOOKUPS_AT_ONCE]:
                        lookups.start_soon(self._look_up, user)
        return {user: self._labels.get(user, user) for user in wanted}

    async def _look_up(self, user: str) -> None:
        with suppress(DoorError):
            found = (await self._api.attempt("users.info", {"user": user}))["user"]
            name = (found.get("profile") or {}).get("display_name") or found.get("real_name") or found.get("name")
            self._labels[user] = f"{name[:_MAX_NAME]} ({user})" if name else user
