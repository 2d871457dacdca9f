"""What `shmobster doctor` asks of Switch."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from shmobster.conversation.incoming import door_of
from shmobster.doors.switch.api import open_api
from shmobster.doors.switch.rooms import Rooms
from shmobster.doors.switch.wire import NAME
from shmobster.errors import DoorError
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy
from shmobster.text import excerpt


async def check_switch(config: Config, policies: Iterable[Policy]) -> tuple[list[str], list[str]]:
    """Its problems, and what is merely worth knowing. It opens no stream, so a bot that is at work keeps its own."""
    assert config.switch is not None
    try:
        async with open_api(config.switch) as api:
            rooms = {f"{NAME}:{room.room_id}": room.name for room in await Rooms(api).listed()}
    except DoorError as error:
        return [f"{error} Check `switch` in the config."], []
    ours = {policy.id: policy for policy in policies if door_of(policy.id) == NAME}
    problems = [
        f"The agent is not in the room {channel}. Invite it there, or correct the id."
        for channel in dict.fromkeys([*ours, config.operator_channel or ""])
        if door_of(channel) == NAME and channel not in rooms
    ]
    people = [*config.trusted_users, *(one for policy in ours.values() for one in policy.approvers)]
    if not any(door_of(one) == NAME for one in people):
        problems.append(
            "Nobody at Switch may approve. Mention the bot there, and put the id it shows in `trusted_users`."
        )
    if not config.slack and door_of(config.operator_channel or "") != NAME:
        problems.append("Faults are only logged. Set `operator_channel` to a Switch room.")
    notes = [
        f"{channel} ({excerpt(name)}) has no policy file." for channel, name in rooms.items() if channel not in ours
    ]
    url = urlsplit(config.switch.url)
    if url.scheme == "http" and url.hostname not in ("localhost", "127.0.0.1", "::1"):
        notes.append("`switch.url` is not https, so the key and every message cross the network in the clear.")
    return problems, notes
