import argparse
import json
import subprocess
import sys

from scripts.soak.run import Soak
from scripts.soak.work import Turn
from tests.support.fake_slack import Write
from tests.support.team import ENVIRONMENT, RED


def test_a_short_soak_loses_no_turn_and_repeats_no_change():
    command = [sys.executable, "-m", "scripts.soak", "--turns", "100", "--channels", "10", "--kills", "3"]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    figures = json.loads(done.stdout)
    assert (figures["turns"], figures["faults"]["kill -9"]) == (100, 3)
    assert figures["changes"] and figures["running_at_a_kill"]


async def test_each_of_the_soaks_checks_can_fail(team):
    team.save()
    run = Soak(team, argparse.Namespace())
    run.turns = {key: Turn(key, kind, RED, key) for key, kind in {"1": "denied", "2": "approved"}.items()}
    args = {
        "text": "answer-1. Job a is running",
        "blocks": [{"type": "button", "text": {"text": "Deny"}, "value": "a"}],
    }
    team.slack.writes += [Write("chat.postMessage", RED, "1", "1.1", args)] * 2
    for path, text in {f"{RED}/changes.log": "1 1", "log": "Traceback", "home/state/shmobster.db": "junk" * 99}.items():
        (team.root / path).parent.mkdir(exist_ok=True)
        (team.root / path).write_text(text)
    run.memory, run.exits = list(range(100)), 1
    assert set(run.findings([])[1].values()) == {1}
