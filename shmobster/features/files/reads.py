"""Reading a file, for the model or for the thread."""

import codecs
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from shmobster.call import Call
from shmobster.conversation.message import Text
from shmobster.core.action import Action, Assessment, Outcome
from shmobster.core.drafts import Drafts
from shmobster.core.file_text import UNDECODED, is_utf8
from shmobster.core.outbox import Outbox
from shmobster.errors import ActionError
from shmobster.features.files.archives import refuse_secret_files
from shmobster.features.files.texts import Texts
from shmobster.gate import intents
from shmobster.gate.gate import Gate
from shmobster.grant import Grant
from shmobster.offload import off_loop
from shmobster.sandbox.workspace import MEGABYTE, File, Workspace
from shmobster.store.ledger import Status
from shmobster.text import UTF_16

MAX_BYTES = 20 * MEGABYTE
PAGE_CHARACTERS = 30_000


@dataclass(frozen=True)
class FileServices:
    """What reading and changing a file takes."""

    gate: Gate
    workspace: Workspace
    texts: Texts
    outbox: Outbox
    drafts: Drafts


@dataclass(frozen=True)
class _FileRead(Action[FileServices]):
    path: str

    async def assess(self, call: Call, services: FileServices, ahead: Sequence[Action[Any]]) -> Assessment:
        services.workspace.locate(call, self.path)
        return Assessment(self, services.gate.decide(call, intents.FileRead(self.path)), (Text(self.summary),))

    async def _load(self, call: Call, services: FileServices, *, unmasked: bool) -> tuple[File, bytes]:
        file = await services.workspace.read(call, self.path, MAX_BYTES, unmasked=unmasked)
        if file.content is None:
            raise ActionError(f"There is no file {self.path}.")
        if not file.inside and not posixpath.isabs(self.path):
            raise ActionError(f"{self.path} leads out of this channel's directory.")
        return file, file.content


@dataclass(frozen=True)
class ReadFile(_FileRead):
    """Gives the model a page of a text file, with its names and paths as they are, so that an edit can quote it."""

    first_line: int = 1
    lines: int = 2000

    kind = "read"

    @property
    def summary(self) -> str:
        return f"read {self.path}"

    async def perform(self, call: Call, services: FileServices, grant: Grant) -> Outcome:
        file, content = await self._load(call, services, unmasked=True)
        lines = await off_loop(call.place.channel, services.texts.lines, content, file.secrecy, size=len(content))
        if self.first_line > len(lines):
            return Outcome(Status.DONE, f"{self.path} has {len(lines)} lines.")
        page = "\n".join(lines[self.first_line - 1 : self.first_line - 1 + min(self.lines, PAGE_CHARACTERS)])
        notes = []
        if len(page) > PAGE_CHARACTERS:
            whole, newline, part = page[:PAGE_CHARACTERS].rpartition("\n")
            page = whole if newline else part
            if not newline:
                notes.append(f"The line is cut at {PAGE_CHARACTERS:,} characters.")
        if UNDECODED in page and not await off_loop(call.place.channel, is_utf8, content, size=len(content)):
            notes.append(f"The file is not UTF-8: each {UNDECODED} is a byte that could not be decoded.")
        last = self.first_line + page.count("\n")
        if last < len(lines):
            notes.append(f"For more, set first_line to {last + 1}.")
        return Outcome(Status.DONE, f"Lines {self.first_line}-{last} of {len(lines)}.", page, tuple(notes))


@dataclass(frozen=True)
class UploadFile(_FileRead):
    """Posts a file in the thread."""

    kind = "upload"

    @property
    def summary(self) -> str:
        return f"upload {self.path}"

    async def assess(self, call: Call, services: FileServices, ahead: Sequence[Action[Any]]) -> Assessment:
        assessed = await super().assess(call, services, ahead)
        return replace(assessed, verdict=replace(assessed.verdict, changes=True))  # so a crash does not post it twice

    async def perform(self, call: Call, services: FileServices, grant: Grant) -> Outcome:
        file, content = await self._load(call, services, unmasked=False)
        if not file.inside:
            raise ActionError("Only a file in this channel's directory can be uploaded.")
        if not content:
            raise ActionError(f"{self.path} is empty.")
        notes: tuple[str, ...] = ()
        bom = next((bom for bom in (codecs.BOM_UTF8, *UTF_16) if content.startswith(bom)), b"")
        encoding, errors = (UTF_16[bom], "surrogatepass") if bom in UTF_16 else ("utf-8", "surrogateescape")
        try:
            text = content.removeprefix(bom).decode(encoding, errors)
        except UnicodeDecodeError as error:
            raise ActionError(f"{self.path} begins as UTF-16, but is not valid UTF-16.") from error
        if "\0" not in text:
            clean = await off_loop(call.place.channel, services.workspace.conceal, call.policy, text, size=len(text))
            content = bom + clean.encode(encoding, errors)
            notes = ("Secrets, hidden characters or the machine's names were taken out.",) if clean != text else ()
        else:
            await off_loop(call.place.channel, refuse_secret_files, self.path, content, call.policy.unmask)
        await services.outbox.upload(call.place, posixpath.basename(self.path), content)
        return Outcome(Status.DONE, f"Uploaded {self.path} ({len(content):,} bytes) to the thread.", notes=notes)
