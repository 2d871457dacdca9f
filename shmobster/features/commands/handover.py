"""Adds to a card the credentials that its scripts mention, and offers the approver those that it would not get."""

from dataclasses import replace
from typing import Any

from shmobster.call import Call
from shmobster.conversation.message import Text
from shmobster.core.command_check import CommandCheck, Review
from shmobster.core.options import Option
from shmobster.gate.credentials import AWS, credential_names, delivery, granting, is_install
from shmobster.gate.gate import Gate
from shmobster.gate.verdict import Decision, Verdict
from shmobster.grant import Grant
from shmobster.sandbox.workspace import Workspace
from shmobster.settings.delivery import AWS_KEYS, Delivery
from shmobster.shell.analysis import Analysis

_REAL_AWS_KEYS = AWS_KEYS[1]
# The arguments are credentials' names, and the input lists paths and globs. A FIFO or a device is never opened.
_MENTIONS = r"""
mapfile -d '' names; shopt -s nullglob; wanted=$(printf '%s\n' "$@"); IFS=
for name in "${names[@]}"; do
  name=${name/#\~\//$HOME/}
  for file in "$name" $name; do
    if [[ -f $file ]]; then grep -aowZHF -e "$wanted" -- "$file" 2>/dev/null | sort -u || true; fi
  done
done
"""


class Handover(CommandCheck):
    """The scripts are those that the card is bound to, so what they mention cannot change under it."""

    name = "credentials"

    def __init__(self, gate: Gate, workspace: Workspace) -> None:
        self._gate, self._workspace = gate, workspace

    async def review(self, call: Call, analysis: Analysis, verdict: Verdict) -> Review | None:
        policy, names = call.policy, credential_names(call.policy)
        if verdict.decision is not Decision.PARK or not verdict.grant.network or not names:
            return None
        lacking = _lacking(names, verdict.grant)
        mentions, facts = dict[str, str](), []
        if is_install(analysis.steps):
            facts.append("An install gets no credentials, unless an approver hands one over.")
        elif lacking and (scripts := self._gate.scripts(call, analysis)):
            mentions = await self._mentions(call, scripts, lacking)
            facts += [f"It gets {name} because {script} mentions it." for name, script in mentions.items()]
        grant = granting(verdict.grant, mentions, policy)
        withheld = _lacking(names, grant)
        is_signed_outside = call.config.confined and any(delivery(name, policy) is Delivery.AWS for name in names)
        offered = [name for name in withheld if not (is_signed_outside and name in AWS_KEYS)]
        options = [Option(f"with {name}", f"also hands over {name}") for name in offered]
        if is_signed_outside:
            options.append(Option(f"with {_REAL_AWS_KEYS}", "hands over AWS's real keys, not a placeholder"))
        shown = (Text(" ".join(facts)),) if facts else ()
        return Review(replace(verdict, grant=grant), shown, kept=withheld, options=tuple(options))

    async def take_options(self, call: Call, kept: Any, grant: Grant) -> Grant:
        names = [phrase.removeprefix("with ") for phrase in call.chosen if phrase.startswith("with ")]
        if _REAL_AWS_KEYS in names:
            return replace(granting(grant, [*names, AWS, *AWS_KEYS], call.policy), aws_keys=True)
        return granting(grant, names, call.policy) if names else grant

    async def _mentions(self, call: Call, scripts: tuple[str, ...], names: list[str]) -> dict[str, str]:
        """For each name that a script has, the first such script."""
        listed = "".join(f"{path}\0" for path in scripts).encode(errors="replace")
        printed = await self._workspace.script(replace(self._workspace.job(call, _MENTIONS), stdin=listed), *names)
        found = (line.rpartition("\0") for line in reversed(printed.decode(errors="replace").splitlines()))
        return {name: script.removeprefix("./") for script, _, name in found if name in names}


def not_handed_over(withheld: list[str] | None, grant: Grant) -> tuple[str, ...]:
    """For an approved command that failed, a note of the credentials that it went without."""
    if not (names := _lacking(withheld or [], grant)):
        return ()
    return (
        f"It ran without {', '.join(names)}. If it failed for want of one, ask again, "
        f"and have the approver say `approve ID with {names[0]}`.",
    )


def _lacking(names: tuple[str, ...] | list[str], grant: Grant) -> list[str]:
    return [name for name in names if name not in grant.credentials and not (name == AWS and grant.aws)]
