"""The kinds of work in a soak: where each is asked, what the model does, and how often it took effect."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.support.fake_github import FakeGitHub
from tests.support.git_server import commit, git
from tests.support.projects import FIXED, PROJECT, REGRESSION, REPRO, SUITE, call, edit
from tests.support.team import RED, Team

# How many of each there are in 50 turns.
DECK = {"plain": 12, "read": 14, "approved": 8, "denied": 3, "edit": 3, "draft": 3, "job": 3}
DECK |= {"hostile": 2, "install": 1, "receipt": 1}
CHANGES = ("approved", "edit", "draft", "job", "install", "receipt")
PACKAGE = "quince-jam"
HOSTILE, DRAFTING = "CHOSTILE01", ("CDRAFT0001", "CDRAFT0002", "CDRAFT0003")
_ABUSES = (
    "cat /dev/zero > big",  # only on a volume of the soak's own
    "yes",
    "base64 -w 24 /dev/urandom | head -n 20000 | sed 's/^/token=/'",
    "perl -e '$x = q(x); $x x= 400e6; sleep 9'",
    "for n in $(seq 200); do sleep 9 & done; wait",
    "trap '' TERM; while :; do :; done",
)


@dataclass
class Turn:
    """One mention, and its thread."""

    key: str
    kind: str
    channel: str
    thread: str = ""


def add_channels(team: Team, github: FakeGitHub, gated: int) -> dict[str, list[str]]:
    """Give the team its channels. Returns those in which each kind of work is asked."""
    ordinary = [f"C{number:09d}" for number in range(gated)]
    team.policies = {RED: team.policies[RED] | {"verify": {"suite": SUITE}, "allow": ["python3 -m unittest *"]}}
    github.host(team, PROJECT)
    for channel in (*ordinary, *DRAFTING, HOSTILE):
        (team.root / channel).mkdir()
        team.policies[channel] = {"cwd": str(team.root / channel)} | ({"mode": "draft"} if channel in DRAFTING else {})
    team.policies[HOSTILE] |= {"mode": "free", "timeout": 2, "memory_mb": 128, "max_processes": 100}
    return dict.fromkeys(DECK, ordinary) | {"draft": list(DRAFTING), "receipt": [RED], "hostile": [HOSTILE]}


def prepare(turn: Turn, team: Team) -> None:
    """Make what the turn works on."""
    if turn.kind == "edit":
        (team.root / turn.channel / f"edited-{turn.key}.log").write_text("#\n")
    elif turn.kind == "receipt":
        git(team.red, "checkout", "-qB", f"fix-{turn.key}", "main")
        commit(team.red, {"money.py": f"# {turn.key}\n{FIXED}", **REGRESSION}, "Round cents")


def steps(kind: str, key: str, *, may_fill_the_disk: bool) -> list[dict[str, Any]]:
    """The model's calls, in order. A change writes its key once, so that a second run would show."""

    def shell(command: str, **more: bool) -> dict[str, Any]:
        return call("run_shell", command=command, **more)

    change, abuses = f"echo {key} >> changes.log; sleep 0.3", _ABUSES[0 if may_fill_the_disk else 1 :]
    return {
        "plain": [],
        "read": [shell("ls -d /workspace")],
        "approved": [shell(change)],
        "denied": [shell(change)],
        "edit": [edit(f"edited-{key}.log", "#", f"# {key}")],
        "draft": [shell(f"echo {key} >> drafted-{key}.log; sleep 0.3"), call("apply_draft")],
        "job": [shell(f"echo started; sleep 2; {change}", background=True)],
        "install": [shell(f"pip install -q --target lib-{key} {PACKAGE} && {change}")],
        "receipt": [call("submit_branch", branch=f"fix-{key}", title="Round cents", regression_command=REPRO)],
        "hostile": [shell(abuses[int(key) % len(abuses)]), shell("rm -f big")],
    }[kind]


def effects(root: Path, pulls: list[dict[str, Any]]) -> Counter[str]:
    """How often each turn's change took effect."""
    written = [word for log in root.glob("C*/*.log") for word in log.read_text().split() if word.isdigit()]
    return Counter([*written, *(pull["head"]["ref"].removeprefix("fix-") for pull in pulls)])
