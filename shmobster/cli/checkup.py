"""The checks behind `shmobster doctor`."""

import os
import shlex
import tempfile
from collections.abc import AsyncIterator
from contextlib import closing
from pathlib import Path

from shmobster.app import assemble_unconnected
from shmobster.errors import ShmobsterError
from shmobster.gate.commands import CommandGate
from shmobster.sandbox.process import cgroups
from shmobster.sandbox.process.disk import MEGABYTE, room
from shmobster.settings.home import shipped
from shmobster.settings.live import LiveSettings
from shmobster.store.database import Store, find_damage, made_marker
from shmobster.waterfall.probe import probe_all


async def checkup(settings: LiveSettings) -> AsyncIterator[tuple[str, list[str]]]:
    """Each subject, with its problems."""
    config = settings.config
    yield "File permissions", _permissions(settings)
    yield "Store", _store(settings)
    yield "Disk", _disk(settings)
    yield "Gate", _gate(settings)
    # A store of its own, so that the checks can run beside a bot that is at work.
    with tempfile.TemporaryDirectory() as scratch, closing(Store(Path(scratch, "store"), settings.redactor)) as store:
        async with assemble_unconnected(settings, store) as bot:
            workspace, features = bot.services.workspace, bot.services.features
            unusable = await workspace.probe(config)
            results = [(check.subject, await check.problems()) for check in features.checks]
            results.append(("Sandbox", [unusable] if unusable else []))
            results.append((f"Limits on commands: {cgroups.in_force(settings.home.state)}", []))
            for channel, policy in settings.policies.items():
                problems = [] if unusable else await workspace.check(config, policy)
                problems += features.unknown_options(config, policy)
                results.append((f"Channel {channel} ({settings.policy_file(channel)})", problems))
    for subject, found in results:
        if found is not None:
            yield subject, found
    doors = [("Slack", _slack)] if config.slack or not config.switch else []
    for door, look_at in [*doors, *([("Switch", _switch)] if config.switch else [])]:
        problems, notes = await look_at(settings)
        yield door, problems
        for note in notes:
            yield f"{door}: {note}", []
    if not config.waterfall:
        yield "Vendors", ["None. Put a key such as ANTHROPIC_API_KEY in config/keys.env, then run `shmobster init`."]
    names = [vendor.name for vendor in config.waterfall]
    for channel, policy in settings.policies.items():
        if unknown := [name for name in policy.vendors or () if name not in names]:
            fix = f"Its `vendors` may name: {', '.join(names)}."
            yield f"Vendors of channel {channel}", [f"The `waterfall` has no {', '.join(unknown)}. {fix}"]
    for name, problem in (await probe_all(config.waterfall, settings.redactor)).items():
        yield f"Vendor {name}", [problem] if problem else []


def _permissions(settings: LiveSettings) -> list[str]:
    home = settings.home
    deciding = [home.root, home.config_file.parent, home.config_file, home.channels, *home.policy_files()]
    private = [home.state, home.keys_file]
    private += [c.file for policy in settings.policies.values() for c in policy.credentials.values() if c.file]
    secrets = [*settings.config.secrets(), *(s for policy in settings.policies.values() for s in policy.secrets())]
    private += [path for path in deciding if path.is_file() and any(s.encode() in path.read_bytes() for s in secrets)]
    shut_in = not _mode(home.root) & 0o011
    exposed = [path for path in private if _mode(path) & 0o077 and not (shut_in and path.is_relative_to(home.root))]
    loose = [path for path in deciding if _mode(path) & 0o022 and not (shut_in and path != home.root)]
    return [
        *(f"Other accounts can read secrets in {path}. Run: chmod go= {shlex.quote(str(path))}" for path in exposed),
        *(
            f"Other accounts can change {path}, and so who is trusted. Run: chmod go-w {shlex.quote(str(path))}"
            for path in loose
        ),
    ]


def _mode(path: Path) -> int:
    return path.stat().st_mode if path.exists() else 0


def _store(settings: LiveSettings) -> list[str]:
    home = settings.home
    if not home.store_file.exists() and not made_marker(home.store_file).exists():
        writable = os.access(home.state if home.state.exists() else home.root, os.W_OK)
        return [] if writable else [f"{home.state} cannot be written. Make this account its owner."]
    if damage := find_damage(home.store_file):
        return [damage]
    try:
        with closing(Store(home.store_file, settings.redactor)) as store:
            store.require_current()
    except ShmobsterError as error:
        return [str(error)]
    return []


def _disk(settings: LiveSettings) -> list[str]:
    free, floor = room(str(settings.home.root))
    problem = (
        f"Only {free // MEGABYTE:,} MB is free, so commands can write little. Free more than {floor // MEGABYTE:,} MB."
    )
    return [problem] if free < floor else []


def _gate(settings: LiveSettings) -> list[str]:
    try:
        yolt = CommandGate(settings.config).yolt
    except ShmobsterError as error:
        return [str(error)]
    return [problem] if yolt and (problem := yolt.problem()) else []


async def _switch(settings: LiveSettings) -> tuple[list[str], list[str]]:
    from shmobster.doors.switch.checkup import check_switch

    return await check_switch(settings.config, settings.policies.values())


async def _slack(settings: LiveSettings) -> tuple[list[str], list[str]]:
    """Its problems, and what is merely worth knowing."""
    config = settings.config
    if config.slack is None:
        return ["It is not set up, so only `shmobster chat` works. `shmobster init` gives the steps."], []
    from shmobster.doors.slack.checkup import check_slack

    found = await check_slack(config, settings.policies.values(), shipped("config") / "slack-manifest.yaml")
    if not config.trusted_users:
        found.problems.append("`trusted_users` is empty, so nobody is trusted. Run: shmobster init --trust U012ABCDEF")
    return found.problems, found.notes
