import pytest

from shmobster.shell.classify import Classifier


@pytest.fixture(scope="session")
def classifier():
    return Classifier()
