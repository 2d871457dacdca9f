import json
import subprocess
import sys

from tests.support.team import ENVIRONMENT


def test_a_short_soak_loses_no_turn_and_repeats_no_change():
    command = [sys.executable, "-m", "scripts.soak", "--turns", "200", "--channels", "10", "--kills", "3"]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    figures = json.loads(done.stdout)
    assert (figures["turns"], figures["faults"]["kill -9"]) == (200, 3)
    assert figures["changes"] > 0
