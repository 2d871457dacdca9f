"""The kinds of action that promote a skill or hand over a task."""

from shmobster.learning.delegation import Delegate
from shmobster.learning.promotion import PromoteSkill
from shmobster.requests.action import Action

KINDS: tuple[type[Action], ...] = (PromoteSkill, Delegate)
