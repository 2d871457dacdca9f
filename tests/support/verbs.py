"""Every verb of the product, with no bot behind it."""

from unittest.mock import Mock

from shmobster.app import add_features
from shmobster.core import verb
from shmobster.core.feature import Feature

FEATURES = Feature()
add_features(Mock(features=FEATURES))
VERBS = FEATURES.verbs


def find_verb(text):
    return verb.find_verb(VERBS, text)
