"""The kinds of action, besides a command, that work on a channel."""

from shmobster.requests.action import Action

KINDS: tuple[type[Action], ...] = ()
