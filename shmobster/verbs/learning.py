"""Verbs for skills and memory."""

from shmobster.verbs.verb import Verb

VERBS: tuple[Verb, ...] = ()
