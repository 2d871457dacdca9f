"""Reads files for a change, byte for byte, and merges two changes to one file."""

import io
import posixpath
import tarfile
from collections.abc import Collection
from dataclasses import replace

import anyio.to_thread

from shmobster.core.diff_card import EXECUTABLE, FILE, FOLDER, LINK, Version
from shmobster.errors import ActionError
from shmobster.features.drafts.site import joined
from shmobster.sandbox.files.paths import parents
from shmobster.sandbox.job import Job
from shmobster.sandbox.workspace import MEGABYTE, Workspace

MAX_BYTES = 50 * MEGABYTE

_READ = rf"""
list=$(mktemp); trap 'rm -f "$list"' EXIT
while IFS= read -rd '' path; do [[ ! -e $path && ! -L $path ]] || printf './%s\0' "$path"; done > "$list"
size=$(xargs -0r stat -c %s < "$list" | {{ sum=0; while read -r one; do sum=$((sum + one)); done; echo $sum; }})
((size <= {MAX_BYTES})) ||
  fail "The changed files hold over {MAX_BYTES // MEGABYTE} MB. Remove the large ones, or have git ignore them."
tar -c --null --no-recursion --hard-dereference -T "$list"
"""
_MERGE = """
cd "$(mktemp -d)"; trap 'rm -rf "$PWD"' EXIT
for name in ours base theirs; do dd of=$name bs=64K count="$1" iflag=count_bytes,fullblock status=none; shift; done
clean=+; git merge-file -L draft -L before -L channel ours base theirs || { (($? < 128)); clean=-; }
printf %s $clean; cat ours
"""


async def read_versions(workspace: Workspace, job: Job, paths: Collection[str]) -> dict[str, Version]:
    """What the job sees at these paths and the folders above them. A path behind a link counts as absent."""
    wanted = sorted({*paths, *(folder for path in paths for folder in parents(path))})
    packed = await workspace.script(replace(job, command=_READ, stdin=joined(wanted), unmasked=True))
    found = await anyio.to_thread.run_sync(_unpack, packed)
    folders = {path for path, version in found.items() if version.mode == FOLDER}
    return {path: version for path, version in found.items() if folders.issuperset(parents(path))}


async def merge(workspace: Workspace, job: Job, base: Version, ours: Version, theirs: Version) -> tuple[Version, bool]:
    """Both changes to a text file, and whether they fit together. If not, the result has conflict markers."""
    contents = [version.content for version in (ours, base, theirs)]
    job = replace(job, command=_MERGE, stdin=b"".join(contents))
    printed = await workspace.script(job, *(str(len(content)) for content in contents))
    if not printed:
        raise ActionError("git could not merge the changes")
    return Version(theirs.mode if ours.mode == base.mode else ours.mode, printed[1:]), printed[:1] == b"+"


def _unpack(packed: bytes) -> dict[str, Version]:
    found = {}
    with tarfile.open(fileobj=io.BytesIO(packed), mode="r:") as archive:
        for member in archive:
            path = posixpath.normpath(member.name)
            if member.issym():
                found[path] = Version(LINK, member.linkname.encode(errors="surrogateescape"))
            elif member.isdir():
                found[path] = Version(FOLDER)
            elif member.isfile() and (file := archive.extractfile(member)):
                found[path] = Version(EXECUTABLE if member.mode & 0o100 else FILE, file.read())
    return found
