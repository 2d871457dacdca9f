"""The kinds of action that promote a skill or hand over a task."""

from shmobster.requests.action import Action

KINDS: tuple[type[Action], ...] = ()
