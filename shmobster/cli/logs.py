"""Logs: one JSON object a line, redacted."""

import json
import logging
import logging.handlers
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

from shmobster.settings.live import LiveSettings


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"at": at, "level": record.levelname.lower(), "from": record.name, "message": record.getMessage()}
        return json.dumps(line | ({"traceback": record.exc_text} if record.exc_text else {}))


def log_to_stderr(settings: LiveSettings) -> None:
    _log_to(logging.StreamHandler(), settings)
    sys.excepthook = lambda *raised: logging.getLogger("shmobster").critical("Crashed", exc_info=raised)


def log_to_file(settings: LiveSettings) -> None:
    """For the terminal door, whose screen is the conversation."""
    settings.home.state.mkdir(mode=0o700, exist_ok=True)
    _log_to(logging.handlers.RotatingFileHandler(settings.home.state / "chat.log", "a", 2**22, 1, "utf-8"), settings)


def _log_to(handler: logging.Handler, settings: LiveSettings) -> None:
    # Records are redacted as they are made, so a handler that a library adds for itself gets clean ones too.
    def redacted_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = logging.LogRecord(*args, **kwargs)
        record.msg, record.args = settings.redactor.redact(record.getMessage()), None
        if record.exc_info:
            record.exc_text = settings.redactor.redact("".join(traceback.format_exception(*record.exc_info)))
            record.exc_info = None
        return record

    logging.setLogRecordFactory(redacted_record)
    handler.setFormatter(_Json())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("shmobster").setLevel(logging.INFO)
    logging.captureWarnings(True)
