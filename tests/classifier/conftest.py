import pytest

from shmobster.gate.classify import Classifier


@pytest.fixture(scope="session")
def classifier():
    return Classifier()
