"""The one check of who may decide."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from shmobster.call import Call
from shmobster.conversation.door import Directory
from shmobster.conversation.incoming import Person, door_of
from shmobster.core.approvals.request import Request
from shmobster.errors import DoorError, ShmobsterError

log = logging.getLogger(__name__)


class NotYoursError(ShmobsterError):
    """This person cannot do this now. They are told in private, and nothing changes."""


@dataclass(frozen=True)
class Listed:
    """The people that a policy's list names, as looked up just now."""

    ids: frozenset[str]
    failure: str = ""  # why a group could not be looked up. Its members are then missing from `ids`

    @classmethod
    async def look_up(cls, listed: Sequence[str], directory: Directory) -> "Listed":
        """Replace each group by its members."""
        ids, failure = set[str](), ""
        for entry in listed:
            try:
                ids |= await directory.members(entry)
            except DoorError as error:
                failure = f"I could not look up the group {entry}, so it counts as empty. {error}"
                log.warning(failure)
        return cls(frozenset(ids), failure)


class Authority:
    """Says who may decide what. Groups are looked up at each decision, and only if the answer depends on them."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory

    async def approvers(self, call: Call, people: Sequence[Person]) -> Listed:
        """The channel's approvers, as far as is needed to place these people."""
        named = Listed(frozenset(call.policy.approvers))
        if all(person.is_bot or is_among(person, named, call) for person in people):
            return named
        return await Listed.look_up(call.policy.approvers, self._directory)

    async def is_approver(self, call: Call) -> bool:
        """Whether the caller is trusted, or one of this channel's approvers."""
        return is_among(call.asker, await self.approvers(call, [call.asker]), call)

    def whom_to_ask(self, request: Request, call: Call) -> tuple[str, ...]:
        """The people and groups that a card names."""
        people = self._candidates(call, request.asker, trusted_only=request.trusted_only)
        return tuple(one for one in people if call.policy.self_approval or one != request.author.id)

    async def why_nobody_could_approve(self, call: Call, author: Person, *, trusted_only: bool) -> str | None:
        """Why a card for the caller could never get its approvals, with the fix. None if it could."""
        policy, needed = call.policy, call.policy.approvals
        candidates = self._candidates(call, call.asker, trusted_only=trusted_only)
        barred = set() if policy.self_approval else {author.id}
        private = self._directory.is_private(call.place)
        if private and not (call.config.trusts(call.asker) if trusted_only else await self.is_approver(call)):
            return "it needs approval, and no approver can see this conversation. Ask in a channel that has one"
        found = await Listed.look_up(candidates, self._directory)
        if found.failure:
            return None
        if len(able := found.ids - barred) >= needed:
            others = able - {call.asker.id}  # the asker is here, since they have just spoken
            if len(able - others) >= needed or len(able - await self._directory.shut_out(call.place, others)) >= needed:
                return None
            who = "nobody who may approve it is" if needed == 1 else f"fewer than {needed} who may approve it are"
            return f"it needs approval, and {who} in this private conversation. Invite an approver, and ask again"
        where = "`trusted_users`" if trusted_only else "`approvers` or `trusted_users`"
        fix = "Ask in a channel where others can see it" if private else f"An operator can add someone to {where}"
        if needed > 1:
            return f"it needs {needed} different people to approve it, and only {len(found.ids - barred)} may. {fix}"
        if found.ids:
            return f"nobody but the asker could approve it, which `self_approval: false` forbids. {fix}"
        return f"it needs approval, and nobody may give it. {fix}"

    def _candidates(self, call: Call, asker: Person, *, trusted_only: bool) -> tuple[str, ...]:
        if self._directory.is_private(call.place):
            return (asker.id,)
        listed = dict.fromkeys((*call.config.trusted_users, *(() if trusted_only else call.policy.approvers)))
        return tuple(one for one in listed if door_of(one) == door_of(call.place.channel))


def is_among(person: Person, approvers: Listed, call: Call) -> bool:
    """Whether the person is trusted, or one of these approvers. A bot never is."""
    return call.config.trusts(person) or (not person.is_bot and person.id in approvers.ids)


def objection(person: Person, request: Request, approvers: Listed, call: Call, *, approving: bool) -> str | None:
    """Why this person may not decide this request. None if they may."""
    if person.is_bot:
        return "Bots never decide a request."
    if not is_among(person, approvers, call):
        return approvers.failure or "You are not an approver in this channel."
    if request.trusted_only and not call.config.trusts(person):
        return "Only a trusted user can decide this kind of request."
    if approving and not call.policy.self_approval and person.id == request.author.id:
        return "In this channel someone other than the asker must approve."
    return None
