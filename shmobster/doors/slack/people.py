"""Who people are: their names, whether they belong to the workspace, and who is in a user group."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from weakref import WeakValueDictionary

import anyio

from shmobster.conversation.incoming import Person, Place
from shmobster.doors.slack.api import Api, Identity, RefusedError
from shmobster.doors.slack.wire import Json, is_direct, is_group
from shmobster.errors import DoorError

log = logging.getLogger(__name__)
KEEP_SECONDS = 1_800  # for which what Slack said of someone is believed
_RELIST_SECONDS = 1_500
_MAX_LIST_PAGES, _LIST_PAGE = 15, 200
_PROFILE_SECONDS = 120  # long enough to wait out a rate limit
_GROUP_SECONDS = 10
_MEMBERS_SECONDS, _MEMBERS_PAGE = 2, 1000
_NAME_SECONDS = 1
_NAMES_AT_ONCE = 20
_MAX_NAME = 60


@dataclass(frozen=True)
class Profile:
    """What Slack says of one user."""

    label: str  # such as `Dana (U012ABCDEF)`, since anyone can take any name
    is_outsider: bool
    learned_at: float = 0.0


class SlackDirectory:
    """Remembers profiles, so that an answer seldom waits for one. It never remembers a group's members."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._profiles: dict[str, Profile] = {}
        self._public_until: dict[str, float] = {}  # by channel
        self._asking: WeakValueDictionary[str, anyio.Lock] = WeakValueDictionary()

    async def is_outsider(self, person: Person) -> bool:
        """Whether this is a guest, or someone from another company."""
        if person.is_outsider or person.id.startswith("B"):  # an app with no user has no profile
            return person.is_outsider
        return (await self._profile(person.id)).is_outsider

    async def members(self, listed: str) -> frozenset[str]:
        """The people that an id in a policy stands for now."""
        if not is_group(listed):
            return frozenset([listed])
        answer = await self._api.call("usergroups.users.list", {"usergroup": listed}, timeout=_GROUP_SECONDS)
        return frozenset(answer.get("users") or ())

    async def shut_out(self, place: Place, people: frozenset[str]) -> frozenset[str]:
        """Those who are not in a private channel or a group DM. Anyone can open a public channel."""
        with suppress(DoorError), anyio.move_on_after(_MEMBERS_SECONDS):
            if await self._is_closed(place.channel):
                return await self._absent(place.channel, people)
        return frozenset()

    def is_private(self, place: Place) -> bool:
        """Whether it is a DM."""
        return is_direct(place.channel)

    async def profiles(self, users: Iterable[str]) -> dict[str, Profile]:
        """For showing people. Someone whose profile is slow to come is shown by id, and taken for an outsider."""

        async def look_up(user: str) -> None:
            with suppress(DoorError):
                await self._profile(user)

        wanted = list(dict.fromkeys(users))
        if unknown := [user for user in wanted if not self._fresh(user) and not is_group(user)]:
            with anyio.move_on_after(_NAME_SECONDS):
                async with anyio.create_task_group() as lookups:
                    for user in unknown[:_NAMES_AT_ONCE]:
                        lookups.start_soon(look_up, user)
        return {user: self._profiles.get(user) or Profile(user, is_outsider=True) for user in wanted}

    def learn(self, user: Json, me: Identity) -> Profile:
        """Take in a user as Slack describes one."""
        name = (user.get("profile") or {}).get("display_name") or user.get("real_name") or user.get("name")
        label = f"{name[:_MAX_NAME]} ({user['id']})" if name else user["id"]
        profile = self._profiles[user["id"]] = Profile(label, is_outside(user, me), time.monotonic())
        return profile

    async def keep_listed(self) -> None:
        """Read the workspace's members ahead of need, again and again."""
        while True:
            try:
                await self._list()
            except DoorError as error:
                log.info("People will be looked up one at a time: %s", error)
            await anyio.sleep(_RELIST_SECONDS)

    async def _list(self) -> None:
        me, cursor = await self._api.me(), ""
        for _ in range(_MAX_LIST_PAGES):
            answer = await self._api.attempt("users.list", {"limit": _LIST_PAGE, "cursor": cursor})
            for user in answer.get("members") or ():
                self.learn(user, me)
            if not (cursor := _next_page(answer)):
                return

    async def _is_closed(self, channel: str) -> bool:
        async with self._asking.setdefault(channel, anyio.Lock(fast_acquire=True)):
            if self._public_until.get(channel, 0) > time.monotonic():
                return False
            found = (await self._api.attempt("conversations.info", {"channel": channel}))["channel"]
            if not (closed := bool(found.get("is_private") or found.get("is_mpim"))):
                self._public_until[channel] = time.monotonic() + KEEP_SECONDS
            return closed

    async def _absent(self, channel: str, people: frozenset[str]) -> frozenset[str]:
        cursor = ""
        while True:
            answer = await self._api.attempt(
                "conversations.members", {"channel": channel, "limit": _MEMBERS_PAGE, "cursor": cursor}
            )
            people = people.difference(answer["members"])
            if not people or not (cursor := _next_page(answer)):
                return people

    def _fresh(self, user: str) -> Profile | None:
        known = self._profiles.get(user)
        return known if known and time.monotonic() - known.learned_at < KEEP_SECONDS else None

    async def _profile(self, user: str) -> Profile:
        # One look-up serves a burst from one person, whose messages then go on in their order.
        async with self._asking.setdefault(user, anyio.Lock(fast_acquire=True)):
            if known := self._fresh(user):
                return known
            try:
                found = (await self._api.call("users.info", {"user": user}, timeout=_PROFILE_SECONDS))["user"]
            except RefusedError as error:
                if error.code not in ("user_not_found", "user_not_visible"):
                    raise
                found = {"id": user, "is_stranger": True}
            return self.learn(found | {"id": user}, await self._api.me())


def _next_page(answer: Json) -> str:
    return (answer.get("response_metadata") or {}).get("next_cursor") or ""


def is_outside(user: Json, me: Identity) -> bool:
    """Whether a user is anything but a full member. On Enterprise Grid, the whole organisation is one company."""
    if any(user.get(mark) for mark in ("is_restricted", "is_ultra_restricted", "is_stranger", "deleted")):
        return True
    organisation = (user.get("enterprise_user") or {}).get("enterprise_id") or user.get("enterprise_id")
    if me.enterprise and me.enterprise in (organisation, user.get("team_id")):
        return False
    return bool(user.get("team_id", me.team) != me.team)
