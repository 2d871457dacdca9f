import contextlib
import itertools
from types import SimpleNamespace

import pytest

from shmobster.conversation.incoming import Person, Place
from shmobster.redactor import Redactor
from shmobster.requests.context import Context
from shmobster.settings.config import Config
from shmobster.store.database import Store
from shmobster.store.ledger import Ledger
from tests.support.team import MEMBER, OWNER, RED


@pytest.fixture
def store(tmp_path):
    with contextlib.closing(Store(tmp_path / "state/store.db", Redactor())) as opened:
        yield opened


@pytest.fixture
def speaker(store):
    """Makes the context of a new message, for code that needs only the store."""
    settings = SimpleNamespace(config=Config(trusted_users=[OWNER]), policies={})
    services = SimpleNamespace(store=store, ledger=Ledger(store), settings=settings)
    serial = itertools.count()

    def speak(user=MEMBER, channel=RED):
        key = f"event{next(serial)}"
        return Context(services, key, Place(channel, key), Person(user), key)

    return speak
