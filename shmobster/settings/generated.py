"""Writes a home's files from the shipped templates, and keeps up to date those that nobody has edited."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from shmobster.errors import SettingsError
from shmobster.settings import sample
from shmobster.settings.home import Home, replace_file, shipped

_THE_OPERATORS = ("config/shmobster.yaml", "channels/terminal.yaml")  # written once, and theirs from then on
# The digests of the templates that a home with no record of its own was made from.
_FIRST_TEMPLATES = Path(__file__).with_name("first_templates.json")
_UNIT_VALUES = {
    "@PYTHON@": r'(?m)(?<=^ExecStart=")[^"]*',
    "@PATH@": r'(?m)(?<=^Environment="PATH=)[^"]*',
    "@HOME@": r'(?m)(?<=--home ")[^"]*|(?<=^EnvironmentFile=).*(?=/config/keys.env)',
}
_KEYS = """\
# Tokens and keys, as NAME=value. Every subcommand reads this file, and a variable in the environment wins over it.
# SLACK_BOT_TOKEN=
# SLACK_APP_TOKEN=
# ANTHROPIC_API_KEY=
"""


def write_templates(home: Home) -> Iterator[str]:
    """Make or refresh the home, and yield a line for each change. A file that was edited or deleted stays so."""
    is_new, record = not home.config_file.exists(), home.root / "config" / ".generated.json"
    try:
        known = {} if is_new else json.loads((record if record.exists() else _FIRST_TEMPLATES).read_bytes())
    except ValueError:
        raise SettingsError(f"{record} is damaged. Delete it, and run this again.") from None
    before = dict(known)
    home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    create(home.keys_file, _KEYS)
    for name, text in sample.FILES.items() if is_new else ():
        create(home.root / "workspace" / name, text)
    for name, template in _templates():
        path = home.root / name
        if name in _THE_OPERATORS:
            if is_new:
                create(path, template)
        elif not path.exists():
            if name not in known:
                create(path, _filled(template, home, ""))
                known[name] = _digest(template)
        elif _digest(_unfilled(saved := path.read_text("utf-8", errors="replace"))) == known.get(name):
            known[name] = _digest(template)
            if (text := _filled(template, home, saved)) != saved:
                replace_file(path, text.encode())
                yield f"Refreshed {name}."
    if known != before or not record.exists():
        replace_file(record, json.dumps(known, indent=2).encode())
    if is_new:
        yield f"Made a home in {home.root}."


def create(path: Path, text: str) -> None:
    """Write a file that only its owner may read, unless it is there."""
    if not path.exists():
        replace_file(path, text.encode())


def _templates() -> Iterator[tuple[str, str]]:
    for folder in ("spine", "channels", "config"):
        for source in sorted(path for path in shipped(folder).rglob("*") if path.is_file()):
            yield f"{folder}/{source.relative_to(shipped(folder))}", source.read_text("utf-8")


def _filled(template: str, home: Home, saved: str) -> str:
    """The template with this installation's paths. A saved unit keeps its PATH, which is the operator's choice."""
    values = {"@PYTHON@": sys.executable, "@HOME@": str(home.root), "@PATH@": os.pathsep.join(os.get_exec_path())}
    values = {mark: value.replace("%", "%%") for mark, value in values.items()}
    if path := re.search(_UNIT_VALUES["@PATH@"], saved):
        values["@PATH@"] = path[0]
    return re.sub("|".join(values), lambda mark: values[mark[0]], template)


def _unfilled(saved: str) -> str:
    for mark, place in _UNIT_VALUES.items():
        saved = re.sub(place, mark, saved)
    return saved


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
