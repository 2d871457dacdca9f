"""Keeps the exact bytes that a card showed, and writes them to the channel's directory, all or nothing."""

import hashlib
import json
import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import anyio

from shmobster.call import Call
from shmobster.core.diff_card import Version
from shmobster.core.setups import WRITES
from shmobster.errors import ActionError
from shmobster.features.drafts.changes import Change
from shmobster.features.drafts.record import Recorded
from shmobster.features.drafts.site import joined, own_job
from shmobster.sandbox.job import Mount
from shmobster.sandbox.workspace import Workspace

PARCEL = "/run/parcel"
# Each entry is a path, then its old and its new state. A state is "none", or a mode and the content's digest.
# `look` finds the states of many paths at once, since starting a program costs more than reading a file.
_STATE = rf"""
LC_ALL=C  # or `read` would take the NUL after a name that is not UTF-8 for part of it
mapfile -d '' entries; blobs={PARCEL}; paths=(); declare -A state=() permissions=()
for ((i = 0; i < ${{#entries[@]}}; i += 3)); do paths+=("./${{entries[i]}}"); done
is_behind_a_link() {{
  local above=$1
  while [[ $above == */* ]]; do above=${{above%/*}}; [[ ! -L $above ]] || return 0; done
  return 1
}}
look() {{
  local path files=() at fact mode
  for path; do
    permissions[$path]=
    if is_behind_a_link "$path"; then state[$path]=none
    elif [[ -L $path ]]; then fact=$(readlink -n -- "$path" | sha256sum); state[$path]="120000 ${{fact%% *}}"
    elif [[ -d $path || ! -e $path ]]; then state[$path]=none
    else state[$path]=other; [[ ! -f $path ]] || files+=("$path"); fi
  done
  for ((at = 0; at < ${{#files[@]}}; at += 100)); do
    while IFS= read -rd '' fact; do
      path=./${{fact#* ./}} fact=${{fact%% *}}
      if ((${{#fact}} != 64)); then permissions[$path]=$fact; continue; fi
      if [[ ${{permissions[$path]}} == ???[xs]* ]]; then mode=100755; else mode=100644; fi
      state[$path]="$mode $fact"
    done < <(stat --printf '%A %n\0' -- "${{files[@]:at:100}}" || true; exec sha256sum -z -- "${{files[@]:at:100}}")
  done
}}
is_in_state() {{ look "./${{entries[$1]}}"; [[ ${{state[./${{entries[$1]}}]}} == "$2" ]]; }}
"""
_CHECK = r"""
look "${paths[@]}"
for ((i = 0; i < ${#entries[@]}; i += 3)); do
  [[ ${state[./${entries[i]}]} == "${entries[i+1]}" ]] || printf '%s\0' "${entries[i]}"
done
"""
# Every new file is first written beside its place, so that a full disk or a read-only folder stops it before any
# change. What is left is renames, and if one of those fails, or its file was edited meanwhile, the others are reversed.
_WRITE = r"""
resumed=$1 tag=.shmobster-$2; todo=() made=() staged=()
exec 9< .; flock 9
stage() {
  local path=./${entries[$1]} mode=${2% *} blob=$blobs/${2#* }.blob folder target
  folder=${path%/*}
  while [[ ! -d $folder ]] || is_behind_a_link "$folder/"; do folder=${folder%/*}; done
  staged[$1]=$folder/$tag-$1; [[ ! -e ${staged[$1]} && ! -L ${staged[$1]} ]] || rm -f -- "${staged[$1]}"
  if [[ $mode == 120000 ]]; then target=$(cat "$blob"; echo .); ln -sT -- "${target%.}" "${staged[$1]}"; return; fi
  cat "$blob" > "${staged[$1]}" || return
  if [[ -f $path && ! -L $path ]]; then chmod --reference="$path" -- "${staged[$1]}"; fi
  if [[ $mode == 100644 ]]; then [[ ${permissions[$path]} != *[xst]* ]] || chmod a-x -- "${staged[$1]}"
  elif [[ ! -x ${staged[$1]} ]]; then chmod +x -- "${staged[$1]}"; fi
}
place() {
  local path=./${entries[$1]}
  if [[ $2 == none ]]; then
    rm -f -- "$path" || return
    rmdir -p -- "${path%/*}" 2>/dev/null || true
  else
    ! is_behind_a_link "$path" || return
    [[ -d ${path%/*} ]] || mkdir -p -- "${path%/*}" || return
    if [[ -d $path && ! -L $path ]]; then rmdir -- "$path" || return; fi
    mv -fT -- "${staged[$1]}" "$path"
  fi
}
reverse() {
  for ((n = ${#made[@]} - 1; n >= 0; n--)); do
    i=${made[n]}; is_in_state "$i" "${entries[i+2]}" || continue
    { [[ ${entries[i+1]} == none ]] || stage "$i" "${entries[i+1]}"; } && place "$i" "${entries[i+1]}" ||
      fail "$1 ${entries[i]} could not be put back either, so only part of the change is written."
  done
  fail "Nothing was written. $1"
}
trap 'rm -f -- "${staged[@]}"' EXIT
[[ ! $resumed ]] || for ((i = 0; i < ${#entries[@]}; i += 3)); do
  folder=./${entries[i]}
  while [[ $folder == */* ]]; do
    folder=${folder%/*}; [[ ! -e $folder/$tag-$i && ! -L $folder/$tag-$i ]] || rm -f -- "$folder/$tag-$i"
  done
done
edited=; look "${paths[@]}"
for ((i = 0; i < ${#entries[@]}; i += 3)); do
  found=${state[./${entries[i]}]}
  if [[ $found == "${entries[i+1]}" ]]; then todo+=("$i")
  elif [[ $found == "${entries[i+2]}" && $resumed ]]; then made+=("$i")
  else edited+=${edited:+, }${entries[i]}; fi
done
if [[ $edited && $resumed ]]; then
  reverse "A crash cut it short, and the rest is put back. $edited was edited since, and may still hold its part."
fi
[[ ! $edited ]] || reverse "$edited has changed since the card was shown."
for i in "${todo[@]}"; do
  [[ ${entries[i+2]} == none ]] || stage "$i" "${entries[i+2]}" || reverse "${entries[i]} cannot be written."
done
for file in "${staged[@]}"; do [[ -L $file ]] || printf '%s\0' "$file"; done | xargs -0r sync --
for i in "${todo[@]}"; do
  is_in_state "$i" "${entries[i+1]}" || reverse "${entries[i]} has changed since the card was shown."
  place "$i" "${entries[i+2]}" || reverse "${entries[i]} cannot be written."
  made+=("$i")
done
"""


@dataclass(frozen=True)
class Parcel:
    """A folder with the contents of some changes. Its name is their digest, so a card that names it is exact."""

    folder: Path

    @classmethod
    def pack(cls, shelf: Path, changes: Mapping[str, Change], drafted: Mapping[str, Change], draft: str) -> "Parcel":
        """Store `changes`, and the draft's own that they came from. It blocks."""
        blobs: dict[str, bytes] = {}

        def state(version: Version | None) -> str:
            if not version:
                return "none"
            blobs[digest := hashlib.sha256(version.content).hexdigest()] = version.content
            return f"{version.mode} {digest}"

        # Removals come first, since a folder may take a file's place, or a file a folder's.
        ordered = sorted(changes.items(), key=lambda item: item[1].new is not None)
        listing = {
            "changes": [[path, state(one.old), state(one.new)] for path, one in ordered],
            "drafted": [[path, one.recorded and vars(one.recorded), state(one.new)] for path, one in drafted.items()],
            "draft": draft,
        }
        text = json.dumps(listing).encode()
        parcel = cls(shelf / hashlib.sha256(text).hexdigest()[:20])
        shelf.mkdir(0o700, parents=True, exist_ok=True)
        if not parcel.folder.exists():
            new = Path(tempfile.mkdtemp(dir=shelf))
            for name, content in {
                "listing.json": text,
                **{f"{digest}.blob": blobs[digest] for digest in blobs},
            }.items():
                with (new / name).open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            new.rename(parcel.folder)
        os.utime(parcel.folder)
        return parcel

    @property
    def mount(self) -> Mount:
        """Shows it to a script."""
        return Mount(self.folder, PARCEL)

    @property
    def draft(self) -> str:
        """The id of the draft that it came from."""
        return str(self._listing()["draft"])

    def changes(self) -> dict[str, Change]:
        """What it writes."""
        return {path: Change(self._version(old), self._version(new)) for path, old, new in self._listing()["changes"]}

    def drafted(self) -> dict[str, Change]:
        """Each path that the draft had changed, with the draft's version and how its record had the path."""
        return {
            path: Change(None, self._version(new), recorded=known and Recorded(**known))
            for path, known, new in self._listing()["drafted"]
        }

    async def outdated(self, call: Call, workspace: Workspace) -> list[str]:
        """The paths that are no longer as it expects them."""
        job = replace(own_job(call, _STATE + _CHECK), stdin=self._entries(), unmasked=True)
        return os.fsdecode(await workspace.script(job)).split("\0")[:-1]

    async def write(self, call: Call, workspace: Workspace, *, resumed: bool) -> None:
        """Write it to the channel's directory. If `resumed`, some of it may be written already."""
        job = replace(own_job(call, _STATE + _WRITE), grant=WRITES, stdin=self._entries(), mounts=(self.mount,))
        with anyio.CancelScope(shield=True):  # `stop` must not leave half of it
            await workspace.script(replace(job, approved=True), "yes" if resumed else "", self.folder.name)

    def _entries(self) -> bytes:
        return joined(word for entry in self._listing()["changes"] for word in entry)

    def _listing(self) -> Any:
        try:
            return json.loads((self.folder / "listing.json").read_bytes())
        except FileNotFoundError:
            raise ActionError("the files of that change are no longer kept") from None

    def _version(self, state: str) -> Version | None:
        mode, _, digest = state.partition(" ")
        return Version(mode, (self.folder / f"{digest}.blob").read_bytes()) if digest else None
