"""Where things are in a home."""

import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent


def shipped(folder: str) -> Path:
    """`config`, `channels` or `spine` as shipped: inside a wheel, or beside the package in a checkout."""
    packaged = PACKAGE / "templates" / folder
    return packaged if packaged.is_dir() else PACKAGE.parent / folder


def file_name(channel: str) -> str:
    """A channel's id as the name of a file. It has no colon, at which a list of paths such as PATH would split."""
    return channel.replace(":", ".")


def channel_named(name: str) -> str:
    """The channel that `file_name` gave this name. No id has a dot of its own."""
    return name.replace(".", ":")


def replace_file(path: Path, content: bytes) -> None:
    """Write a file whole or not at all. A new one is its owner's alone, and an old one keeps its owner and mode."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        if path.exists():
            shutil.copymode(path, name)
            with suppress(PermissionError):
                os.chown(name, path.stat().st_uid, path.stat().st_gid)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def find(cls, given: Path | None = None) -> "Home":
        return cls(Path(given or os.environ.get("SHMOBSTER_HOME") or "~/.shmobster").expanduser().resolve())

    @property
    def config_file(self) -> Path:
        return self.root / "config" / "shmobster.yaml"

    @property
    def keys_file(self) -> Path:
        return self.root / "config" / "keys.env"

    @property
    def channels(self) -> Path:
        return self.root / "channels"

    @property
    def state(self) -> Path:
        return self.root / "state"

    @property
    def store_file(self) -> Path:
        return self.state / "shmobster.db"

    def channel_state(self, channel: str) -> Path:
        """Holds the channel's `home`, and its `workspace` if it has no policy file."""
        return self.state / "channels" / file_name(channel)

    def policy_files(self) -> list[Path]:
        found = self.channels.iterdir() if self.channels.is_dir() else ()
        return sorted(p for p in found if p.suffix.lower() in (".yaml", ".yml") and not p.name.startswith("."))

    def spine_files(self) -> list[Path]:
        return sorted((self.root / "spine").glob("*.md")) or sorted(shipped("spine").glob("*.md"))
