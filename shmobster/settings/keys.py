"""Reads a home's `keys.env` into the environment, where `${NAME}` and the vendors' libraries find it."""

import io
import os

from shmobster.errors import SettingsError
from shmobster.settings.home import Home

_from_file: set[str] = set()  # the variables that were not set when the process started


def load_keys(home: Home) -> None:
    """Apply the file as it is now. A variable that the process was started with wins."""
    keys = _read(home)
    for name in _from_file - keys.keys():
        os.environ.pop(name, None)
    _from_file.intersection_update(keys)
    for name, value in keys.items():
        if name in _from_file or not os.environ.get(name):
            os.environ[name] = value
            _from_file.add(name)


def _read(home: Home) -> dict[str, str]:
    path = home.keys_file
    try:
        text = path.read_text("utf-8-sig")
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}.") from error
    except UnicodeError:
        raise SettingsError(f"{path}: save the file as UTF-8 text.") from None
    from dotenv.parser import parse_stream

    keys = {}
    for entry in parse_stream(io.StringIO(text)):
        if entry.error or (entry.key and (entry.value is None or "\0" in entry.original.string)):
            line = entry.original.line + entry.original.string.count("\n") - entry.original.string.lstrip().count("\n")
            raise SettingsError(f"{path}:{line}: expected NAME=value.")
        if entry.key and entry.value:
            keys[entry.key] = entry.value
    return keys
