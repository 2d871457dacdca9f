"""Has git take secret files for binary in a command with no card, so that `git log -p` prints none of their values.

Their old versions cannot be masked, and the redactor knows only the values that they have today.
"""

import re
from collections.abc import Iterable

from shmobster.redaction.secret_files import TEMPLATE_NAMES, Kind, names_of
from shmobster.settings.patterns import PathPattern

_DRIVER = "shmobster-secret"
AS_BINARY = (f"diff.{_DRIVER}.binary", "true")  # without this setting, the attributes do nothing
_BINARY_PATCH = re.compile(r"(?m)^((?:literal|delta) \d+\n)(?:[A-Za-z][!-~]{5,65}(?:\n|\Z))+")


def secret_attributes() -> bytes:
    """Lines for git's attributes. The secrets in other kinds of file have a shape that the redactor knows."""
    code = [name for name in names_of(Kind.SETTINGS) if name.startswith(".env")]
    secret = (f"{_in_any_case(name)} diff={_DRIVER}\n" for name in names_of(Kind.VALUES, Kind.WHOLE))
    return "".join([*secret, *(f"{name} !diff\n" for name in (*code, *TEMPLATE_NAMES))]).encode()


def unmasked_patterns(unmask: Iterable[str]) -> list[str]:
    """Git's patterns for all that a policy's `unmask` covers."""
    paths = ("/".join(PathPattern(entry).names) for entry in unmask)
    return [pattern for path in paths for pattern in (f"/{path}", f"/{path}/**")]


def without_binary_patches(output: str) -> str:
    """Leave out the data that `git format-patch` prints for a binary file. No redactor can read it, but git can."""
    return _BINARY_PATCH.sub("\\1[… binary data left out …]\n", output)


def _in_any_case(pattern: str) -> str:
    return re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", pattern)
