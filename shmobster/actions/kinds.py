"""The kinds of action, besides a command, that work on a channel."""

from shmobster.actions.branching import StartBranch
from shmobster.actions.edits import EditFile, WriteFile
from shmobster.actions.policy_change import ChangePolicy
from shmobster.actions.reads import ReadFile, UploadFile
from shmobster.requests.action import Action

KINDS: tuple[type[Action], ...] = (ReadFile, UploadFile, WriteFile, EditFile, StartBranch, ChangePolicy)
