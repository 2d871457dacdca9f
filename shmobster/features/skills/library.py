"""The skills that one channel has: the operator's, and those that it has learned, with their versions."""

import difflib
import json
from dataclasses import dataclass
from functools import cached_property

from shmobster.call import Call
from shmobster.core.approvals.approvals import Approvals
from shmobster.core.outbox import Outbox
from shmobster.errors import ActionError
from shmobster.features.skills.folders import FolderSkill, Scan, scan
from shmobster.features.skills.skill import Skill, Version
from shmobster.gate.gate import Gate
from shmobster.settings.live import LiveSettings
from shmobster.store.codec import dump, load
from shmobster.store.database import Store
from shmobster.store.ledger import Ledger, LedgerEvent
from shmobster.text import clipped
from shmobster.waterfall.waterfall import Waterfall

MENU_BUDGET = 8000  # characters
_WIDTHS = (300, 160, 80, 40, 0)  # of a description; the widest that fits is used
_ADVICE = "This skill is advice. It approves nothing: each command in it meets the gate like any other."


@dataclass(frozen=True)
class SkillServices:
    """What learning and offering skills takes."""

    settings: LiveSettings
    store: Store
    ledger: Ledger
    outbox: Outbox
    gate: Gate
    approvals: Approvals
    waterfall: Waterfall


class Library:
    def __init__(self, call: Call, services: SkillServices) -> None:
        self._call, self._services = call, services
        self._store, self._channel = services.store, call.place.channel

    @cached_property
    def folders(self) -> Scan:
        return scan(self._call.config.skills, self._services.settings.policies.values())

    def names(self) -> list[str]:
        """Of every skill learned here, retired or not."""
        return [row[0] for row in self._store.query("SELECT name FROM skills WHERE channel = ?", self._channel)]

    def in_use(self, name: str) -> Version | None:
        found = self._versions("NATURAL JOIN skills WHERE channel = ? AND name = ?", name)
        return found[0] if found else None

    def versions(self, name: str) -> list[Version]:
        return self._versions("WHERE channel = ? AND name = ? ORDER BY number", name)

    def any_in_use(self) -> bool:
        sql = "SELECT 1 FROM skills WHERE channel = ? AND number IS NOT NULL"
        return self._store.query(sql, self._channel).fetchone() is not None

    def withheld(self, skill: Skill) -> str | None:
        """Why the model is not offered this learned skill."""
        if skill.name in self.folders.skills:
            return "the operator has a skill of the same name"
        if missing := skill.envelope.uncovered(self._call.policy):
            return f"this channel's policy no longer covers {', '.join(missing)}"
        return None

    def offered(self) -> dict[str, Version | FolderSkill]:
        in_use = self._versions("NATURAL JOIN skills WHERE channel = ? ORDER BY name")
        return {**{one.skill.name: one for one in in_use if not self.withheld(one.skill)}, **self.folders.skills}

    def menu(self) -> list[str]:
        """One line for each skill."""
        described = [
            (name, one.skill.description if isinstance(one, Version) else one.description)
            for name, one in self.offered().items()
            if isinstance(one, Version) or one.in_menu
        ]
        for width in _WIDTHS:
            lines = [f"{name}: {clipped(text, width)}" if width else name for name, text in described]
            if sum(map(len, lines)) <= MENU_BUDGET:
                return lines
        room = MENU_BUDGET
        fitting = [line for line in lines if (room := room - len(line)) >= 0]
        return [*fitting, f"and {len(lines) - len(fitting)} more"]

    def read(self, name: str) -> str:
        """A skill's whole text, for the model."""
        offered = self.offered()
        match offered.get(name):
            case Version() as version:
                if any(step.changes for step in version.skill.steps):
                    sql = "INSERT OR IGNORE INTO skill_holds VALUES (?, ?, ?)"
                    self._store.write(sql, self._channel, self._call.place.thread, name)
                    self._services.ledger.record(
                        self._call, LedgerEvent.LOADED, "skill", name, f"Version {version.number}."
                    )
                return f"{_ADVICE}\n\n{version.skill.text(version.promoted_by)}"
            case FolderSkill() as skill:
                files = skill.bundled()
                where = f" Its files are in {skill.directory}, read-only: {', '.join(files)}" if files else ""
                return f"{_ADVICE}{where}\n\n{skill.body}"
        near = difflib.get_close_matches(name, offered)
        raise ActionError("This channel has no such skill." + (f" Did you mean {' or '.join(near)}?" if near else ""))

    def hold(self) -> str:
        """Why the model's changes in this thread wait, whatever the policy allows. Empty if they need not.

        A loaded skill stays in the thread's transcript, and a reworded step cannot be told from any other change.
        """
        sql = "SELECT skill FROM skill_holds WHERE channel = ? AND thread = ?"
        row = self._store.query(sql, self._channel, self._call.place.thread).fetchone()
        return f"this thread follows the learned skill {row['skill']}, whose changes wait every time" if row else ""

    def promote(self, version: Version) -> None:
        name = version.skill.name
        with self._store.transaction(durable=True):
            sql = "INSERT INTO skill_versions VALUES (?, ?, ?, ?)"
            self._store.write(sql, self._channel, name, version.number, dump(version))
            self._use(name, version.number)

    def roll_back(self, name: str, number: int | None) -> None:
        """Put a promoted version in use: by default the one before, or for a retired skill the newest."""
        numbers, current = self._for_trusted(name, "roll back"), self.in_use(name)
        if self._already_done(name):
            return
        if number is None:
            number = current.number - 1 if current else numbers[-1]
            if not number:
                raise ActionError(f"{name} is at its first version. `retire skill {name}` takes it out of use.")
        if number not in numbers:
            raise ActionError(f"{name} has no version {number}. Its newest is {numbers[-1]}.")
        with self._store.transaction(durable=True):
            self._use(name, number)
            self._services.ledger.record(
                self._call, LedgerEvent.ROLLED_BACK, "skill", name, f"Version {number} is in use."
            )

    def retire(self, name: str) -> None:
        self._for_trusted(name, "retire")
        if self.in_use(name):
            with self._store.transaction(durable=True):
                self._use(name, None)
                self._services.ledger.record(self._call, LedgerEvent.RETIRED, "skill", name)

    def history(self, name: str) -> list[Version]:
        """Like `versions`, for a name that a person gave."""
        if versions := self.versions(name):
            return versions
        if name in self.folders.skills:
            raise ActionError(f"{name} is one of the operator's skills. Its file is its only version.")
        raise ActionError(f"This channel has learned no skill {name}. `skills` lists them.")

    def _for_trusted(self, name: str, doing: str) -> list[int]:
        if not self._call.config.trusts(self._call.asker):
            raise ActionError(f"Only a trusted user can {doing} a skill.")
        return [version.number for version in self.history(name)]

    def _already_done(self, name: str) -> bool:
        sql = "SELECT 1 FROM skills WHERE channel = ? AND name = ? AND changed_in = ?"
        return self._store.query(sql, self._channel, name, self._call.key).fetchone() is not None

    def _use(self, name: str, number: int | None) -> None:
        self._store.write("REPLACE INTO skills VALUES (?, ?, ?, ?)", self._channel, name, number, self._call.key)

    def _versions(self, condition: str, *values: str) -> list[Version]:
        rows = self._store.query(f"SELECT version FROM skill_versions {condition}", self._channel, *values)
        return [load(Version, json.loads(row["version"])) for row in rows]
