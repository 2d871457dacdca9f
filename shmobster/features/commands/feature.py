"""The tool and the verb that send a command to the gate."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from shmobster.core.action import kinds
from shmobster.core.feature import Feature, Services
from shmobster.core.tool import ChangeArguments, Tool
from shmobster.core.verb import Verb, VerbCall, unquoted
from shmobster.features.commands.action import CommandServices, Shell
from shmobster.features.commands.handover import Handover
from shmobster.gate.commands import Needs


class RunShellArguments(ChangeArguments):
    """Run a bash command in this channel's sandbox. A read runs at once; a change waits for a person's approval."""

    command: str
    needs: Annotated[Needs, BeforeValidator(lambda value: value or "nothing")] = Field(
        default="nothing",
        description="Usually leave this out. Set it when the command would otherwise run without the network or the "
        "credentials that it needs; it then waits for approval. `credentials` includes the network.",
    )
    background: Annotated[bool, BeforeValidator(lambda value: value or False)] = Field(
        default=False,
        description="For a long build, a dev server or a followed log; `&` and nohup do not outlive a command. The "
        "result comes in a new turn. Meanwhile later commands reach its ports on localhost.",
    )


async def run(said: VerbCall) -> None:
    await said.submit(Shell(unquoted(said.arguments[0])))


def build(services: Services) -> Feature:
    features = services.features
    return Feature(
        tools=[
            Tool.of(
                "run_shell", RunShellArguments, lambda given, _: Shell(given.command, given.needs, given.background)
            )
        ],
        verbs=[Verb("$ COMMAND", "send a command straight to the gate", r"\$\s+(\S.*)", run, verbatim=True)],
        command_checks=[Handover(services.gate, services.workspace)],
        actions=kinds(
            CommandServices(
                services.gate, services.workspace, services.approvals, features.command_checks, features.command_hosts
            ),
            Shell,
        ),
    )
