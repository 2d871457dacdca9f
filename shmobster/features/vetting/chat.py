"""Vetting in a conversation: on request, by watching, and when an invented name turns up in a registry."""

import contextlib
import hashlib
import posixpath
import re
from collections.abc import Iterable

import anyio.to_thread

from shmobster.call import Call
from shmobster.conversation.incoming import Attachment, Place
from shmobster.conversation.message import Heading, Part, People, Text
from shmobster.core.outbox import Outbox
from shmobster.errors import DoorError, ShmobsterError
from shmobster.features.vetting.cache import Cache
from shmobster.features.vetting.channel import Channel
from shmobster.features.vetting.checks import open_client
from shmobster.features.vetting.commands.destructive import destructive_commands
from shmobster.features.vetting.files.rules import cleaned
from shmobster.features.vetting.findings import Check, CheckError, Level, unchecked, worst
from shmobster.features.vetting.gather import each
from shmobster.features.vetting.intake import Intake, as_text, size_limit
from shmobster.features.vetting.memory import Watched, day, mark_registered
from shmobster.features.vetting.project import Project
from shmobster.features.vetting.registry.release import Release
from shmobster.features.vetting.report import MAX_PACKAGES, Report
from shmobster.features.vetting.services import VettingServices
from shmobster.settings.hosts import Hosts
from shmobster.store.ledger import LedgerEvent
from shmobster.text import counted

_MAX_ATTACHMENTS = 10
_TITLES = {Level.OK: "Vetted: ok", Level.ASK: "Vetted: ask first", Level.STOP: "Vetted: stop"}
_WORTH_OPENING = re.compile(r".*(?:\.(?:mdc?|txt|jsonc?|toml|ya?ml|lock|sh|in)|rules)", re.IGNORECASE)
_NOTHING = "I found no install command, MCP server, hidden text or hostile instruction."
_NOT_VETTED = "Nothing was vetted: there is no such file here. To name a package, write npm:NAME or pypi:NAME."


async def answer(text: str, attachments: Iterable[Attachment], channel: Channel) -> None:
    """Vet the text, the file of the channel's that it names, and the attached files."""
    call, services, intake = channel.call, channel.services, Intake()
    files = await _download(attachments, intake, services.outbox)
    path = text.strip("`")
    if re.fullmatch(r"[^\s:]{1,500}", path) and (content := await channel.read_file(path)) is not None:
        files[path] = as_text(content)
    elif re.fullmatch(r"[\w@./=~-]+", path, re.ASCII) and not files and not intake.findings:
        await services.outbox.say(call, [*_addressee(call), Text(_NOT_VETTED)])
        return
    else:
        await anyio.to_thread.run_sync(intake.add_text, text)
        intake.findings += destructive_commands(text)
        await Project(channel.read_file).extend(intake)
    for name, body in files.items():
        await anyio.to_thread.run_sync(intake.add_text, body, name)
    report = await channel.vet(intake)
    report.others += (await channel.read_scripts(intake.downloads))[1]
    services.ledger.record(call, LedgerEvent.VETTED, "vet", " ".join([text[:200], *files]).strip(), report.level.word)
    parts = list(report.parts()) or [
        Text(f"{counted(len(report.packages), 'package')}." if report.packages else _NOTHING)
    ]
    channel.memory.note(report.packages)
    doubted = [one.exact for one in report.packages if one.version and worst(one.findings)]
    if report.level is Level.ASK and 0 < len(doubted) <= MAX_PACKAGES:
        parts.append(Text(f"An approver can clear this here with: approve {' '.join(doubted)}"))
    await services.outbox.say(call, [*_addressee(call), Heading(_TITLES[report.level]), *parts])
    await _offer_cleaned(files, report, call, services)


async def overhear(text: str, attachments: Iterable[Attachment], channel: Channel) -> None:
    """Speak only of what was found, and once in a thread. No address that a passer-by posts is fetched."""
    call, services, intake = channel.call, channel.services, Intake()
    wanted = (one for one in attachments if _WORTH_OPENING.fullmatch(one.name))
    files = await _download(wanted, intake, services.outbox)
    await anyio.to_thread.run_sync(lambda: intake.add_text(text, overheard=True))
    for name, body in files.items():
        await anyio.to_thread.run_sync(intake.add_text, body, name)
    intake.findings = [*intake.all_findings, *destructive_commands(text)]
    report = await channel.vet(intake)
    if serious := [finding for finding in report.findings if finding.level and finding.check is not Check.UNCHECKED]:
        gist = sorted(
            {(finding.check, finding.subject, "" if finding.subject else finding.message) for finding in serious}
        )
        place = call.place
        key = f"watch:{place.channel}:{place.thread}:{hashlib.sha256(repr(gist).encode()).hexdigest()[:16]}"
        services.ledger.record(call, LedgerEvent.VETTED, "watch", report.headline, report.level.word)
        await services.outbox.send(place, [Heading(_TITLES[report.level]), *report.parts()], key)


async def announce_registered(watched: list[Watched], services: VettingServices) -> None:
    store, outbox = services.store, services.outbox
    async with open_client(services.settings.config, Hosts(), Cache()) as client:
        releases = await each(lambda one: client.release(one.package), watched)
    for one, release in zip(watched, releases, strict=True):
        if isinstance(release, Release):
            news = (
                f"The {one.package.ecosystem} package {one.package.name} now exists. It did not when it was asked for "
                f"here on {day(one.since)}. Attackers register the names that models invent, so do not trust it."
            )
            with contextlib.suppress(DoorError):
                await outbox.send(Place(one.channel), [Text(news)], f"registered:{one.channel}:{one.package}")
                mark_registered(store, one)


def _addressee(call: Call) -> list[Part]:
    """Another bot hears only the messages that mention it."""
    return [People("For", (call.asker.id,), ping=True)] if call.asker.is_bot else []


async def _download(attachments: Iterable[Attachment], intake: Intake, outbox: Outbox) -> dict[str, str]:
    files: dict[str, str] = {}
    for count, attachment in enumerate(attachments, 1):
        name = f"{count}/{attachment.name}" if attachment.name in files else attachment.name
        limit = size_limit(name)
        try:
            if count > _MAX_ATTACHMENTS or attachment.size > limit:
                raise CheckError(f"the limit is {_MAX_ATTACHMENTS} files, and {limit // 1_000_000} MB for this kind")
            files[name] = as_text(await outbox.download(attachment))
        except ShmobsterError as error:
            intake.findings.append(unchecked(name, f"was not read: {error}"))
    return files


async def _offer_cleaned(files: dict[str, str], report: Report, call: Call, services: VettingServices) -> None:
    hiding = {finding.subject for finding in report.findings if finding.check is Check.HIDDEN}
    for name in hiding & files.keys():
        if (clean := await anyio.to_thread.run_sync(cleaned, name, files[name])) != files[name]:
            await services.outbox.upload(call.place, f"cleaned-{posixpath.basename(name)}", clean.encode())
