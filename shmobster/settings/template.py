"""Makes a home from the shipped templates. It fills in only what is still blank, so it is safe to run again."""

import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from shmobster.errors import SettingsError
from shmobster.settings.home import Home, shipped

USUAL_VENDORS = {
    "ANTHROPIC_API_KEY": ("anthropic", "anthropic/claude-sonnet-5"),
    "OPENAI_API_KEY": ("openai", "openai/gpt-5.4"),
    "GEMINI_API_KEY": ("gemini", "gemini/gemini-flash-latest"),
    "OPENROUTER_API_KEY": ("openrouter", "openrouter/openrouter/auto"),
    "MISTRAL_API_KEY": ("mistral", "mistral/mistral-large-latest"),
    "DEEPSEEK_API_KEY": ("deepseek", "deepseek/deepseek-pro-latest"),
    "GROQ_API_KEY": ("groq", "groq/openai/gpt-oss-120b"),
}
SLACK_VARIABLES = ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN")
_SAMPLE = {
    "README.md": "# Sample workspace\n\nTry `$ cat orders.csv`, which runs at once, then `$ touch x`, which waits.\n",
    "orders.csv": "id,item,total\n1,tea,4.50\n2,scones,7.25\n3,jam,3.10\n",
}


def write_templates(home: Home) -> bool:
    """False if there is a home already. Then nothing is written, so a file that was deleted stays deleted."""
    if home.config_file.exists():
        return False
    home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, text in _SAMPLE.items():
        _create(home.root / "workspace" / name, text)
    for folder in ("spine", "channels", "config"):
        for source in sorted(path for path in shipped(folder).rglob("*") if path.is_file()):
            text = source.read_text("utf-8")
            if source.suffix == ".service":
                for name, value in {"PYTHON": sys.executable, "HOME": home.root, "PATH": os.environ["PATH"]}.items():
                    text = text.replace(f"@{name}@", str(value).replace("%", "%%"))
            _create(home.root / folder / source.relative_to(shipped(folder)), text)
    return True


def fill_config(home: Home, environment: Mapping[str, str], trusted: Sequence[str]) -> list[str]:
    """Returns a line for each thing that it added."""
    original = text = home.config_file.read_bytes().decode(errors="surrogateescape")
    newline = "\r\n" if "\r\n" in text else "\n"
    added = []

    def fill(blank: str, filled: str, news: str) -> bool:
        nonlocal text
        text, count = re.subn(rf"^{blank}(?=[ \t]*\r?$)", lambda _: filled.replace("\n", newline), text, flags=re.M)
        added.extend([news] * count)
        return bool(count)

    if found := {variable: vendor for variable, vendor in USUAL_VENDORS.items() if environment.get(variable)}:
        rungs = [f"\n  - name: {n}\n    model: {m}\n    api_key: ${{{key}}}" for key, (n, m) in found.items()]
        fill(r"waterfall: \[\]", "waterfall:" + "".join(rungs), f"Added vendors from {', '.join(found)}.")
    if all(map(environment.get, SLACK_VARIABLES)) and not re.search("^slack:", text, re.M):
        section = "slack:\n  bot_token: ${SLACK_BOT_TOKEN}\n  app_token: ${SLACK_APP_TOKEN}"
        fill(r"# `shmobster init` switches.*\n# slack:.*\n#.*\n#[^\r\n]*", section, "Switched Slack on.")
    users = ", ".join(trusted)
    if trusted and not fill(r"trusted_users: \[\]", f"trusted_users: [{users}]", f"Trusted {users}."):
        added.append(f"`trusted_users` is already set. To change it, edit {home.config_file}.")
    if text != original:
        home.config_file.write_bytes(text.encode(errors="surrogateescape"))
    return added


def add_channel(home: Home, channel: str, cwd: Path) -> Path:
    if not cwd.is_dir():
        raise SettingsError(f"{cwd} is not a directory.")
    path = home.channels / f"{channel.lower()}.yaml"
    mentions = re.compile(rf"""\bid["']?:\s*["']?{channel}\b""".encode())
    if holder := next((p for p in home.policy_files() if p == path or mentions.search(p.read_bytes())), None):
        raise SettingsError(f"Channel {channel} already has a policy. Edit {holder}.")
    schema = "# yaml-language-server: $schema=../config/channel.schema.json"
    _create(path, f"{schema}\nid: {channel}\ncwd: {json.dumps(str(cwd), ensure_ascii=False)}\n")
    return path


def _create(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)
        path.write_text(text, "utf-8")
