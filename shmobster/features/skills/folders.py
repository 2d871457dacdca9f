"""The operator's skills: `<name>/SKILL.md` folders, in the Agent Skills format, read afresh when they change."""

import json
import os
import re
import stat
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path

import anyio
import yaml

from shmobster.core.outbox import Outbox
from shmobster.sandbox.files.paths import links_in, real, within
from shmobster.settings.learning import SKILL_FILE, SKILLS_DIRECTORY, Skills
from shmobster.settings.live import LiveSettings
from shmobster.settings.policy import Policy

MAX_BYTES = 100_000
MAX_NAME = 64
MAX_FILES_LISTED = 50
_REDIRECTABLE = "it is reached through a link that a channel's commands could point elsewhere. Name the real folder"
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
# Not YAML, but common in published skills: `description: Use when: …`
_BARE_COLON = re.compile(r"^(description: +)(\w.*: .*)$(?!\n[ \t])", re.MULTILINE)


@dataclass(frozen=True)
class FolderSkill:
    name: str
    description: str
    body: str
    in_menu: bool
    folder: str  # on this machine: never shown
    directory: str  # as commands see it

    def bundled(self) -> list[str]:
        def walk() -> Iterator[str]:
            for parent, folders, files in os.walk(self.folder):
                folders[:] = sorted(name for name in folders if not name.startswith("."))
                yield from (str(Path(parent, name).relative_to(self.folder)) for name in sorted(files))

        return list(islice((name for name in walk() if name != SKILL_FILE), MAX_FILES_LISTED))


@dataclass(frozen=True)
class Problem:
    path: str
    cause: str

    @property
    def for_operator(self) -> str:
        return f"Skills: {self.path} is skipped: {self.cause}."

    @property
    def for_channel(self) -> str:
        return f"{Path(self.path).name} is skipped: {self.cause}."


@dataclass(frozen=True)
class Scan:
    skills: dict[str, FolderSkill] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)


def scan(settings: Skills, policies: Collection[Policy] = ()) -> Scan:
    found = Scan()
    for number, root in enumerate(settings.paths, 1):
        if _can_be_redirected(str(root), root, policies):
            found.problems.append(Problem(str(root), _REDIRECTABLE))
            continue
        try:
            with os.scandir(root) as listing:
                entries = sorted((e for e in listing if not e.name.startswith(".")), key=lambda entry: entry.name)
        except OSError as error:
            found.problems.append(Problem(str(root), f"it cannot be listed ({error.strerror})"))
            continue
        for entry in entries:
            if not entry.is_symlink():
                examined = _examine(entry.path, f"{SKILLS_DIRECTORY}/{number}/{entry.name}")
            elif _can_be_redirected(entry.path, root, policies):
                examined = Problem(entry.path, _REDIRECTABLE)
            elif not os.access(entry.path, os.F_OK):
                examined = Problem(entry.path, "it is a link that leads nowhere")
            else:
                examined = _examine(entry.path, f"{SKILLS_DIRECTORY}/{number}-{entry.name}")
            match examined:
                case FolderSkill() as skill:
                    found.skills.setdefault(skill.name, skill)
                case Problem() as problem:
                    found.problems.append(problem)
    return found


class SkillWatcher:
    """Finds broken skills. Doing so regularly also keeps the parsing out of turns."""

    def __init__(self, settings: LiveSettings, outbox: Outbox) -> None:
        self._settings, self._outbox = settings, outbox
        self._told: list[str] = []

    async def problems(self) -> list[str] | None:
        """None if the config names no folder of skills."""
        skills, policies = self._settings.config.skills, tuple(self._settings.policies.values())
        if not skills.paths:
            return None
        return [problem.for_operator for problem in (await anyio.to_thread.run_sync(scan, skills, policies)).problems]

    async def tell_operator(self) -> None:
        """Report each problem once."""
        problems = await self.problems() or []
        if new := [problem for problem in problems if problem not in self._told]:
            await self._outbox.tell_operator("\n".join(new))
        self._told = problems


def _can_be_redirected(path: str, root: Path, policies: Collection[Policy]) -> bool:
    """The sandbox keeps `root` read-only, but not the links in a channel's directory that lead to it or from it."""
    links = [link for link in links_in(path) if not within(link, real(root))]
    return any(within(link, real(policy.cwd)) for link in links for policy in policies)


def _examine(folder: str, directory: str) -> FolderSkill | Problem | None:
    try:
        status = os.lstat(f"{folder}/{SKILL_FILE}")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        return Problem(folder, f"it cannot be read ({error.strerror})")
    if not stat.S_ISREG(status.st_mode):
        # A link could lead to a file that a command can write.
        return Problem(folder, f"{SKILL_FILE} is not a plain file. To link a skill, link its whole folder")
    if status.st_size > MAX_BYTES:
        return Problem(folder, f"{SKILL_FILE} is over {MAX_BYTES:,} bytes. Move detail into files beside it")
    return _read(folder, directory, (status.st_ino, status.st_ctime_ns, status.st_size))


@lru_cache(maxsize=4096)
def _read(folder: str, directory: str, _stamp: tuple[int, ...]) -> FolderSkill | Problem:
    try:
        return _parse(Path(folder, SKILL_FILE).read_text("utf-8-sig"), folder, directory)
    except OSError as error:
        return Problem(folder, f"it cannot be read ({error.strerror})")
    except UnicodeDecodeError:
        return Problem(folder, f"{SKILL_FILE} is not UTF-8 text")
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 2 if error.problem_mark else 2
        return Problem(folder, f"the front matter is not valid YAML (line {line}: {error.problem})")
    except (yaml.YAMLError, RecursionError):
        return Problem(folder, "the front matter is not valid YAML")


def _parse(text: str, folder: str, directory: str) -> FolderSkill | Problem:
    parts = _FRONT_MATTER.fullmatch(text)
    if not parts:
        return Problem(folder, f"{SKILL_FILE} must start with front matter between two `---` lines")
    quoted = _BARE_COLON.sub(lambda line: line[1] + json.dumps(line[2], ensure_ascii=False), parts[1])
    front = yaml.load(quoted, yaml.BaseLoader)  # builds only strings, lists and mappings
    front = front if isinstance(front, dict) else {}
    name, description = front.get("name") or Path(folder).name, front.get("description")
    if not isinstance(name, str) or not re.fullmatch(rf"\w[\w .:-]{{0,{MAX_NAME - 1}}}", name):
        return Problem(folder, f"`name` must be up to {MAX_NAME} letters, digits and hyphens")
    if not isinstance(description, str) or not description.strip():
        return Problem(folder, "the front matter needs a `description`")
    in_menu = front.get("disable-model-invocation") not in ("true", "True")
    return FolderSkill(name.lower(), " ".join(description.split()), parts[2].strip(), in_menu, folder, directory)
