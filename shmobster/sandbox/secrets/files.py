"""The secret files under one folder, as they are at this moment."""

import contextlib
import hashlib
import os
import stat
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from shmobster.redaction.secret_files import Kind, could_be_secret, kind_of
from shmobster.sandbox.files.paths import inode, read_regular, real, within
from shmobster.sandbox.files.tree import Listing, Tree
from shmobster.sandbox.job import EDIT_IN_PROGRESS
from shmobster.sandbox.secrets.values import find_secrets
from shmobster.settings.patterns import covers

LARGEST = 2 << 20  # bytes of a file whose names are kept; a larger one is masked whole
_MOST_KEPT = 64 << 20  # bytes of all such files, past which the rest are masked whole too
_FEW = 100  # files that the event loop may look at itself

Stamp = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class SecretFile:
    """One version of a file that has something to hide."""

    path: str  # with every link resolved
    kind: Kind
    content: bytes | None  # None if it is too large to search
    status: os.stat_result

    def blobs(self) -> set[str]:
        """The ids that git could have for this content."""
        versions = {self.content, self.content.replace(b"\r\n", b"\n")} if self.content else set()
        blobs = (b"blob %d\0%b" % (len(version), version) for version in versions)
        return {hashlib.new(name, blob).hexdigest() for blob in blobs for name in ("sha1", "sha256")}


class SecretFiles:
    """While nothing changes, asking again costs one look at each file with a telling name, and no walk."""

    def __init__(self, root: str, unmask: Sequence[str]) -> None:
        self.root, self._is_exempt = root, covers(unmask)
        self._tree = Tree(root, lambda name: could_be_secret(name) or name == EDIT_IN_PROGRESS)
        self._finding = threading.Lock()
        self._listings: Mapping[str, Listing] | None = None
        self._named: dict[str, Kind] = {}
        self._kinds: dict[
            tuple[tuple[int, int] | None, str], Kind
        ] = {}  # by inode and name, so that moving a folder uncovers nothing
        self._versions: dict[str, tuple[Stamp | None, SecretFile | None]] = {}
        self.unfinished_edits: list[str] = []

    def if_unchanged(self) -> list[SecretFile] | None:
        """The last answer of `find`, if it is known to hold still. It is quick enough for the event loop."""
        if len(self._named) > _FEW or not self._finding.acquire(blocking=False):
            return None
        try:
            if self._listings is None or self._tree.if_unchanged() is not self._listings:
                return None
            if any(_stamp(path) != stamp for path, (stamp, _) in self._versions.items()):
                return None
            return [file for _, file in self._versions.values() if file]
        finally:
            self._finding.release()

    def find(self) -> list[SecretFile]:
        """Every secret file. It reads the disk, so it belongs in a thread."""
        with self._finding:
            listings = self._tree.walk() if os.path.isdir(self.root) else self._only_the_root()
            if listings is not self._listings:
                self._name(listings)
            versions, room = {}, _MOST_KEPT
            for path, kind in self._named.items():
                stamp, last = _stamp(path), self._versions.get(path)
                if not last or last[0] != stamp:
                    last = stamp, self._read(path, kind, min(LARGEST, room))
                versions[path] = last
                room -= len(last[1].content or b"") if last[1] else 0
            self._versions, self._listings = versions, listings
            return [file for _, file in versions.values() if file]

    def folders(self) -> list[str]:
        """Every folder under the root. It reads the disk, so it belongs in a thread."""
        return list(self._tree.walk())

    def _only_the_root(self) -> Mapping[str, Listing]:
        folder, name = os.path.split(self.root)
        return {folder: Listing(matches=(name,))}

    def _name(self, listings: Mapping[str, Listing]) -> None:
        named, kinds, unfinished = {}, {}, []
        for folder, listing in listings.items():
            for name in listing.matches:
                path = f"{folder}/{name}"
                relative, identity = path[len(self.root) + 1 :] or name, (inode(path), name)
                kind = kind_of(relative)
                if kind := (None if kind and self._is_exempt(relative) else kind) or self._kinds.get(identity):
                    named[path] = kinds[identity] = kind
                elif name == EDIT_IN_PROGRESS:
                    unfinished.append(path)
        self._named, self._kinds, self.unfinished_edits = named, kinds, unfinished

    def _read(self, path: str, kind: Kind, most: int) -> SecretFile | None:
        # A link may lead anywhere on the machine, and only what is in this folder may be read on a command's behalf.
        if not within(path := real(path), self.root):
            return None
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            if not stat.S_ISREG(status.st_mode):
                return None
            may_be_slides = kind is Kind.KEY and status.st_size > LARGEST  # Keynote's files also end in `.key`
            if may_be_slides and not find_secrets(kind, read_regular(path, _MOST_KEPT) or b""):
                return None
            content = read_regular(path, most)
            if content is None or find_secrets(kind, content):
                return SecretFile(path, kind, content, status)
        return None


def _stamp(path: str) -> Stamp | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size
