"""What a registry says of the version that an install would get."""

from dataclasses import dataclass
from datetime import UTC, datetime


@dataclass(frozen=True)
class Release:
    source: str  # the registry that said so
    version: str = ""  # empty: none is fit to install
    latest: str = ""
    removed: str = ""  # why the registry took the whole package down
    created: float | None = None  # the package's first release
    releases: int = 0  # how many versions it has
    has_repository: bool | None = None  # whether it names where its source is; None if the registry does not tell
    yanked: str = ""  # why; empty if it is not
    deprecated: str = ""
    install_scripts: tuple[str, ...] = ()
    archive: str = ""  # a URL
    digest: tuple[str, str] | None = None  # of the archive: the algorithm, and its value in hex
    advisories: tuple[tuple[str, str], ...] = ()  # id and summary


def timestamp(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
