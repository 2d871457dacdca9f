import contextlib
import itertools
from types import SimpleNamespace

import pytest

from shmobster.call import Call
from shmobster.conversation.incoming import Person, Place
from shmobster.redaction import Redactor
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy
from shmobster.store.database import Store
from shmobster.store.ledger import Ledger
from tests.support.team import MEMBER, OWNER, RED


@pytest.fixture
def store(tmp_path):
    with contextlib.closing(Store(tmp_path / "state/store.db", Redactor())) as opened:
        yield opened


@pytest.fixture
def speaker(store):
    """Makes the call of a new message, and services, for code that needs only the store."""
    settings = SimpleNamespace(config=Config(trusted_users=[OWNER]), policies={})
    services = SimpleNamespace(store=store, ledger=Ledger(store), settings=settings)
    serial = itertools.count()

    def speak(user=MEMBER, channel=RED):
        key = f"event{next(serial)}"
        return Call(key, Place(channel, key), Person(user), key, settings.config, Policy(id=channel, cwd=".")), services

    return speak
