"""Points Cargo and Maven at their configured mirrors, which no variable can do."""

import json
from xml.sax.saxutils import escape

from shmobster.settings.config import Registries
from shmobster.settings.registries import without_login

_MAVEN_SETTINGS = "/etc/maven/settings.xml"
_CARGO_CONFIG = "/.cargo/config.toml"  # Cargo reads one in each folder above the project, and the nearest wins


def mirror_settings(registries: Registries) -> tuple[dict[str, str], dict[str, bytes]]:
    """Variables and files. A build with no network needs them too, since a cache is kept under its source's name."""
    env, files = {}, {}
    if registries.maven:
        url = escape(without_login(registries.maven))
        mirror = f"<mirror><id>central</id><mirrorOf>central</mirrorOf><url>{url}</url></mirror>"
        files[_MAVEN_SETTINGS] = f"<settings><mirrors>{mirror}</mirrors></settings>\n"
        env["MAVEN_ARGS"] = f"-gs {_MAVEN_SETTINGS}"  # for a Maven that is not the distribution's
    if registries.crates:
        index = json.dumps(f"sparse+{without_login(registries.crates).rstrip('/')}/", ensure_ascii=False)
        files[_CARGO_CONFIG] = f'[source]\ncrates-io.replace-with = "configured"\nconfigured.registry = {index}\n'
    return env, {path: text.encode() for path, text in files.items()}
