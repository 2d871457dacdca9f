"""The one way out: all text bound for a vendor, a door, a log or the store passes through here."""

from shmobster.redaction.redactor import Redactor, holds_marker

__all__ = ["Redactor", "holds_marker"]
