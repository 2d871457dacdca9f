"""Who is in Switch's rooms. Only a sender's id ever grants anything; a name can only show that it is an agent."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from shmobster.conversation.connection import Notes
from shmobster.conversation.incoming import Person, Place, door_of
from shmobster.doors.switch.api import Api, RefusedError, parsed
from shmobster.doors.switch.wire import NAME, Delivery, Participant, channel_of, person_of
from shmobster.settings.live import LiveSettings

# How Switch names its own clients today. An id of another shape is judged by the room's list of agents.
_NOT_A_PERSON = re.compile(r"@switch-(agent|admin|bridge)\b")


@dataclass
class Roster:
    """A room's participants by name, in lower case, and the senders that it was looked up for."""

    agents: frozenset[str] = frozenset()
    people: frozenset[str] = frozenset()
    senders: set[str] = field(default_factory=set)


class SwitchDirectory:
    """Switch as a `Directory`. It does not say who is a guest, so a member is someone whom the settings name."""

    notes: Notes  # set once there is a bot

    def __init__(self, api: Api, settings: LiveSettings) -> None:
        self._api, self._settings = api, settings
        self._rosters: dict[str, Roster] = {}

    @property
    def own_name(self) -> str:
        """The name that people mention the bot by. Empty until it has first looked at a room."""
        return self.notes.recall("own name")

    async def is_outsider(self, person: Person) -> bool:
        return person.is_outsider

    async def members(self, listed: str) -> frozenset[str]:
        return frozenset([listed] if door_of(listed) == NAME else [])

    async def shut_out(self, place: Place, people: frozenset[str]) -> frozenset[str]:
        return frozenset()  # a room's roster has no sender ids

    def is_private(self, place: Place) -> bool:
        return bool(self.notes.recall(f"direct {place.channel}"))

    def name_of(self, person: str) -> str:
        """What a person was called when they last spoke to the bot, if they ever have."""
        return self.notes.recall(f"name {person}")

    def is_named(self, person: str, channel: str) -> bool:
        """Whether the config or the channel's policy lists this person."""
        config = self._settings.config
        policy = self._settings.policies.get(channel) or config.defaults
        return person in (*config.trusted_users, *policy.approvers, *policy.askers)

    def person(self, room: str, sender: str, name: str, kind: str | None = None) -> Person:
        """A sender, as far as the room's roster is known."""
        who, channel = person_of(sender), channel_of(room)
        policy = self._settings.policies.get(channel)
        is_bot = (
            kind not in (None, "user")
            or bool(_NOT_A_PERSON.match(sender))
            or name.lower() in self._rosters.get(room, Roster()).agents
            # A bridge passes a webhook off as a person.
            or bool(policy and any(alert.source == who for alert in policy.alerts))
        )
        return Person(who, is_bot=is_bot, is_outsider=not self.is_named(who, channel))

    async def meet(self, delivery: Delivery) -> Roster:
        """Note what a message shows of its sender and its room, and return the room's roster."""
        said, channel = delivery.payload, channel_of(delivery.room_id)
        who = person_of(said.sender)
        if said.addressed or self.is_named(who, channel):
            self.notes.keep(f"name {who}", said.sender_name)
        if delivery.channel_type == "direct":
            self.notes.keep(f"direct {channel}", "yes")
        return await self.roster(delivery.room_id, said.sender)

    async def roster(self, room: str, sender: str = "") -> Roster:
        """The room's roster. It is looked up again for each new sender, who may have joined since."""
        roster = self._rosters.setdefault(room, Roster())
        if sender not in roster.senders:
            with suppress(RefusedError):  # the bot has left the room, and the shape of an id must do
                answer = await self._api.call("GET", f"/agents/rooms/{room}/participants")
                everyone = parsed(tuple[Participant, ...], answer.get("participants"))
                roster.agents = frozenset(one.name.lower() for one in everyone if one.type != "user")
                roster.people = frozenset(one.name.lower() for one in everyone if one.type == "user")
                roster.senders.add(sender)
                if own := next((one.name for one in everyone if one.agent_id == self._api.agent), ""):
                    self.notes.keep("own name", own)
        return roster
