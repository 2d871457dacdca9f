"""The one check of who may decide."""

from shmobster.conversation.incoming import Person
from shmobster.core.approvals.request import Request
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy


def is_approver(person: Person, config: Config, policy: Policy) -> bool:
    return config.trusts(person) or (not person.is_bot and person.id in policy.approvers)


def objection(person: Person, request: Request, config: Config, policy: Policy, *, approving: bool) -> str | None:
    """Why this person may not decide this request. None if they may."""
    if person.is_bot:
        return "Bots never decide a request."
    if not is_approver(person, config, policy):
        return "You are not an approver in this channel."
    if request.trusted_only and not config.trusts(person):
        return "Only a trusted user can decide this kind of request."
    if approving and not policy.self_approval and person.id == request.asker.id:
        return "In this channel someone other than the asker must approve."
    return None


def approvers(request: Request, config: Config, policy: Policy) -> tuple[str, ...]:
    listed = dict.fromkeys((*config.trusted_users, *policy.approvers))
    people = [Person(user) for user in listed] + ([request.asker] if request.asker.at_keyboard else [])
    return tuple(p.id for p in people if objection(p, request, config, policy, approving=True) is None)
