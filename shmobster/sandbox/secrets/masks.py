"""Makes the stand-ins for secret files, in such a way that git tells the truth and commits none of them.

Git takes a file of the same size and time for unchanged, so a tracked file's stand-in has both. Where git reads the
content after all, a filter gives it the blob that it already has, or stops it from storing a mask.
"""

import contextlib
import hashlib
import os
import shlex
import stat
import tempfile
from collections import defaultdict, deque
from dataclasses import dataclass, field, replace
from pathlib import Path
from weakref import WeakKeyDictionary

import anyio.to_thread

from shmobster.errors import SandboxError
from shmobster.redaction import Redactor
from shmobster.redaction.secret_files import TEMPLATE_ENDINGS, Kind, is_for_tests
from shmobster.sandbox.files.paths import read_regular, repositories_above, within_any
from shmobster.sandbox.git.history import Ask, stamps
from shmobster.sandbox.secrets.files import SecretFile, SecretFiles
from shmobster.sandbox.secrets.named import Named, named_values, secrets_of_state
from shmobster.sandbox.secrets.values import find_secrets, masked, worth_learning

MOST_FILES = 1000
_MOST_OWN_TEXTS = 10_000
_LIST_TRACKED = """\
cd -- {folder} && git rev-parse --git-dir >/dev/null 2>&1 || exit 0
xargs -0 git --literal-pathspecs -c core.fsmonitor=false ls-files -sz --
"""


@dataclass(frozen=True)
class Masked:
    """A secret file, and what git knows of it."""

    path: str
    inode: tuple[int, int]
    kind: Kind
    is_tracked: bool = False
    blob: str = ""  # its id, if git's index has this very content
    stand_in: str = ""  # the file to show in its place; none if it is shown as it is
    values: tuple[Named, ...] = field(default=(), repr=False)  # those that the stand-in hides
    cut_masks: tuple[Named, ...] = ()  # in place of a tracked file's short values, and so not known by their form


class Masks:
    """Remembers each version of a file, so that a command pays only for what has changed."""

    def __init__(self, folder: Path, own_files: Path, redactor: Redactor) -> None:
        """`folder` gets the stand-ins, and `own_files` an empty file for each secret file that the model made."""
        self._folder, self._own_files, self._redactor = folder, own_files, redactor
        # The same after a restart, and in no file that a person wrote.
        self.mask = f"REDACTED_{hashlib.sha256(bytes(folder)).hexdigest()[:8]}".encode()
        self._own_texts: deque[str] = deque(maxlen=_MOST_OWN_TEXTS)
        self._known: WeakKeyDictionary[SecretFile, tuple[tuple[int, ...], Masked]] = WeakKeyDictionary()

    async def under(self, files: SecretFiles, hidden: set[str], ask: Ask | None) -> list[Masked]:
        """The files to mask. The redactor learns their values. `ask` runs git there, if it may have repositories."""
        if (found := files.if_unchanged()) is None:
            found = await anyio.to_thread.run_sync(files.find)
        top, found = files.root, [file for file in found if not within_any(file.path, hidden)]
        if len(found) > MOST_FILES:
            raise SandboxError(
                f"More than {MOST_FILES} secret files here need masking. Name their folder in `exclude` or `unmask`."
            )
        by_repository: defaultdict[str, list[SecretFile]] = defaultdict(list)
        for file in found:
            by_repository[next(repositories_above(file.path, top), top)].append(file)
        answers = []
        for repository, own in by_repository.items():
            stamp = tuple(stamps(repository)) if ask else None
            if stale := [file for file in own if not self._holds(file, stamp)]:
                index = await _index(repository, top, stale, ask) if ask and stamp else {}
                await anyio.to_thread.run_sync(self._judge, stale, index, top, stamp or ())
            answers += [self._known[file][1] for file in own]
        return [answer for answer in answers if answer.stand_in]

    def note_own_text(self, top: str, content: bytes) -> None:
        """The model writes this under `top`. If that turns out to be a secret file, it is exempt."""
        self._own_texts.append(_digest(top, content))

    def exempt(self, top: str, content: bytes) -> None:
        """Leave this content unmasked under `top`: the model made it, so it must be able to use and remove it."""
        with contextlib.suppress(OSError):  # on a full disk it stays masked
            self._own_files.mkdir(0o700, parents=True, exist_ok=True)
            (self._own_files / _digest(top, content)).touch()

    def hide(self, content: bytes) -> bytes:
        """A file of settings, with its secrets masked."""
        return masked(content, find_secrets(Kind.SETTINGS, content), self.mask)

    def _holds(self, file: SecretFile, stamp: tuple[int, ...] | None) -> bool:
        if file not in self._known:
            return False
        judged_at, answer = self._known[file]
        return stamp in (None, judged_at) and (not answer.stand_in or os.path.exists(answer.stand_in))

    def _judge(self, files: list[SecretFile], index: dict[str, str], top: str, stamp: tuple[int, ...]) -> None:
        own_texts = set(self._own_texts.copy())
        for file in files:
            blob = index.get(file.path, "")
            answer = Masked(
                file.path,
                (file.status.st_dev, file.status.st_ino),
                file.kind,
                file.path in index,
                blob if blob in file.blobs() else "",
            )
            is_fixture = answer.blob and is_for_tests(file.path.removeprefix(top))
            if file.content and _digest(top, file.content) in own_texts:
                self.exempt(top, file.content)
            is_own = file.content and (self._own_files / _digest(top, file.content)).exists()
            if not (is_fixture or is_own or _is_its_template(file)):
                self._redactor.learn(worth_learning(file.kind, file.content or b""))
                answer = self._with_stand_in(file, answer)
            self._known[file] = stamp, answer

    def _with_stand_in(self, file: SecretFile, known: Masked) -> Masked:
        if file.content is None:
            shown = self.mask + b"\n"
        else:  # a project's tests need the plain settings that it commits
            secrets = find_secrets(file.kind, file.content, only_certain=bool(known.blob))
            shown = masked(file.content, secrets, self.mask, same_size=known.is_tracked)
            cut = [one for one in secrets if known.is_tracked and 1 < one.end - one.start < len(self.mask)]
            is_state = ".tfstate" in os.path.basename(file.path)
            values = named_values(file.content, secrets_of_state(file.content, secrets) if is_state else secrets)
            # Unlike the password that it stands for, a cut mask may be part of a word.
            cut_masks = named_values(shown, (one._replace(is_certain=False) for one in cut))
            known = replace(known, values=values, cut_masks=cut_masks)
        if shown == file.content:
            return known
        mode, time = stat.S_IMODE(file.status.st_mode) & 0o777 | 0o400, file.status.st_mtime_ns
        path = self._folder / hashlib.sha256(b"%d %d %b" % (mode, time, shown)).hexdigest()[:32]
        if not path.exists():
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            descriptor, new = tempfile.mkstemp(dir=self._folder)
            with open(descriptor, "wb") as stand_in:
                stand_in.write(shown)
            os.truncate(new, file.status.st_size if known.is_tracked else len(shown))
            os.chmod(new, mode)
            os.utime(new, ns=(time, time))
            os.rename(new, path)
        return replace(known, stand_in=str(path))


def _digest(top: str, content: bytes) -> str:
    return hashlib.sha256(os.fsencode(top) + b"\0" + content).hexdigest()


def _is_its_template(file: SecretFile) -> bool:
    """As `cp .env.example .env` leaves it."""
    stems = {file.path, file.path.removesuffix(".local")}
    templates = (read_regular(stem + ending, file.status.st_size) for stem in stems for ending in TEMPLATE_ENDINGS)
    return file.content is not None and file.content in templates


async def _index(repository: str, top: str, files: list[SecretFile], ask: Ask) -> dict[str, str]:
    """The blob that git's index has for each of these files that it tracks."""
    names = [os.path.relpath(file.path, repository) for file in files]
    if not (names := [name for name in names if not name.startswith(".git/")]):
        return {}
    script = _LIST_TRACKED.format(folder=shlex.quote(os.path.relpath(repository, top)))
    listed = await ask(script, os.fsencode("\0".join(names)))
    entries = (entry.partition("\t") for entry in os.fsdecode(listed.stdout).split("\0") if entry)
    return {f"{repository}/{name}": facts.split()[1] for facts, _, name in entries}
