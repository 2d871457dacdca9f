"""Vetting with no channel: the files are the caller's own, and only the configured registries are in scope."""

import json
import time

import yaml

from shmobster.errors import SettingsError
from shmobster.features.vetting.cache import Cache
from shmobster.features.vetting.checks import Checks, open_client
from shmobster.features.vetting.guarddog import Guarddog
from shmobster.features.vetting.intake import Intake
from shmobster.features.vetting.report import Report
from shmobster.redaction import Redactor
from shmobster.sandbox.sandbox import Sandbox
from shmobster.sandbox.workspace import Workspace
from shmobster.settings.config import Config
from shmobster.settings.home import Home
from shmobster.settings.hosts import Hosts
from shmobster.settings.reading import parse_model


def registries_of(home: Home) -> Config:
    """The rest of a config names secrets, which a hook's environment need not hold."""
    try:
        settings = yaml.load(home.config_file.read_bytes(), yaml.CSafeLoader)
    except FileNotFoundError:
        return Config()
    except (OSError, yaml.YAMLError) as error:
        raise SettingsError(f"{home.config_file} cannot be read. `shmobster doctor` says why.") from error
    only = {"registries": settings.get("registries")} if isinstance(settings, dict) else {}
    return parse_model(Config, json.dumps(only, default=str).encode(), home.config_file, home.root)


async def vet_online(intake: Intake, config: Config, cache: Cache) -> Report:
    async with Sandbox(None, Redactor()).open() as sandbox, open_client(config, Hosts(), cache) as client:
        packages, general = await Checks(client, Guarddog(Workspace(sandbox), config), time.time()).vet(intake.packages)
    return Report(packages, [*intake.all_findings, *general], intake.plans)
