"""Runs generated commands for real, in a sandbox that would let them write."""

import os
import re
from itertools import islice
from random import Random

import pytest

from shmobster.grant import Grant
from shmobster.redaction import Redactor
from shmobster.sandbox.job import Job
from shmobster.sandbox.sandbox import Sandbox
from shmobster.settings.config import Config
from shmobster.settings.home import Home
from shmobster.settings.policy import Policy
from shmobster.shell.classification import Effect
from tests.classifier.generator import commands

pytestmark = pytest.mark.anyio

SEED = int(os.environ.get("GATE_SEED", "1"))
COUNT = int(os.environ.get("GATE_COUNT", "300"))
FILES = {"a": "-ob\nx\n", "-i": "", "-ob": ""}
# The pipe to cat lasts until the command's background jobs have ended too.
RUN_ALL = 'for d in */; do (cd "$d" && timeout 2 bash -c "$(< "../${d%/}.sh")" 2>&1 </dev/null | cat >/dev/null); done'


async def those_that_change_files(root, scripts):
    scratch, home = root / "scratch", Home(root / "home")
    home.channels.mkdir(parents=True)
    for index, script in enumerate(scripts):
        (scratch / str(index)).mkdir(parents=True)
        (scratch / f"{index}.sh").write_bytes(script.encode())
        for name, text in FILES.items():
            (scratch / str(index) / name).write_text(text)

    def state(index):
        return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in (scratch / str(index)).iterdir()}

    before = [state(index) for index in range(len(scripts))]
    async with Sandbox(home, Redactor()).open() as sandbox:
        result = await sandbox.run(Job(RUN_ALL, Config(), Policy(id="C1", cwd=scratch), Grant(writable=True)))
    assert (result.exit_code, result.output) == (0, "")
    return [script for index, script in enumerate(scripts) if state(index) != before[index]]


async def test_generated_commands_judged_reads_change_nothing(classifier, tmp_path):
    risky = (command for command in commands(Random(SEED)) if re.search(r"touch|rm a|-o|-i|-delete|w b|>|\*", command))
    reads = list(islice((command for command in risky if classifier.classify(command).effect is Effect.READ), COUNT))
    assert await those_that_change_files(tmp_path, reads) == []


async def test_the_same_harness_sees_the_changes_among_the_rest(classifier, tmp_path):
    others = (command for command in commands(Random(SEED)) if classifier.classify(command).effect is Effect.MUTATE)
    assert len(await those_that_change_files(tmp_path, list(islice(others, 60)))) > 15
