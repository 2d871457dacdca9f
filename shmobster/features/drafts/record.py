"""The bot's own record of a draft's files as they were, from which its changes are found.

The draft's `.git` is the model's, so it can hide no change. The record is a repository of the bot's own, whose index
lists the files byte for byte: no filter, hook or setting of the draft's has a say, and nested repositories are folders.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from shmobster.core.drafts import BORROWED, LIVE
from shmobster.features.drafts.site import OWN, Site, joined, split
from shmobster.sandbox.job import Mount

_NEVER_CHANGES = "__pycache__/ node_modules/ .venv/ /venv/ .pytest_cache/ .mypy_cache/ .ruff_cache/ .tox/ /.worktrees/"

# Defines `own`, which is git on the record, and `untracked`. That lists what the index in use lacks, and puts a
# made-up entry in the index for each nested repository, since only then does git look inside.
OWN_GIT = rf"""
own() {{
  GIT_CONFIG_GLOBAL=/dev/null git --git-dir="${{record:-{OWN}}}" --work-tree=/workspace \
    -c core.checkStat=default -c core.fileMode=true -c core.looseCompression=0 "$@"
}}
list=$(mktemp -d); trap 'rm -rf "$list"' EXIT
untracked() {{
  local empty; empty=$(own hash-object --stdin </dev/null)
  for _ in {{1..20}}; do
    own ls-files -zo --exclude-standard > "$list/new"
    grep -z '/$' "$list/new" > "$list/nested" || break
    sed -z "s|^|100644 $empty\t|; s|\$|.nested|" "$list/nested" | own update-index -z --index-info
  done
  grep -zv '/$' "$list/new" || true
}}
"""
CREATE = f"""
format=$(git rev-parse --show-object-format 2>/dev/null) || format=sha1
git init -q --bare --template= --object-format="$format" "$record"
mkdir "$record/info"
echo '* -text -filter -ident -working-tree-encoding' > "$record/info/attributes"
{{ printf '%s\\n' {_NEVER_CHANGES}; cat .git/info/exclude 2>/dev/null || true; echo; }} > "$record/info/exclude"
"""
# Only what the borrowed objects lack is stored, and no large file, whose old content no diff would show.
_START = rf"""
rm -f {OWN}/index.next*; export GIT_INDEX_FILE=$list/index
{{
  untracked
  while IFS= read -rd '' path; do [[ ! -f $path && ! -L $path ]] || printf '%s\0' "$path"; done
}} > "$list/all"
export GIT_INDEX_FILE={OWN}/index.next
own read-tree --empty
own update-index -z --add --info-only --stdin < "$list/all"
own ls-files -zs | sed -z '/\n/d; s/^[0-7]* //; s/ 0\t/ /' | tr '\0' '\n' > "$list/ids"
cut -d' ' -f1 "$list/ids" | own cat-file --batch-check='%(objecttype)' | paste -d' ' - "$list/ids" |
  sed -n 's|^[0-9a-f]* missing [0-9a-f]* |./|p' | tr '\n' '\0' |
  xargs -0r sh -c 'find "$@" -maxdepth 0 -size -2049k -print0' - > "$list/missing"
own update-index -z --force-remove --stdin < <(sed -z 's|^\./||' "$list/missing")
own update-index -z --add --stdin < <(sed -z 's|^\./||' "$list/missing")
mv {OWN}/index.next {OWN}/index
"""
_TRACKED_BUT_IGNORED = f"""
git -c core.fsmonitor=false ls-files -zci --exclude-standard $(printf -- '-x %s ' {_NEVER_CHANGES}) 2>/dev/null || true
"""
_ADDED_BY_FORCE = "git -c core.fsmonitor=false ls-files -zci --exclude-standard 2>/dev/null || true"
_CHANGED = rf"""
cp -p {OWN}/index "$list/index"; export GIT_INDEX_FILE=$list/index
own update-index -q --refresh >/dev/null || true
own diff-files -z --raw --no-renames; printf '\0'
untracked
LC_ALL=C comm -z -23 <(LC_ALL=C sort -zu) <(own ls-files -z | LC_ALL=C sort -z)
"""
_CONTENTS = "own cat-file --batch"
_SETTLE = rf"""
rm -f {OWN}/index.lock
find "$1" -type f -name '*.blob' | own hash-object -w --no-filters --stdin-paths >/dev/null
own update-index -z --index-info
"""


@dataclass(frozen=True)
class Recorded:
    """How the record has one path."""

    mode: str
    blob: str


def alternates(site: Site) -> str:
    """The text of the file by which a repository borrows the draft's objects."""
    return "".join(f"{place}/objects\n" for place in (BORROWED, *([LIVE] if site.draft.borrows_live else [])))


def ignore(site: Site, paths: Iterable[str]) -> None:
    """Never count these paths as changes."""
    with (site.folder / "record/info/exclude").open("ab") as file:
        file.write(ignore_lines(paths))


def ignore_lines(paths: Iterable[str]) -> bytes:
    """Lines of a gitignore file that match just these paths."""
    return joined(re.sub(r"[\\*?\[ ]", r"\\\g<0>", f"/{path}") for path in paths).replace(b"\0", b"\n")


async def start_record(site: Site) -> None:
    """Take a new draft's files for unchanged. No command has run in it yet, so its git can be trusted."""
    script = f"exec < <({_TRACKED_BUT_IGNORED}){OWN_GIT}{_START}"
    await site.trusted(site.in_draft(script), writes="record")


async def restart_record(site: Site) -> None:
    """Take the files of a draft that is in use for unchanged, as they are now."""
    tracked = await site.workspace.script(site.in_draft(_TRACKED_BUT_IGNORED))
    await site.trusted(site.in_draft(OWN_GIT + _START), writes="record", stdin=tracked)


async def changed_paths(site: Site) -> dict[str, Recorded | None]:
    """Each path that may differ from the record, with how the record has it.

    An ignored file counts once `git add -f` has put it in the draft's index. A cache that `git add -A` swept
    in, because the project does not ignore it, does not.
    """
    listed = split(await site.workspace.script(site.in_draft(_ADDED_BY_FORCE)))
    forced = joined(path for path in listed if {"", ".", ".."}.isdisjoint(path.split("/")))
    fields = split(await site.trusted(site.in_draft(OWN_GIT + _CHANGED), writes="record", stdin=forced))
    end = fields.index("")
    pairs = zip(fields[:end:2], fields[1:end:2], strict=True)
    known = {path: Recorded(facts[1:7], facts.split()[2]) for facts, path in pairs}
    return dict(sorted((dict.fromkeys(fields[end + 1 :]) | known).items()))


async def recorded_contents(site: Site, blobs: Iterable[str]) -> dict[str, bytes]:
    """The contents that the record has of these."""
    asked = "".join(f"{blob}\n" for blob in set(blobs)).encode()
    printed = await site.trusted(site.in_draft(OWN_GIT + _CONTENTS), writes="record", stdin=asked) if asked else b""
    contents, at = {}, 0
    while at < len(printed):
        start = printed.index(b"\n", at) + 1
        blob, *facts = printed[at:start].decode().split()
        at = start
        if facts != ["missing"]:
            contents[blob], at = printed[start : start + int(facts[1])], start + int(facts[1]) + 1
    return contents


async def settle(site: Site, entries: Mapping[str, Recorded | None], blobs: Mount) -> None:
    """Have the record hold these paths so. Their contents are the `.blob` files of a mounted folder."""
    none = Recorded("0", "0" * len(blob_id(site.draft.hash_name, b"")))
    lines = (f"{(one or none).mode} {(one or none).blob}\t{path}" for path, one in entries.items())
    job = site.in_draft(OWN_GIT + _SETTLE)
    await site.trusted(replace(job, mounts=(*job.mounts, blobs)), blobs.target, writes="record", stdin=joined(lines))


def blob_id(hash_name: str, content: bytes) -> str:
    """The id that the record gives this content."""
    return hashlib.new(hash_name, b"blob %d\0%b" % (len(content), content)).hexdigest()
