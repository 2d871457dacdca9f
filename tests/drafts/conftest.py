import dataclasses

import pytest

from shmobster.sandbox.process.bubblewrap import Bubblewrap
from tests.support.git_server import commit
from tests.support.projects import PROJECT
from tests.support.team import RED


@pytest.fixture
def project(team):
    commit(team.red, PROJECT)
    team.policies[RED]["mode"] = "draft"
    return team.red


@pytest.fixture(params=["this bubblewrap", "one with no overlays of its own", "no overlays at all"])
def any_bubblewrap(request, monkeypatch):
    if request.param != "this bubblewrap":
        older = dataclasses.replace(Bubblewrap.find(), overlays=False)
        monkeypatch.setattr(Bubblewrap, "find", lambda: older)
    if request.param == "no overlays at all":
        monkeypatch.setattr("shmobster.sandbox.files.overlays._MOUNT", "echo 'mount: wrong fs type' >&2; exit 32")
    return request.param
