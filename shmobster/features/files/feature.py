"""The file tools."""

from typing import Annotated

from pydantic import Field

from shmobster.call import Call
from shmobster.core.action import kinds
from shmobster.core.feature import Feature, Services
from shmobster.core.file_text import quoting
from shmobster.core.tool import Arguments, ChangeArguments, Tool
from shmobster.features.files.edits import EditFile, WriteFile
from shmobster.features.files.reads import FileServices, ReadFile, UploadFile
from shmobster.features.files.texts import Texts

FilePath = Annotated[str, Field(description="Relative to the directory that commands start in.")]


class ReadFileArguments(Arguments):
    """Read a text file, or some of its lines."""

    path: FilePath
    first_line: int = Field(default=1, ge=1)
    lines: int = Field(default=2000, ge=1)


class WriteFileArguments(ChangeArguments):
    """Create a text file, with its folders, or replace all of one. Its diff may wait for approval."""

    path: FilePath
    content: str


class EditFileArguments(ChangeArguments):
    """Replace exact text in a file. Its diff may wait for approval; the edits of one step share a card."""

    path: FilePath
    old_text: str = Field(description="Must occur once, unless replace_all. A redacted part can only stay or go.")
    new_text: str
    replace_all: bool = False


class UploadFileArguments(Arguments):
    """Post a file from the workspace in this thread."""

    path: FilePath


def _edit(given: EditFileArguments, _call: Call) -> EditFile:
    return EditFile(
        path=given.path, old=quoting(given.old_text), new=quoting(given.new_text), everywhere=given.replace_all
    )


def build(services: Services) -> Feature:
    return Feature(
        tools=[
            Tool.of(
                "read_file", ReadFileArguments, lambda given, _: ReadFile(given.path, given.first_line, given.lines)
            ),
            Tool.of(
                "write_file", WriteFileArguments, lambda given, _: WriteFile(path=given.path, content=given.content)
            ),
            Tool.of("edit_file", EditFileArguments, _edit),
            Tool.of("upload_file", UploadFileArguments, lambda given, _: UploadFile(given.path)),
        ],
        actions=kinds(
            FileServices(
                services.gate, services.workspace, Texts(services.store.redactor), services.outbox, services.drafts
            ),
            ReadFile,
            UploadFile,
            WriteFile,
            EditFile,
        ),
    )
