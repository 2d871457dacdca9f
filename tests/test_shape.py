"""The code has the shape that docs/architecture.md describes."""

import graphlib
import re
from pathlib import Path

import grimp
import pytest

from shmobster import app
from shmobster.features import FEATURES

ROOT = Path(__file__).parent.parent


def test_no_module_imports_itself_in_a_circle():
    graph = grimp.build_graph("shmobster", cache_dir=None)  # it counts imports in functions and for type checkers
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_the_architecture_names_every_package_and_feature():
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs/architecture.md").read_text()))
    folders = {path.parent.name for path in ROOT.glob("shmobster/features/*/feature.py")}
    assert folders == set(FEATURES)
    assert {path.stem for path in ROOT.glob("shmobster/[a-z]*")} | folders <= named


@pytest.mark.parametrize("kept", [["commands"], [name for name in FEATURES if name != "commands"]])
async def test_the_bot_works_with_features_taken_out(team, monkeypatch, kept):
    monkeypatch.setattr(app, "FEATURES", kept)
    await team.start()
    job, thread = await team.ask("echo $((6 * 7))")
    assert job.answer in team.slack.said(thread)
    assert ("Output:\\n42" in job.seen) == ("commands" in kept)
    assert ("notes" in team.slack.said(await team.say("help"))) == ("memory" in kept)


@pytest.mark.parametrize("gone", [name for name in FEATURES if name != "commands"])
async def test_a_change_is_approved_and_runs_without_any_one_feature(team, monkeypatch, gone):
    monkeypatch.setattr(app, "FEATURES", [name for name in FEATURES if name != gone])
    await team.start()
    thread = await team.say("$ touch made")
    assert not (team.red / "made").exists()
    await team.click(team.cards(thread)[-1])
    assert (team.red / "made").exists()
