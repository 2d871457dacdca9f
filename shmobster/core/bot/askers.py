"""The one check of who may ask."""

from dataclasses import replace

from shmobster.call import Call
from shmobster.conversation.door import Directory
from shmobster.conversation.incoming import Event, Kind, Person
from shmobster.core.approvals.authority import Listed, NotYoursError
from shmobster.core.feature import Services
from shmobster.core.verb import find_verb
from shmobster.errors import DoorError
from shmobster.settings.fields import EVERYONE, MEMBERS
from shmobster.store.ledger import LedgerEvent

_NOT_LISTED = "You are not among this channel's `askers`, so I did nothing with your message. An operator can add you."
_OUTSIDER = (
    "Here I work only for this workspace's full members, so I did nothing with your message. "
    "An operator can add you to this channel's `askers`."
)


async def checked_asker(event: Event, call: Call, services: Services) -> Person:
    """The event's sender, marked if an outsider. Raises NotYoursError if they may not ask this."""
    person, directory = event.person, services.outbox.directory
    if event.kind not in (Kind.MENTION, Kind.CLICK) or call.config.trusts(person):
        return person
    found = find_verb(services.features.verbs, event.text)
    is_for_approvers = found is not None and found[0].for_approvers and not person.is_bot
    if is_for_approvers and person.id in call.policy.approvers:
        return person
    failure = ""
    try:
        is_outsider = await directory.is_outsider(person)
    except DoorError as error:
        is_outsider, failure = True, f"I could not check who you are, so I did nothing with your message. {error}"
    person = replace(person, is_outsider=is_outsider)
    why = await _objection(person, call.policy.askers, directory)
    if why and not (is_for_approvers and await services.approvals.authority.is_approver(call)):
        services.ledger.record(call, LedgerEvent.REJECTED, "message", event.kind.value, failure or why)
        raise NotYoursError(failure or why)
    return person


async def _objection(person: Person, askers: tuple[str, ...], directory: Directory) -> str | None:
    if EVERYONE in askers or (MEMBERS in askers and not person.is_outsider):
        return None
    if any(name in askers for name in (person.id, *person.app_ids)):
        return None
    listed = await Listed.look_up([entry for entry in askers if entry != MEMBERS], directory)
    if person.id in listed.ids:
        return None
    return listed.failure or (_OUTSIDER if MEMBERS in askers else _NOT_LISTED)
