"""A package as someone asked for it, and how each ecosystem spells that."""

import re
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto


class Ecosystem(StrEnum):
    """A kind of registry."""

    PYPI = "pypi"
    NPM = "npm"
    CRATES = "crates"
    GO = "go"
    MAVEN = "maven"
    RUBYGEMS = "rubygems"

    @property
    def is_looked_up(self) -> bool:
        """Whether its registry is asked about a package. The others get only the advisory check."""
        return self in (Ecosystem.PYPI, Ecosystem.NPM)


class Elsewhere(Enum):
    """What a requirement is, when it is not a registry's package."""

    LOCAL = auto()
    REMOTE = auto()  # a URL or a git repository
    INVALID = auto()


@dataclass(frozen=True)
class Package:
    """A name in a registry, with the version that is wanted."""

    ecosystem: Ecosystem
    name: str  # normalised
    version: str = ""  # only an exact pin
    wanted: str = ""  # otherwise a range or a tag
    written: str = field(default="", compare=False)  # its name as it was typed, with any extras or alias
    indexes: tuple[str, ...] = ()  # named by the command or the file; "" stands for the usual ones
    locked: bool = False  # a lock file or an installer chose it, and nobody typed its name
    is_server: bool = False  # started as an MCP server

    def __str__(self) -> str:
        return f"{self.ecosystem}:{self.name}" + (f"@{self.version}" if self.version else "")


def from_exact(text: str) -> Package:
    """The package that prints as `ecosystem:name@version`."""
    ecosystem, _, rest = text.partition(":")
    name, _, version = rest.rpartition("@")
    return Package(Ecosystem(ecosystem), name, version)


_LOCAL = re.compile(r"[./~]|[A-Za-z]:[\\/]|(?:file|link|workspace|portal|catalog|patch):")
_ARCHIVE = re.compile(r".*\.(?:whl|zip|tgz|tar(?:\.\w+)?)(?:\[.*\])?", re.IGNORECASE)
_PYTHON = re.compile(
    r"(?P<name>[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?)\s*(?P<extras>\[[^\]]*\])?\s*"
    r"(?P<wanted>[@(<>=!~^][^;]*)?(?:;.*)?"
)
_NODE = re.compile(r"(?P<name>(?:@[\w.~-]+/[\w.~-]|[A-Za-z0-9])[\w.~-]*)(?:@(?P<wanted>.*))?", re.ASCII)
_SEMVER = re.compile(r"[=v]{0,2}(\d+\.\d+\.\d+(?:-[\w.-]+)?(?:\+[\w.-]+)?)")
MAX_SPEC = 1000


def canonical(name: str) -> str:
    """A Python package's name, as PEP 503 spells it."""
    return re.sub(r"[-_.]+", "-", name).lower()


def parse(ecosystem: Ecosystem, text: str) -> Package | Elsewhere:
    """Read one requirement, as that ecosystem's tools would."""
    text = text.strip()
    if len(text) > MAX_SPEC:
        return Elsewhere.INVALID
    if not ecosystem.is_looked_up:
        name, _, version = text.partition("@")
        return Package(ecosystem, name, version.removeprefix("v"))
    if _LOCAL.match(text) or re.search(r"@\s*(?:\.{0,2}/|(?:file|link|workspace|portal|catalog|patch):)", text):
        return Elsewhere.LOCAL
    if "://" in text or text.startswith("git@"):
        return Elsewhere.REMOTE
    if _ARCHIVE.fullmatch(text):
        return Elsewhere.LOCAL
    return _python(text) if ecosystem is Ecosystem.PYPI else _node(text)


def _python(text: str) -> Package | Elsewhere:
    found = _PYTHON.fullmatch(text)
    if not found:
        return Elsewhere.LOCAL if "/" in text else Elsewhere.INVALID
    wanted = re.sub(r"[\s()]", "", found["wanted"] or "")
    written = found["name"] + (found["extras"] or "")
    if pin := re.fullmatch(r"(?:@|@?===?)v?(\d[\w.!+-]*)", wanted):
        return Package(Ecosystem.PYPI, canonical(found["name"]), pin[1], written=written)
    return Package(Ecosystem.PYPI, canonical(found["name"]), wanted=_specifier(wanted), written=written)


def _specifier(wanted: str) -> str:
    """Poetry's and uv's short forms, as PEP 440 writes them."""
    wanted = wanted.removeprefix("@")
    if short := re.fullmatch(r"([\^~])(\d+(?:\.\d+)*)", wanted):
        parts = short[2].split(".")
        leading = next((at for at, part in enumerate(parts) if int(part)), len(parts) - 1)
        return f">={short[2]},=={'.'.join(parts[: leading + 1 if short[1] == '^' else 2])}.*"
    if wanted in ("latest", "*"):
        return ""
    return f"=={wanted}" if wanted[:1].isdigit() else wanted


def _node(text: str) -> Package | Elsewhere:
    alias, mark, real = text.rpartition("npm:")
    found = _NODE.fullmatch(real)
    if not found or re.search("[/:]", found["wanted"] or ""):
        return Elsewhere.REMOTE if re.search("[/:]", real) else Elsewhere.INVALID
    name, wanted = found["name"], (found["wanted"] or "").strip()
    written = f"{alias}{mark}{name}"
    if pin := _SEMVER.fullmatch(wanted):
        return Package(Ecosystem.NPM, name, pin[1], written=written)
    return Package(Ecosystem.NPM, name, wanted=wanted, written=written)
