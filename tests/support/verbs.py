"""Every verb of the product, with no bot behind it."""

from unittest.mock import MagicMock

from shmobster.app import add_features
from shmobster.core import verb
from shmobster.core.feature import Feature

FEATURES = Feature()
add_features(MagicMock(features=FEATURES))
VERBS = FEATURES.verbs


def find_verb(text):
    return verb.find_verb(VERBS, text)
