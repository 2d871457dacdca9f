"""Downloads a turn's attachments, and shows them to the thread's commands, read-only."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import anyio

from shmobster.call import Call
from shmobster.conversation.incoming import Attachment, Place
from shmobster.core.feature import Chore, Feature, Services
from shmobster.core.reference import AttachedFile
from shmobster.errors import ActionError, DoorError
from shmobster.features.attachments import pdf
from shmobster.features.attachments.contents import is_pdf, with_contents
from shmobster.features.attachments.folders import SHOWN_AT, Folders
from shmobster.offload import off_loop
from shmobster.redaction.secret_files import kind_of
from shmobster.sandbox.job import Job, Mount
from shmobster.sandbox.process.disk import MEGABYTE, room
from shmobster.settings.patterns import covers

MAX_FILES = 20  # in one turn
MAX_FILE_BYTES = 1_000_000_000  # as much as Slack takes
MAX_CHANNEL_BYTES = 2_000_000_000
MAX_TEXT = 40_000  # characters that the model is shown, of all the files of one turn


class Attachments:
    """Keeps the files of every thread."""

    def __init__(self, services: Services) -> None:
        self._settings, self._store = services.settings, services.store
        self._outbox, self._workspace = services.outbox, services.workspace
        self._folders = Folders(services.settings.home)
        self._arriving: Counter[str] = Counter()  # bytes, by channel

    async def keep(self, call: Call, attachments: Sequence[Attachment]) -> list[AttachedFile]:
        """Save each file, and return what the model is shown of it, or why it could not be had."""
        files = [AttachedFile(one.name, problem=f"I take at most {MAX_FILES} files at a time") for one in attachments]
        readable: dict[int, Path] = {}

        async def fetch(index: int, attachment: Attachment) -> None:
            try:
                files[index], path = await self._fetch(call, attachment)
            except DoorError as error:
                files[index] = AttachedFile(attachment.name, problem=str(error))
            except OSError as error:
                files[index] = AttachedFile(attachment.name, problem=f"it could not be saved ({error.strerror})")
            else:
                readable.update({index: path} if path else {})

        async with anyio.create_task_group() as downloads:
            for index, attachment in enumerate(attachments[:MAX_FILES]):
                downloads.start_soon(fetch, index, attachment)
        left = MAX_TEXT  # short files take what they need, and long ones share the rest
        for done, (index, path) in enumerate(sorted(readable.items(), key=lambda pair: pair[1].stat().st_size)):
            share = left // (len(readable) - done)
            kind = None if covers(call.policy.unmask)(path.name) else kind_of(path.name)
            files[index] = await off_loop(
                call.place.channel, with_contents, files[index], path, share, self._store.redactor, kind
            )
            left -= len(files[index].text)
        return files

    def mounted(self, call: Call, job: Job) -> Job:
        """The job, with the thread's attachments in sight if it has any."""
        folder = self._folders.of(call.place)
        if not (call.config.confined and folder.is_dir()):
            return job
        return replace(job, mounts=(*job.mounts, Mount(folder, SHOWN_AT, has_peoples_files=True)))

    async def prune(self) -> None:
        """Attachments last as long as their thread's transcript."""
        live = [Place(*row) for row in self._store.query("SELECT DISTINCT channel, thread FROM turns")]
        await anyio.to_thread.run_sync(self._folders.prune, live, self._store.clock() - 86_400)

    async def erase(self, _person: str, threads: list[Place]) -> None:
        """Delete the files of the threads that a person spoke in."""
        await anyio.to_thread.run_sync(self._folders.delete, threads)

    async def _fetch(self, call: Call, attachment: Attachment) -> tuple[AttachedFile, Path | None]:
        """The saved file, and the path of what there is to show of it."""
        path = await self._download(call.place, attachment)
        where = f"{SHOWN_AT}/{path.relative_to(self._folders.of(call.place))}" if call.config.confined else ""
        file = AttachedFile(attachment.name, where, path.stat().st_size)
        if not is_pdf(path):
            return file, path
        try:
            if file.size > pdf.MAX_BYTES:
                raise ActionError(f"I take the text out of a PDF of up to {pdf.MAX_BYTES / 1e6:g} MB")
            text = await pdf.pdf_text(await anyio.Path(path).read_bytes(), call, self._workspace)
        except ActionError as error:
            return replace(file, problem=str(error)), None
        text_path = self._folders.create(call.place, f"{path.name}.txt")
        await anyio.Path(text_path).write_bytes(text)
        return replace(file, remark=f"Its text is in {SHOWN_AT}/{text_path.name}." if where else ""), text_path

    async def _download(self, place: Place, attachment: Attachment) -> Path:
        if attachment.size > MAX_FILE_BYTES:
            raise DoorError(f"it is over the limit of {MAX_FILE_BYTES / 1e9:g} GB")
        if not self._folders.make_room(place, attachment.size + self._arriving[place.channel], MAX_CHANNEL_BYTES):
            raise DoorError(f"this thread's files would be over the limit of {MAX_CHANNEL_BYTES / 1e9:g} GB")
        free, floor = room(str(self._settings.home.state))
        if free - self._arriving.total() - attachment.size < (floor if attachment.size > MEGABYTE else floor // 8):
            raise DoorError(
                "the disk is too full for it, and the rest is kept for the bot's records and other channels"
            )
        path = self._folders.create(place, self._store.redactor.redact(attachment.name))
        self._arriving[place.channel] += attachment.size
        try:
            with path.open("wb") as file:
                await self._outbox.save(attachment, file, MAX_FILE_BYTES)
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        finally:
            self._arriving[place.channel] -= attachment.size
        return path


def build(services: Services) -> Feature:
    attachments = Attachments(services)
    return Feature(
        attachment_keepers=[attachments.keep],
        erasers=[attachments.erase],
        job_filters=[attachments.mounted],
        chores=[Chore(3600, attachments.prune, per_door=False)],
    )
