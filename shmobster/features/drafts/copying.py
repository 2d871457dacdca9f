"""Copies the channel's directory into a new draft, from inside a sandbox, so that nothing excluded comes along."""

import os
import re
from dataclasses import replace

import anyio.to_thread

from shmobster.core.drafts import OBJECT_FOLDERS, Shared
from shmobster.core.setups import SMALL_BYTES, SMALL_FILES
from shmobster.features.drafts import record
from shmobster.features.drafts.site import OWN, Site, own_job, split
from shmobster.sandbox.files.paths import outermost, real, within
from shmobster.sandbox.git.objects import link_objects
from shmobster.sandbox.job import WORKSPACE

_MOST_SHARED = 64  # each is a mount in every command
_LARGE_FILE = 50_000_000
_LEFT_BEHIND = (".worktrees", ".git/objects", ".git/lfs", ".git/worktrees", ".git/*.lock", ".git/*.pid")

# Prints the object format, then each ignored path with the number and the size of its first files.
_SURVEY = rf"""
record={OWN}/record
{record.CREATE}{record.OWN_GIT}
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
  mkdir -p {OWN}/work/.git/objects/{{info,pack}} {OWN}/work/.git/info
  {{ printf %s "$ALTERNATES"; grep -s ^/ .git/objects/info/alternates || true; }} \
    > {OWN}/work/.git/objects/info/alternates
  git config -f {OWN}/work/.git/config core.trustctime false
  git config -f {OWN}/work/.git/config gc.auto 0
  {{ echo; cat; }} >> {OWN}/work/.git/info/exclude
fi
"""


async def copy_directory(site: Site) -> Site:
    """Fill the draft's folder. Large ignored folders, such as installed dependencies, are shared and not copied."""
    await anyio.to_thread.run_sync(_make_folders, site)
    hash_name, *measured = split(await site.trusted(own_job(site.call, _SURVEY), writes="."))
    shared = _large(dict(zip(measured[::2], measured[1::2], strict=True)))
    linked = await anyio.to_thread.run_sync(_borrow_objects, site)
    site = site.changed(shared=shared, borrows_live=not linked, hash_name=hash_name)
    skipped = [*_LEFT_BEHIND, *(re.sub(r"[\\*?\[]", r"\\\g<0>", one.path) for one in shared)]
    tests = [word for path in skipped for word in ("-o", "-path", f"./{path}")]
    job = replace(own_job(site.call, _COPY), env={"ALTERNATES": record.alternates(site)})
    await site.trusted(job, *tests, writes=".", stdin=record.ignore_lines(one.path for one in shared))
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
    return all(link_objects(git / name, site.folder / "borrowed" / name) for name in OBJECT_FOLDERS)
