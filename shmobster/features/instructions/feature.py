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
MAX_SHOWN = 32_000  # characters of each file at the top, and of all those below it together
_MAX_FINDINGS = 3  # that the thread is told
_MAX_BELOW = 40  # files in subfolders, the shallowest first
_MAX_BYTES_BELOW = 16_000  # of each
_BELOW = "the instructions of subfolders"
_APPLIES = "For work under this file's folder. Where two files disagree, the deeper one holds."
# The commit, and not the working tree, which a change with no card may have written. One file often links to the other.
_COMMITTED = r"""
limit=$1 limit_below=$2 most_below=$3
show() {  # prints a path and its content, given a repository, the path in it, and a limit
  local blob kind
  read -r blob kind _ < <(git -C "./$1" cat-file --batch-check --follow-symlinks 2>/dev/null <<< "HEAD:$2") || true
  [[ ${kind-} == blob ]] || return 0
  printf '%s\0' "$1$2"
  git -C "./$1" cat-file blob "$blob" | head -c "$3" | tr -d '\0' || true
  printf '\0'
}
if [[ -e .git ]]; then repositories=(''); show '' AGENTS.md "$limit"; show '' CLAUDE.md "$limit"
else repositories=(*/); fi
for repository in "${repositories[@]}"; do
  [[ -e $repository.git ]] || continue
  git -C "./$repository" -c core.quotePath=false ls-tree -r --name-only HEAD 2>/dev/null |
    grep -E '(^|/)(AGENTS|CLAUDE)\.md$' | grep -vE '(^|/)(node_modules|vendor|third_party|testdata|fixtures)/' |
    while IFS= read -r path; do
      slashes=$repository$path; slashes=${slashes//[^\/]}
      [[ -z $slashes ]] || printf '%03d/%s/%s\n' "${#slashes}" "${repository%/}" "$path"
    done || true
done | LC_ALL=C sort | sed -n "1,${most_below}p" | while IFS=/ read -r _ repository path; do
  show "${repository:+$repository/}" "$path" "$limit_below"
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
        """One for each file at the top, and one for all those in subfolders. Each is empty if there is none."""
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
        limits = map(str, (MAX_BYTES, _MAX_BYTES_BELOW, _MAX_BELOW))
        printed = (await self._workspace.script(self._workspace.channel_job(call, _COMMITTED), *limits)).split(b"\0")
        files = {readable(path): content for path, content in zip(printed[::2], printed[1::2], strict=False)}
        top, below, findings = dict.fromkeys(NAMES, ""), list[str](), list[str]()
        room, left_out = MAX_SHOWN, list[str]()
        for path, content in files.items():
            if path.endswith(NAMES[1]) and content == files.get(path.removesuffix(NAMES[1]) + NAMES[0]):
                continue
            if path not in top and not (len(content) < _MAX_BYTES_BELOW and len(content) <= room):
                left_out.append(path)
                continue
            text, found = await off_loop(call.place.channel, self._vetted, path, content)
            findings += found
            if path in top:
                top[path] = text and labelled("repo_instructions", text, file=path)
            elif text:
                room -= len(content)
                below.append(labelled("repo_instructions", text, file=path, note=_APPLIES))
        if left_out:
            below.append(labelled("note", f"Not shown, for lack of room: {', '.join(left_out)}."))
        references = [Reference(topic, text) for topic, text in (top | {_BELOW: "\n".join(below)}).items()]
        return _Instructions(revision, references, findings)

    def _vetted(self, path: str, content: bytes) -> tuple[str, list[str]]:
        """What the model may see of a file, and why any of it is left out. It blocks."""
        text, findings = readable(content).strip(), list[str]()
        for vet in self._vetters if text else ():
            vetted = vet(path, text)
            text, findings = vetted.text, [*findings, *vetted.findings[:_MAX_FINDINGS]]
        return both_ends(self._redactor.redact(text), MAX_SHOWN), findings


def build(services: Services) -> Feature:
    return Feature(references=[RepoInstructions(services).references])
