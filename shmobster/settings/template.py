"""Fills in what is still blank in a home's config, and adds a channel. Every other byte stays as it was saved."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import yaml

from shmobster.errors import SettingsError
from shmobster.settings.generated import create
from shmobster.settings.home import Home, file_name, replace_file
from shmobster.settings.projects import policy_lines, recognise
from shmobster.settings.usual_vendors import found_vendors

SLACK_VARIABLES = ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN")
SWITCH_VARIABLES = ("SWITCH_URL", "SWITCH_KEY")


class ConfigText:
    """The config as it was saved, so that filling in a key leaves every other byte alone."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._text, self._encoding = _as_saved(path)
            root = yaml.compose(self._text, yaml.SafeLoader)
        except yaml.YAMLError:
            raise _not_yaml(path) from None
        self._takes_lines = root is None or (isinstance(root, yaml.MappingNode) and not root.flow_style)
        pairs = root.value if isinstance(root, yaml.MappingNode) else ()
        self._keys = {key.value: (key, value) for key, value in pairs if isinstance(key, yaml.ScalarNode)}

    def is_blank(self, key: str) -> bool:
        return key not in self._keys or not self._keys[key][1].value or self._keys[key][1].tag.endswith(":null")

    def fill(self, key: str, value: str) -> None:
        text, lines = self._text, f"{key}:{value}"
        if not self._takes_lines:
            raise SettingsError(f"{self._path} is not laid out as `key: value` lines, so set `{key}` there yourself.")
        if key in self._keys:
            start, end = self._keys[key][0].start_mark.index, self._keys[key][1].end_mark.index
        elif example := re.search(rf"^# `shmobster init` .*\n# {key}:.*\n#.*\n#[^\r\n]*", text, re.MULTILINE):
            start, end = example.span()
        else:
            start = end = len(text)
            lines = f"\n{lines}\n"
        lines = lines.replace("\n", "\r\n") if "\r\n" in text else lines
        replace_file(self._path, (text[:start] + lines + text[end:]).encode(self._encoding))


def fill_config(home: Home, environment: Mapping[str, str], trusted: Sequence[str]) -> Iterator[str]:
    """Yields a line for each thing that it adds."""

    def fill(key: str, value: str) -> bool:
        config = ConfigText(home.config_file)
        if blank := config.is_blank(key):
            config.fill(key, value)
        return blank

    found = found_vendors(environment) if ConfigText(home.config_file).is_blank("waterfall") else {}
    if found and fill("waterfall", "".join(found.values())):
        yield f"Added vendors from {', '.join(found)}."
    tokens = "\n  bot_token: ${SLACK_BOT_TOKEN}\n  app_token: ${SLACK_APP_TOKEN}"
    if all(map(environment.get, SLACK_VARIABLES)) and fill("slack", tokens):
        yield "Switched Slack on."
    login = "\n  url: ${SWITCH_URL}\n  api_key: ${SWITCH_KEY}"
    if all(map(environment.get, SWITCH_VARIABLES)) and fill("switch", login):
        yield "Added the door to Switch."
    if users := ", ".join(trusted):
        kept = f"`trusted_users` is already set. To change it, edit {home.config_file}."
        yield f"Trusted {users}." if fill("trusted_users", f" [{users}]") else kept


def add_channel(home: Home, channel: str, cwd: Path) -> Path:
    path = home.channels / f"{file_name(channel).lower()}.yaml"
    mentions = re.compile(rf"""\bid["']?:\s*["']?{channel}\b""")
    if holder := next((p for p in home.policy_files() if p == path or mentions.search(_as_saved(p)[0])), None):
        raise SettingsError(f"Channel {channel} already has a policy. Edit {holder}.")
    schema = "# yaml-language-server: $schema=../config/channel.schema.json"
    proposed = f"\n{policy_lines(project, cwd)}" if (project := recognise(cwd)) else ""
    create(path, f"{schema}\nid: {channel}\ncwd: {json.dumps(str(cwd), ensure_ascii=False)}\n{proposed}")
    return path


def _as_saved(path: Path) -> tuple[str, str]:
    """The text, with any byte-order mark still in it, and the encoding that the bot reads it in."""
    content = path.read_bytes()
    try:
        encoding = str(yaml.reader.Reader(content).encoding)
        return content.decode(encoding), encoding
    except (UnicodeError, yaml.YAMLError):
        raise _not_yaml(path) from None


def _not_yaml(path: Path) -> SettingsError:
    return SettingsError(f"{path} cannot be read as YAML. `shmobster doctor` says what to correct.")
