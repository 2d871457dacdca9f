"""Copies the channel's directory into a new draft, from inside a sandbox, so that nothing excluded comes along."""

import asyncio
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

import anyio.to_thread

from shmobster.core.drafts import OBJECT_FOLDERS, Shared
from shmobster.core.setups import SMALL_BYTES, SMALL_FILES
from shmobster.features.drafts import record
from shmobster.features.drafts.site import OWN, Site, own_job, split
from shmobster.sandbox.files.paths import enclosing_repository, outermost, parents, read_regular, real, within
from shmobster.sandbox.git.history import stamps
from shmobster.sandbox.git.objects import keep_objects
from shmobster.sandbox.job import WORKSPACE

_MOST_SHARED = 64  # each is a mount in every command
_LARGE_FILE = 50_000_000
_LEFT_BEHIND = (".worktrees", ".git/objects", ".git/lfs", ".git/worktrees", ".git/*.lock", ".git/*.pid")

# Reads more patterns to ignore. Prints the object format, then each ignored path with the number and the size of its
# first files.
_SURVEY = rf"""
record={OWN}/record
{record.CREATE}{record.OWN_GIT}
{{ cat; echo; }} >> "$record/info/exclude"
printf '%s\0' "$format"
git init -q --bare --template= --object-format="$format" {OWN}/borrowed
if [[ -d .git ]]; then
  git for-each-ref --format='%(objectname) %(refname)' refs/heads refs/remotes > {OWN}/borrowed/packed-refs || true
  [[ ! -f .git/shallow ]] || cp .git/shallow {OWN}/borrowed
fi 2>/dev/null
export GIT_INDEX_FILE=$list/index
{{ env -u GIT_INDEX_FILE git -c core.fsmonitor=false ls-files -zs 2>/dev/null | grep -zv ^160000 || true; }} |
  own update-index -z --index-info
untracked >/dev/null
own ls-files -zoi --exclude-standard --directory |
  {{ grep -zvE '(^|/)__pycache__/$|^\.worktrees/' || true; }} > "$list/ignored"
{{ grep -zv '/$' "$list/ignored" || true; }} | sed -z 's|^|./|' |
  xargs -0r sh -c 'find "$@" -maxdepth 0 -type f -size +{_LARGE_FILE}c -printf "%p\0001 %s\0"' -
{{ grep -z '/$' "$list/ignored" || true; }} | while IFS= read -rd '' path; do
  printf './%s\0' "$path"
  {{ find "./$path" -printf '%s\n' 2>/dev/null || true; }} | {{ n=0 size=0
    while ((n <= {SMALL_FILES})) && read -r one; do n=$((n + 1)) size=$((size + one)); done
    printf '%s\0' "$n $size"; }}
done
"""
# An excluded file is /dev/null here. Exit code 1 from tar means only that a file changed while it was read.
_COPY = rf"""
find . \( -name __pycache__ "$@" \) -prune -o \( -type l -o -readable \) ! -samefile /dev/null ! -type s -print0 |
  {{ tar -c --null --no-recursion --hard-dereference --ignore-failed-read -b 512 -T - || [[ $? == 1 ]]; }} |
  tar -xp --no-same-owner -b 512 -C {OWN}/work
chmod u+rwx {OWN}/work
printf %s "$ALTERNATES" > {OWN}/record/objects/info/alternates
if [[ -d .git/objects ]]; then
  copy={OWN}/work
  mkdir -p $copy/.git/objects/{{info,pack}} $copy/.git/info
  {{ printf %s "$ALTERNATES"; grep -s ^/ .git/objects/info/alternates || true; }} \
    > $copy/.git/objects/info/alternates
  git config -f $copy/.git/config core.trustctime false
  git config -f $copy/.git/config gc.auto 0
  {{ echo; cat; }} >> $copy/.git/info/exclude
fi
"""


async def copy_directory(site: Site) -> Site:
    """Fill the draft's folder. Large ignored folders, such as installed dependencies, are shared and not copied."""
    await anyio.to_thread.run_sync(_make_folders, site)
    directory = real(site.call.policy.cwd)
    before, inherited = tuple(stamps(directory)), b"\n".join(_inherited_ignores(directory))
    borrowing = asyncio.create_task(anyio.to_thread.run_sync(_borrow_objects, site))
    try:
        hash_name, *measured = split(await site.trusted(own_job(site.call, _SURVEY), writes=".", stdin=inherited))
    finally:
        with anyio.CancelScope(shield=True):  # its thread must be done before a failed draft's folder is removed
            linked = await borrowing
    shared = _large(dict(zip(measured[::2], measured[1::2], strict=True)))
    site = site.changed(shared=shared, borrows_live=not linked, hash_name=hash_name)
    skipped = [*_LEFT_BEHIND, *(re.sub(r"[\\*?\[]", r"\\\g<0>", one.path) for one in shared)]
    tests = [word for path in skipped for word in ("-o", "-path", f"./{path}")]
    job = replace(own_job(site.call, _COPY), env={"ALTERNATES": record.alternates(site)})
    await site.trusted(job, *tests, writes=".", stdin=record.ignore_lines(one.path for one in shared))
    if linked and tuple(stamps(directory)) != before:  # the copied refs may name commits that came meanwhile
        await anyio.to_thread.run_sync(_borrow_objects, site)
    for one in shared:
        place = site.folder.resolve() / "work" / one.path
        if real(place) == str(place) and place.parent.is_dir():
            place.mkdir(exist_ok=True) if one.is_folder else place.touch()
            one.changes(site.folder).mkdir(parents=True)
    record.ignore(site, (one.path for one in shared))
    return site


def _make_folders(site: Site) -> None:
    for name in ("work", "home", "tmp"):
        (site.folder / name).mkdir(0o700, parents=True)
    # A virtualenv names its files by their real path. The sandbox links that to /workspace, except in a /tmp of ours.
    directory = real(site.call.policy.cwd)
    if within(directory, "/tmp") and not any(within(real(path), directory) for path in site.call.policy.mounts):
        link = site.folder / directory.lstrip("/")
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(WORKSPACE)


def _large(measured: dict[str, str]) -> tuple[Shared, ...]:
    sizes = {os.path.normpath(path): tuple(map(int, facts.split())) for path, facts in measured.items()}
    folders = {os.path.normpath(path) for path in measured if path.endswith("/")}
    large = [path for path, (count, size) in sizes.items() if count > SMALL_FILES or size > SMALL_BYTES]
    # Git also lists a folder that holds nothing but ignored ones, and new files in that would be changes.
    inner = [path for path in large if path != "." and not any(other.startswith(f"{path}/") for other in sizes)]
    kept = sorted(outermost(inner), key=lambda path: path.count("/"))[:_MOST_SHARED]
    return tuple(Shared(path, is_folder=path in folders) for path in kept)


def _borrow_objects(site: Site) -> bool:
    git = site.call.policy.cwd.resolve() / ".git"
    borrowed = site.folder / "borrowed"
    earlier = [folder for folder in site.folder.parent.glob("*/borrowed") if folder != borrowed]
    return all(keep_objects(git / name, borrowed / name, [one / name for one in earlier]) for name in OBJECT_FOLDERS)


def _inherited_ignores(directory: str) -> Iterator[bytes]:
    """For one folder of a larger repository, the lines of the `.gitignore` files above it that bear on it."""
    top = enclosing_repository(directory)
    for folder in reversed([folder for folder in parents(directory) if top and within(folder, top)]):
        below = os.fsencode(os.path.relpath(directory, folder)).split(b"/")
        for line in (read_regular(f"{folder}/.gitignore", 1 << 20) or b"").splitlines():
            sign, pattern = (b"!", line[1:]) if line.startswith(b"!") else (b"", line)
            names = pattern.removeprefix(b"/").split(b"/")
            if b"/" not in pattern.rstrip(b"/") or names[0] == b"**":
                yield line
            elif any(names[len(below) :]) and all(map(fnmatchcase, below, names)):
                yield sign + b"/" + b"/".join(names[len(below) :])
