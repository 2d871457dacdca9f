"""Has git take secret files for binary in a command with no card, so that `git log -p` prints none of their values.

Their old versions cannot be masked, and the redactor knows only the values that they have today.
"""

from collections.abc import Iterable

from shmobster.redaction.secret_files import TEMPLATE_ENDINGS, Kind, names_of
from shmobster.settings.patterns import PathPattern

_DRIVER = "shmobster-secret"
AS_BINARY = (f"diff.{_DRIVER}.binary", "true")  # without this setting, the attributes do nothing


def secret_attributes() -> bytes:
    """Lines for git's attributes. The secrets in other kinds of file have a shape that the redactor knows."""
    secret = (f"{name} diff={_DRIVER}\n" for name in names_of(Kind.VALUES, Kind.WHOLE))
    return "".join([*secret, *(f"*{ending} !diff\n" for ending in TEMPLATE_ENDINGS)]).encode()


def unmasked_patterns(unmask: Iterable[str]) -> list[str]:
    """Git's patterns for all that a policy's `unmask` covers."""
    paths = ("/".join(PathPattern(entry).names) for entry in unmask)
    return [pattern for path in paths for pattern in (f"/{path}", f"/{path}/**")]
