"""Git's settings for every command: those of the bot's account without which git would store or report other bytes."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from shmobster.redaction import Redactor
from shmobster.sandbox.git.config import Settings, listed_settings, read_settings, render
from shmobster.sandbox.git.secret_diffs import secret_attributes

# Inside the sandbox. A job may add to each.
IGNORE, ATTRIBUTES, JOB_CONFIG = "/etc/git/ignore", "/etc/git/attributes", "/etc/git/config"
MASKED, MASK_TEXT, PROTECTED = "/etc/git/masked", "/etc/git/mask", "/etc/git/protected"
MASK_FILTER = "shmobster-mask"
_LINE_ENDS = ("core.autocrlf", "core.eol", "core.safecrlf")
_IMPOSED: Settings = (
    ("safe.directory", "*"),  # another account's files all seem to be nobody's
    ("core.checkStat", "minimal"),  # and an owner that differs from the index's would make every file look changed
    ("core.excludesFile", IGNORE),
    ("core.attributesFile", ATTRIBUTES),
    (f"filter.{MASK_FILTER}.clean", "/etc/git/clean-mask %f"),
    (f"filter.{MASK_FILTER}.smudge", "cat"),
    (f"filter.{MASK_FILTER}.required", "true"),
)


def git_files() -> dict[str, bytes]:
    """Git's files in the sandbox's /etc, by path. It runs git, so it belongs in a thread."""
    account = _account_settings()
    latest = dict(account)
    settings = (*_IMPOSED, *((key, latest[key]) for key in _LINE_ENDS if key in latest), *_filters(account))
    return {
        "/etc/gitconfig": render((*settings, ("include.path", JOB_CONFIG))),
        IGNORE: _account_file(latest.get("core.excludesfile"), "ignore"),
        ATTRIBUTES: secret_attributes() + _account_file(latest.get("core.attributesfile"), "attributes"),
        **dict.fromkeys((JOB_CONFIG, MASKED, MASK_TEXT, PROTECTED), b""),
    }


def filters_in(settings: Settings) -> dict[str, dict[str, str]]:
    """The settings of each filter, by its name."""
    filters: dict[str, dict[str, str]] = {}
    for key, value in settings:
        if key.startswith("filter.") and key.count(".") > 1:
            name, _, setting = key.removeprefix("filter.").rpartition(".")
            filters.setdefault(name, {})[setting] = value
    return filters


def required(name: str, own: dict[str, str]) -> Settings:
    """Settings under which a filter either runs, by a config that git reads later, or stops the commit."""
    missing = f"/etc/git/clean-missing {shlex.quote(name)} %f" if own.get("clean") or own.get("process") else "cat"
    return (f"filter.{name}.required", "true"), (f"filter.{name}.clean", missing), (f"filter.{name}.smudge", "cat")


def _filters(account: Settings) -> Iterator[tuple[str, str]]:
    filters = filters_in(account)
    skip = " --skip" if "--skip" in filters.pop("lfs", {}).get("smudge", "") else ""
    yield from required("lfs", {"clean": "git-lfs"})
    if shutil.which("git-lfs"):
        yield "filter.lfs.process", f"git-lfs filter-process{skip}"
    for name, own in filters.items():
        yield from required(name, own)
        commands = {step: own[step] for step in ("clean", "smudge", "process") if own.get(step)}
        if all(Redactor().redact(command) == command for command in commands.values()):
            yield from ((f"filter.{name}.{step}", command) for step, command in commands.items())


def _account_settings() -> Settings:
    if not (git := shutil.which("git")):
        return ()
    listed = subprocess.run([git, "config", "--list", "-z"], capture_output=True, cwd="/", env=dict(os.environ))
    settings = listed_settings(os.fsdecode(listed.stdout))
    # Whichever repositories a conditional include is for, a filter acts only where attributes name it.
    included = (os.path.expanduser(value) for key, value in settings if key.startswith("includeif."))
    conditional = (one for path in included for one in read_settings(str(Path.home() / path)))
    return (*(one for one in conditional if one[0].startswith("filter.")), *settings)


def _account_file(configured: str | None, name: str) -> bytes:
    default = f"{os.environ.get('XDG_CONFIG_HOME') or '~/.config'}/git/{name}"
    try:
        return Path(configured or default).expanduser().read_bytes() + b"\n"
    except OSError:
        return b""
