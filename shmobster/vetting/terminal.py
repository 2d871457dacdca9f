"""Vetting with no channel: the files are the caller's own, and only the configured registries are in scope."""

import json
import time

import yaml

from shmobster.errors import SettingsError
from shmobster.redactor import Redactor
from shmobster.sandbox.sandbox import Sandbox
from shmobster.settings.config import Config
from shmobster.settings.home import Home
from shmobster.settings.hosts import Hosts
from shmobster.settings.reading import parse_model
from shmobster.vetting.cache import Cache
from shmobster.vetting.checks import Checks, open_client
from shmobster.vetting.guarddog import Guarddog
from shmobster.vetting.intake import Intake
from shmobster.vetting.report import Report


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
        packages, general = await Checks(client, Guarddog(sandbox, config), time.time()).vet(intake.packages)
    return Report(packages, [*intake.all_findings, *general], intake.plans)
