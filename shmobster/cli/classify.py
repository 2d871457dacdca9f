"""`shmobster classify`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shmobster.settings.options import HomeOption, load_settings

if TYPE_CHECKING:
    from shmobster.shell.classification import Classification
    from shmobster.shell.classify import Classifier

_COLOURS = {"read": "green", "run": "green", "unknown": "yellow", "park": "yellow", "mutate": "red", "refuse": "red"}


def classify(
    command: Annotated[str | None, typer.Argument(help="The command, in quotes. It is never run.")] = None,
    jsonl: Annotated[bool, typer.Option("--jsonl", help='Read lines of {"command": …} and answer each.')] = False,
    channel: Annotated[str | None, typer.Option(help="Show the full decision for this channel id.")] = None,
    user: Annotated[str | None, typer.Option(help="With --channel: who asks. Default: someone not trusted.")] = None,
    rules: Annotated[list[Path] | None, typer.Option(help="A file of further rules to try out.")] = None,
    home: HomeOption = None,
) -> None:
    """Say whether a command only reads, and why."""
    from shmobster.shell.classify import Classifier

    if jsonl == (command is not None):
        raise typer.BadParameter("give one command in quotes, or --jsonl")
    if channel and (jsonl or rules):
        raise typer.BadParameter("--channel takes one command, and uses the rules that the home's config names")
    if not channel and (user or home):
        raise typer.BadParameter("--user and --home need --channel")
    if command is None:
        _answer_lines(Classifier(rules or ()))
    elif channel:
        _decide(command, channel, user or "", home)
    else:
        _explain(Classifier(rules or ()).classify(command))


def _answer_lines(classifier: "Classifier") -> None:
    for line in sys.stdin.buffer:
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if isinstance(row, dict) and isinstance(row.get("command"), str):
            reading = classifier.classify(row["command"])
            answer = {"effect": reading.effect.name.lower(), "reason": reading.reason}
        else:
            answer = {"effect": "unknown", "reason": 'the line is not JSON of the form {"command": "…"}'}
        print(json.dumps(answer), flush=True)


def _explain(reading: "Classification") -> None:
    _say(reading.effect.name, reading.reason)
    for call in reading.calls:
        facts = {
            "needs the network": call.network,
            f"reaches {', '.join(target.text for target in call.targets)}": bool(call.targets),
            "reveals secrets": call.reveals_secrets,
            "describes the machine": call.inventory,
            "sees only the sandbox": call.describes_sandbox,
        }
        notes = "; ".join(fact for fact, holds in facts.items() if holds)
        if notes or len(reading.calls) > 1:
            _say(call.effect.name, call.reason + f" ({notes})" * bool(notes), indent=1 + len(call.wrappers))


def _decide(command: str, channel: str, user: str, home: Path | None) -> None:
    import anyio

    from shmobster.conversation.incoming import Person
    from shmobster.core.probes import find_facts
    from shmobster.gate.commands import CommandGate
    from shmobster.gate.facts import NO_FACTS, Facts
    from shmobster.gate.verdict import Drafting
    from shmobster.sandbox.job import Job
    from shmobster.sandbox.sandbox import Sandbox
    from shmobster.sandbox.workspace import Workspace

    settings = load_settings(home)
    gate, policy = CommandGate(settings.config), settings.policy(channel)
    analysis = gate.analyse(command, policy)
    questions = gate.questions(analysis, policy)

    async def look() -> Facts:
        async with Sandbox(settings.home, settings.redactor).open() as sandbox:
            return await find_facts(questions, Workspace(sandbox), Job("", settings.config, policy))

    facts = anyio.run(look) if questions else NO_FACTS
    verdict = gate.judge(analysis, policy, Person(user), facts, drafting=Drafting.of(settings.config, policy))
    _say(verdict.decision.name, verdict.reason)
    if verdict.decision.name != "REFUSE":
        grant = verdict.grant
        directory = "the thread's draft" if grant.draft else "writable" if grant.writable else "read-only"
        registries = "the package registries" if grant.registries else "none"
        typer.echo(f"  directory:   {directory}")
        typer.echo(f"  network:     {'the hosts that the policy admits' if grant.network else registries}")
        typer.echo(f"  credentials: {', '.join([*grant.credentials, *['the AWS profile'] * grant.aws]) or 'none'}")
    if not settings.policy_file(channel):
        typer.echo(f"  note:        no policy file has the id {channel}, so the defaults apply")
    for note in verdict.notes:
        typer.echo(f"  note:        {note}")
    typer.echo("\nFrom the text alone:")
    _explain(analysis.classification)


def _say(label: str, text: str, indent: int = 0) -> None:
    printable = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
    typer.echo(f"{'  ' * indent}{typer.style(label.lower(), fg=_COLOURS[label.lower()], bold=True)}: {printable}")
