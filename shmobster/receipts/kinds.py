"""The kinds of action that prove and land a fix."""

from shmobster.requests.action import Action

KINDS: tuple[type[Action], ...] = ()
