"""A shell command, with what it would install vetted on top of the gate's verdict."""

from dataclasses import dataclass

from shmobster.actions.shell import Shell


@dataclass(frozen=True)
class VettedShell(Shell):
    pass
