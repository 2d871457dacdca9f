"""What must be said with a result that would otherwise give a wrong picture of the machine."""

from collections.abc import Iterator, Sequence

from shmobster.gate.machine import asks_dns, machine_subjects
from shmobster.settings.policy import Policy
from shmobster.shell.classification import Classification, Invocation
from shmobster.shell.steps import Step

_SUBJECTS_NAMED = 5
_TO_TURN_ON = "With `host_view: true` in this channel's policy, reads see the machine."
_WHEN_IT_APPLIES = "`host_view` applies only to a read that uses no network and has no variables in its arguments."


def caveats(steps: Sequence[Step], classification: Classification, policy: Policy, *, host_view: bool) -> Iterator[str]:
    """The notes for a command's result. With `host_view`, it was shown the machine."""
    calls, fix = [step.call for step in steps], _WHEN_IT_APPLIES if policy.host_view else _TO_TURN_ON
    if not host_view and (subjects := machine_subjects(steps, classification, policy)):
        yield (
            f"What {', '.join(subjects[:_SUBJECTS_NAMED])} shows is the sandbox, not the machine, so a service or a "
            f"file that is missing from it may well be there. {fix}"
        )
    if host_view:
        yield from _still_unseen([call for call in calls if call.describes_sandbox])
    if not host_view and (lookup := next(filter(asks_dns, calls), None)):
        yield f"The sandbox has no DNS, so {lookup.name} says nothing about whether a host is up. {fix}"
    if probe := next((call for call in calls if call.is_("probe")), None):
        yield f"The sandbox carries only TCP, so {probe.name} says nothing about whether a host is up."
    if any(step.call.is_("daemon") and "DOCKER_HOST" not in step.env and step.call.subcommand for step in steps):
        yield "The machine's containers cannot be seen from the sandbox. They may well be running."
    names = [call.name for call in calls]
    if "setsid" in names or (classification.in_background and "wait" not in names):
        yield "No process outlives its command: whatever this left in the background has been ended."


def _still_unseen(calls: Sequence[Invocation]) -> Iterator[str]:
    if blind := next((call.name for call in calls if call.is_("open-files")), None):
        yield f"{blind} cannot see what a process has open, so an empty answer proves nothing. `ss -ltn` lists ports."
    if partial := next((call.name for call in calls if not call.is_("open-files", "host-view")), None):
        yield f"Even with `host_view`, some of what {partial} shows is the sandbox, not the machine."
