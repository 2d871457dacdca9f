"""The kinds of action that prove and land a fix."""

from shmobster.receipts.actions import Countersign, VerifyBranch
from shmobster.requests.action import Action

KINDS: tuple[type[Action], ...] = (VerifyBranch, Countersign)
