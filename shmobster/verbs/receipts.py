"""Verbs that verify a branch and countersign its receipt."""

from shmobster.verbs.verb import Verb

VERBS: tuple[Verb, ...] = ()
