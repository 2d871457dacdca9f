"""The verbs that decide on packages, and that list what was decided."""

from dataclasses import replace

from shmobster.conversation.message import Code, Heading, Part, People, Text
from shmobster.core.approvals.authority import NotYoursError
from shmobster.core.approvals.card import outcome_parts
from shmobster.core.verb import VerbCall
from shmobster.errors import ActionError
from shmobster.features.vetting.channel import Channel
from shmobster.features.vetting.clearing import ClearPackages
from shmobster.features.vetting.findings import Check, Level, worst
from shmobster.features.vetting.intake import Intake
from shmobster.features.vetting.package import Ecosystem, Package, parse
from shmobster.features.vetting.report import Report, Vetted
from shmobster.grant import Grant
from shmobster.store.ledger import LedgerEvent, Status
from shmobster.text import counted, day, excerpt

MAX_LISTED = 15
MAX_CLEARED = 50
_NOT_AN_APPROVER = "Only an approver of this channel can clear a package, and a bot never can. Nothing is changed."


async def approve_packages(said: VerbCall, channel: Channel) -> None:
    """Clear the named versions. Where one person's word is not enough, it goes on a card like any other request."""
    call, services, approvals = said.call, channel.services, said.approvals
    words = said.arguments[0].replace(",", " ").split()
    if not await said.is_approver():
        services.ledger.record(call, LedgerEvent.REJECTED, ClearPackages.kind, " ".join(words), _NOT_AN_APPROVER)
        raise NotYoursError(_NOT_AN_APPROVER)
    if len(words) > MAX_CLEARED:
        raise ActionError(f"At most {MAX_CLEARED} packages are cleared at a time.")
    async with services.outbox.working(said.event):
        action = ClearPackages(tuple([(await _find(word, channel)).doubted for word in words]))
    if call.policy.approvals == 1 and call.policy.self_approval:
        services.ledger.record(call, LedgerEvent.APPROVED, action.kind, action.summary, status=Status.DONE)
        await said.reply(outcome_parts(await action.perform(replace(call, approver=call.asker), services, Grant())))
        return

    def open_card() -> str:
        waiting = approvals.requests.waiting(call.place.channel)
        same = (one for one in waiting if (one.items[0].kind, one.items[0].summary) == (action.kind, action.summary))
        return next((one.id for one in same), "")

    if not (is_second := bool(open_card())):
        await said.submit(action)
    if (request_id := open_card()) and (is_second or call.policy.self_approval):
        await approvals.decisions.approve(request_id, call, said.work)


async def _find(word: str, channel: Channel) -> Vetted:
    """The one version that a word names. Raises ActionError if there is none, or if it is a stop."""
    candidates = _candidates(word)
    seen = [
        (package, source) for package in candidates if (source := channel.memory.source_of(str(package))) is not None
    ]
    if seen:  # it is the one that was asked about here, from the same registry
        candidates = [replace(one, indexes=(source,) if one.ecosystem.is_looked_up else ()) for one, source in seen]
    if not candidates:
        raise ActionError(
            f"{excerpt(word, 80)} is not one exact version. Write it as left-pad@1.3.0 or pypi:six@1.17.0."
        )
    report = await channel.vet(Intake(listed=candidates))
    real = [one for one in report.packages if all(finding.check is not Check.MISSING for finding in one.findings)]
    if len(real) > 1:
        raise ActionError(f"Nothing was cleared. Say which you mean: {' or '.join(one.exact for one in real)}.")
    if not real or worst(real[0].findings) is Level.STOP:
        raise ActionError(
            f"Nothing was cleared, since no approval lifts a stop. {Report(real or report.packages).headline}"
        )
    real[0].findings += report.others
    return real[0]


def _candidates(word: str) -> list[Package]:
    word = word.replace("==", "@")
    prefix, _, rest = word.partition(":")
    named = [ecosystem for ecosystem in Ecosystem if ecosystem == prefix.lower()]
    found = (parse(ecosystem, rest if named else word) for ecosystem in named or (Ecosystem.PYPI, Ecosystem.NPM))
    return [package for package in found if isinstance(package, Package) and package.version]


async def list_packages(said: VerbCall, channel: Channel) -> None:
    """Show the channel's newest approvals, what waits for one, and what was stopped."""
    memory, parts = channel.memory, list[Part]()
    if approved := memory.approved(MAX_LISTED):
        parts.append(Heading("Approved"))
        parts += [People(f"{package}, on {day(at)} by", (approver,)) for package, approver, at in approved]
    for level, title in ((Level.ASK, "Not approved"), (Level.STOP, "Stopped")):
        if rows := memory.refused(level, MAX_LISTED):
            lines = (f"{day(at)}  {package}  {excerpt(finding)}" for package, finding, at in rows)
            parts += [Heading(title), Code("\n".join(lines))]
    served = f"{counted(len(memory.served()), 'version')} passed vetting at the registry here."
    limit = f" Each list shows its newest {MAX_LISTED}." if parts else " None has been approved, held or stopped."
    await said.reply([*parts, Text(served + limit)])
