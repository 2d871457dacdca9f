"""Gives the model the channel's AGENTS.md and CLAUDE.md: as committed, vetted, and quoted as data."""

import logging
from dataclasses import dataclass

from shmobster.call import Call
from shmobster.conversation.incoming import Event
from shmobster.conversation.message import Text
from shmobster.core.agent.transcript import version_of
from shmobster.core.feature import Feature, Services
from shmobster.core.file_text import readable
from shmobster.core.labels import labelled
from shmobster.core.reference import Reference
from shmobster.errors import ActionError, SandboxError
from shmobster.offload import off_loop
from shmobster.text import both_ends

log = logging.getLogger(__name__)
NAMES = ("AGENTS.md", "CLAUDE.md")
MAX_BYTES = 200_000  # that are read and vetted
MAX_SHOWN = 32_000  # characters
_MAX_FINDINGS = 3  # that the thread is told
# The commit, and not the working tree, which a change with no card may have written. One file often links to the other.
_COMMITTED = r"""
limit=$1; shift
for name; do
  read -r blob kind _ < <(git cat-file --batch-check --follow-symlinks 2>/dev/null <<< "HEAD:$name") || true
  if [[ ${kind-} == blob ]]; then git cat-file blob "$blob" | head -c "$limit" | tr -d '\0' || true; fi
  printf '\0'
done
"""


@dataclass(frozen=True)
class _Instructions:
    revision: object  # of the repository and the policy, when they were read
    references: list[Reference]
    findings: list[str]


class RepoInstructions:
    """Reads a channel's instructions once for each state of its repository."""

    def __init__(self, services: Services) -> None:
        self._workspace, self._outbox = services.workspace, services.outbox
        self._redactor, self._vetters = services.store.redactor, services.features.text_vetters
        self._known: dict[str, _Instructions] = {}

    async def references(self, _event: Event, call: Call) -> list[Reference]:
        """One for each name, which is empty if there is no such file."""
        channel, head = call.place.channel, self._workspace.head_stamp(call)
        if head is None:
            return []
        known = self._known.get(channel)
        if known is None or known.revision != (head, call.policy_digest):
            try:
                known = self._known[channel] = await self._read(call, (head, call.policy_digest))
            except (ActionError, SandboxError) as error:
                log.warning("The instructions of channel %s could not be read: %s", channel, error)
                return []
        if known.findings:  # once in the channel for each set of findings
            lines = ["I left part of this repository's instructions out, because vetting found:", *known.findings]
            key = f"instructions:{channel}:{version_of(repr(lines))}"
            await self._outbox.send(call.place, [Text("\n".join(lines))], key, news=False)
        return known.references

    async def _read(self, call: Call, revision: object) -> _Instructions:
        printed = await self._workspace.script(self._workspace.channel_job(call, _COMMITTED), str(MAX_BYTES), *NAMES)
        contents = printed.split(b"\0")
        references, findings = [], list[str]()
        for index, name in enumerate(NAMES):
            text = readable(contents[index]).strip() if contents[index] not in contents[:index] else ""
            for vet in self._vetters if text else ():
                vetted = await off_loop(call.place.channel, vet, name, text)
                text, findings = vetted.text, [*findings, *vetted.findings[:_MAX_FINDINGS]]
            text = both_ends(await off_loop(call.place.channel, self._redactor.redact, text, size=len(text)), MAX_SHOWN)
            references.append(Reference(name, text and labelled("repo_instructions", text, file=name)))
        return _Instructions(revision, references, findings)


def build(services: Services) -> Feature:
    return Feature(references=[RepoInstructions(services).references])
