"""What must be said with a result that would otherwise give a wrong picture of the machine."""

from collections.abc import Iterator, Sequence

from shmobster.gate.inventory import about_the_sandbox
from shmobster.shell.classification import Classification
from shmobster.shell.steps import Step

_NEED_MORE_THAN_TCP = ("ping", "ping6", "traceroute", "tracepath", "mtr", "dig", "drill", "nslookup", "host")


def caveats(steps: Sequence[Step], reading: Classification) -> Iterator[str]:
    names = [step.name for step in steps]
    if programs := about_the_sandbox(steps, reading):
        yield (
            f"What {', '.join(programs)} shows is the sandbox, not the machine. The machine's processes, ports and "
            "disks cannot be seen from here, so a service that is missing from it may well be running."
        )
    if probe := next((name for name in names if name in _NEED_MORE_THAN_TCP), None):
        yield f"The sandbox has no DNS and carries only TCP, so {probe} says nothing about whether a host is up."
    if any(step.name in ("docker", "podman") and step.call.network and "DOCKER_HOST" not in step.env for step in steps):
        yield "The machine's containers cannot be seen from the sandbox. They may well be running."
    if "setsid" in names or (reading.in_background and "wait" not in names):
        yield "No process outlives its command: whatever this left in the background has been ended."
