"""A channel's files as the sandbox sees them: symlinks and excluded paths mean here what they mean to a command."""

import hashlib
import os
import posixpath
import re
from dataclasses import dataclass

from shmobster.actions.patterns import matcher
from shmobster.actions.scripts import run_script
from shmobster.actions.workplace import own_folder
from shmobster.errors import ActionError
from shmobster.grant import Grant
from shmobster.requests.context import Context
from shmobster.sandbox.job import WORKSPACE, Job

MEGABYTE = 1_000_000
ABSENT = "absent"

_LOAD = r"""
path=$1 limit=$2
real=$(realpath -m --relative-base=. -- "$path"; echo .); real=${real%?.}
printf '%s\0' "$real"
[[ -e $real ]] || exit 0
[[ ! -d $real ]] || fail "$path is a directory"
[[ -f $real && -r $real ]] || fail "$path is not a readable file"
printf +; head -c "$((limit + 1))" < "$real"
"""
_SAVE = r"""
path=$1 expected=$2 folder=$(dirname -- "$1")
[[ $(realpath -m --relative-base=. -- "$path") == "$path" ]] || fail "Nothing was written: $path is now a link."
mkdir -p -- "$folder"
exec 9< "$folder"; flock 9
found=absent; [[ ! -e $path ]] || found=$(sha256sum < "$path")
[[ ${found%% *} == "$expected" ]] || fail "Nothing was written: $path has changed since it was read."
new=$(mktemp -p "$folder" .edit.XXXXXX); trap 'rm -f -- "$new"' EXIT
cat > "$new"
if [[ -e $path ]]; then chmod --reference="$path" -- "$new"; else chmod -- =rw "$new"; fi
sync -- "$new"; mv -fT -- "$new" "$path"
"""
_DIFF = r"""
old=$(mktemp); trap 'rm -f "$old"' EXIT
dd of="$old" bs=64K count="$1" iflag=count_bytes,fullblock status=none
diff -au --label "$2" --label "$3" "$old" - || [[ $? == 1 ]]
"""


@dataclass(frozen=True)
class File:
    path: str  # with every link resolved: relative to the channel's directory, or absolute if outside it
    content: bytes | None  # None: there is no such file

    @property
    def inside(self) -> bool:
        return not posixpath.isabs(self.path)

    @property
    def digest(self) -> str:
        return ABSENT if self.content is None else hashlib.sha256(self.content).hexdigest()


def locate(path: str, context: Context) -> str:
    """A path as the thread gave it, from the top of the channel's directory."""
    if not path.strip() or len(path) > 1024 or not path.isprintable():
        raise ActionError("a path must be 1 to 1,024 visible characters")
    if path == WORKSPACE or path.startswith(WORKSPACE + "/"):
        return path.removeprefix(WORKSPACE).lstrip("/") or "."
    return posixpath.join(own_folder(context), path)


async def load(path: str, context: Context, limit: int) -> File:
    _check_not_excluded(posixpath.normpath(path), context)
    job = Job(_LOAD, context.config, context.policy)
    real, _, rest = (await run_script(context.services.sandbox, job, path, str(limit))).partition(b"\0")
    file = File(os.fsdecode(real), rest[1:] if rest else None)
    if not file.path.isprintable():
        raise ActionError(f"{path} leads to a name with hidden characters")
    _check_not_excluded(file.path, context)
    if len(file.content or b"") > limit:
        raise ActionError(f"{path} is larger than {limit // MEGABYTE} MB, the limit of this tool")
    return file


async def save(file: File, replaces: str, context: Context, grant: Grant) -> None:
    """Write the file in one step, if what is there still has the digest `replaces`."""
    job = Job(_SAVE, context.config, context.policy, grant, stdin=file.content or b"")
    await run_script(context.services.sandbox, job, file.path, replaces)


async def unified_diff(old: str | None, new: str, name: str, context: Context) -> str:
    """By diff(1), whose time stays bounded on large and repetitive files."""
    before = (old or "").encode()
    job = Job(_DIFF, context.config, context.policy, stdin=before + new.encode())
    labels = ("/dev/null" if old is None else f"a/{name}", f"b/{name}")
    return (await run_script(context.services.sandbox, job, str(len(before)), *labels)).decode()


def _check_not_excluded(path: str, context: Context) -> None:
    """The sandbox hides these anyway. This says so, where it would show an empty file or folder."""
    patterns = [entry if set("*?[") & set(entry) else f"/{entry}" for entry in context.policy.exclude]
    if patterns and matcher(re.sub(r"^/?\./", "/", pattern) for pattern in patterns)(path):
        raise ActionError(f"{path} is excluded by this channel's policy")
