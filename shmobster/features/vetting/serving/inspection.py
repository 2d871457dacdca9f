"""One job's requests to the registries: which pass, which are held for a person, and which are stopped."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import anyio

from shmobster.features.vetting.cache import HOUR, MINUTE
from shmobster.features.vetting.checks import Checks
from shmobster.features.vetting.findings import Check, CheckError, Level, worst
from shmobster.features.vetting.memory import Memory
from shmobster.features.vetting.package import Package
from shmobster.features.vetting.report import Report, Vetted
from shmobster.features.vetting.serving.addresses import identify, named_by
from shmobster.features.vetting.serving.stand_ins import is_listing, without_code, without_hashes
from shmobster.proxy.request import StandIn
from shmobster.sandbox.job import Doubted
from shmobster.settings.registries import address
from shmobster.text import counted, excerpt

_QUIET_SECONDS, _LONGEST_WAIT = 1.5, 30
_NAMES_SHOWN = 5
_REASONS_SHOWN = 4


@dataclass(frozen=True)
class _Passed:
    """A version that may be served, with what the result should still say of it."""

    source: str
    unchecked: tuple[str, ...] = ()
    has_advisories: bool = False


class Inspection:
    """Each version is judged once, however many files of it are asked for."""

    def __init__(self, checks: Checks, memory: Memory, own_registries: Sequence[str]) -> None:
        self._checks, self._memory, self._own = checks, memory, own_registries
        self._judging: defaultdict[Package, anyio.Lock] = defaultdict(lambda: anyio.Lock(fast_acquire=True))
        self._passed: dict[Package, _Passed] = {}
        self._refused: dict[Package, Vetted] = {}
        self._unknown: dict[str, Doubted] = {}  # archives that name no package
        self._under_way, self._last_heard = 0, 0.0
        self._archives: set[str] = set()  # the addresses that named a package
        self._recalls = len(memory.recalled())  # what passed before one of those is judged again
        self.was_asked = self.has_held_a_wheel = False

    async def inspect(self, url: str, leads_to: str) -> str | None:
        """The job's inspector: why a request is refused, or None."""
        self.was_asked = True
        if (refusal := await self._judge(url, leads_to)) is None:
            return None
        # An installer gives up at its first refusal. Until then, it may ask for other packages that belong on the card.
        with anyio.move_on_after(_LONGEST_WAIT):
            while self._under_way or time.monotonic() - self._last_heard < _QUIET_SECONDS:
                await anyio.sleep(0.1)
        return refusal

    async def rehearse(self, url: str, leads_to: str) -> str | StandIn | None:
        """The inspector of a run that is thrown away. Of a held wheel it gets the list of dependencies, and no code."""
        web, sources = self._checks.client.web, self._checks.client.sources
        others = {address(one.url) for one in sources.others} - set(map(address, (*sources.indexes, sources.npm)))
        if address(url) in others:
            return "A rehearsal reaches only the Python and npm registries."
        if not leads_to and is_listing(url, (*sources.indexes, *self._own)):
            return await without_hashes(url, web)
        if leads_to or not _is_wheel(url):
            return await self.inspect(url, leads_to)
        if (refusal := await self._judge(url, "")) is None or self.has_stopped:
            return refusal
        return await without_code(url, web) or refusal

    @property
    def has_stopped(self) -> bool:
        """Whether it asked for something that nobody can approve."""
        return any(worst(one.findings) is Level.STOP for one in self._refused.values())

    @property
    def held(self) -> tuple[Doubted, ...]:
        """What one approval would let it have."""
        return () if self.has_stopped else (*(one.doubted for one in self._refused.values()), *self._unknown.values())

    @property
    def served(self) -> tuple[str, ...]:
        """The versions that passed."""
        return tuple(map(str, self._passed))

    def notes(self) -> Iterator[str]:
        """What was refused, what has advisories, and which checks could not be made."""
        refused = Report(list(self._refused.values()))
        if refused.packages:
            yield "\n".join(["Vetting refused these at the registry:", *refused.lines(briefly=True)])
        if self.has_stopped:
            yield "No approval lifts a stop. Do not try to get that package another way."
        elif refused.packages:
            yield f"An approver can clear them with: approve {' '.join(one.exact for one in refused.packages)}"
        reasons: dict[str, list[Package]] = defaultdict(list)
        for package, passed in self._passed.items():
            for reason in passed.unchecked:
                reasons[reason].append(package)
        for reason, packages in sorted(reasons.items(), key=lambda item: -len(item[1]))[:_REASONS_SHOWN]:
            yield f"Served, but not fully vetted ({_some(packages)}): {reason}."
        if advised := [package for package, passed in self._passed.items() if passed.has_advisories]:
            yield f"Served with known advisories ({_some(advised)}). `vet` lists them."

    def record(self) -> None:
        """Keep what was served and what was refused, for `packages` and for later reports of malware."""
        self._memory.note(self._refused.values())
        self._memory.note_served((str(package), passed.source) for package, passed in self._passed.items())

    async def _judge(self, url: str, leads_to: str) -> str | None:
        self._under_way += 1
        try:
            if leads_to and url not in self._archives:  # an odd address may lead to a plain one
                package = named_by(leads_to, self._checks.client.sources)
            else:
                package = None if leads_to else await identify(url, self._checks.client, self._own)
            if package is None:
                return None
            self._archives.update([] if leads_to else [url])
            async with self._judging[package]:
                if package not in self._passed and package not in self._refused:
                    await self._vet(package)
        except CheckError as error:
            return self._judge_unknown(url, error)
        finally:
            self._under_way, self._last_heard = self._under_way - 1, time.monotonic()
        if not (vetted := self._refused.get(package)):
            return None
        self.has_held_a_wheel |= _is_wheel(url)
        return f"Vetting {'stopped' if worst(vetted.findings) is Level.STOP else 'held'} {vetted.label}."

    def _judge_unknown(self, url: str, error: CheckError) -> str | None:
        name, source = f"archive:{url.partition('?')[0]}", address(url)
        if self._memory.approval(name, source):
            return None
        finding = f"{excerpt(url.partition('?')[0])} could not be vetted: {error}"
        self._unknown[name] = Doubted(name, source, findings=(finding,))
        return f"Vetting held this archive. {finding}."

    async def _vet(self, package: Package) -> None:
        client = self._checks.client
        places = (*package.indexes, *client.usual(package), client.sources.osv)
        key = (
            f"served {self._memory.channel} {self._recalls} {package} {' '.join(address(url) for url in places if url)}"
        )
        if passed := client.cache.get(_Passed, key):
            self._passed[package] = passed
            return
        (vetted,), general = await self._checks.vet([package])
        if worst(vetted.findings):
            vetted.findings += [replace(finding, subject=vetted.label) for finding in general]
            self._refused[package] = vetted
            return
        unchecked = tuple(one.message for one in (*general, *vetted.findings) if one.check is Check.UNCHECKED)
        passed = self._passed[package] = _Passed(vetted.source, unchecked, bool(vetted.advisories))
        client.cache.put_all({key: passed}, 5 * MINUTE if general else HOUR)


def _is_wheel(url: str) -> bool:
    return url.partition("?")[0].endswith(".whl")


def _some(packages: Sequence[Package]) -> str:
    if len(packages) > _NAMES_SHOWN:
        return counted(len(packages), "package")
    return ", ".join(f"{package.name} {package.version}" for package in packages)
