"""Runs the soak, prints its figures as JSON, and exits 1 if a promise was broken.

.venv/bin/python -m scripts.soak [--turns 5000 --channels 50 --kills 50 --seed 1 --volume-mb 0]

With --volume-mb, which needs root, it runs on a volume of that size, and the hostile channel also fills it.
"""

import argparse
import asyncio
import contextlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.soak.run import Soak
from scripts.soak.stand_ins import RetryingSlack, vendors
from scripts.soak.work import PACKAGE, add_channels
from tests.support.fake_github import FakeGitHub
from tests.support.servers import listening
from tests.support.team import Team
from tests.vetting.registry import Registry


async def soak(root: Path, options: argparse.Namespace) -> int:
    """Start the stand-ins, and run the bot between them."""
    team, registry = Team(root), Registry()
    team.slack, run = RetryingSlack(), Soak(team, options)
    registry.wheel(PACKAGE, "1.0")
    async with (
        listening(team.slack.app) as team.slack.url,
        listening(vendors(run.dice("vendors"), run.faults, bool(options.volume_mb))) as url,
        listening(registry.app) as registry.url,
        FakeGitHub.open(root / "github") as github,
    ):
        team.config["registries"] = registry.config
        team.config["waterfall"] = [
            {"name": n, "model": f"openai/{n}", "api_key": "soak-key", "api_base": f"{url}/{n}/v1", "timeout": t}
            for n, t in (("first", 3), ("second", 3), ("steady", 60))
        ]
        try:
            await run.run(add_channels(team, github, options.channels))
        finally:
            await team.kill()
    figures, broken = run.findings(github.pulls)
    print(json.dumps(figures | broken))
    return int(any(broken.values()))


def main() -> int:
    """Read the options, and give the soak a folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"turns": 5000, "channels": 50, "kills": 50, "seed": 1, "volume-mb": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="soak-") as folder, contextlib.ExitStack() as stack:
        if options.volume_mb:
            subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={options.volume_mb}m", "soak", folder], check=True)
            stack.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
        return asyncio.run(soak(Path(folder), options))


sys.exit(main())
