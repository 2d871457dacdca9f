"""Has git take secret files for binary in a command with no card, so that `git log -p` prints none of their values.

Their old versions cannot be masked, and the redactor knows only the values that they have today.
"""

import re
from collections.abc import Iterable
from string import ascii_lowercase, ascii_uppercase

from shmobster.redaction.secret_files import FIXTURE_FOLDERS, TEMPLATE_NAMES, Kind, names_of
from shmobster.settings.patterns import PathPattern

_DRIVER = "shmobster-secret"
AS_BINARY = (f"diff.{_DRIVER}.binary", "true")  # without this setting, the attributes do nothing
# A binary patch is zlib's stream in base85. Each line begins with a letter for its size, and a full one with `z`.
_DIGIT, _ZLIB, _NEXT_LINE = r"[\w!#$%&()*+;<=>?@^`{|}~-]", "c[m$%-]", r"\n(?:.{0,200}[ \t:-])?"
_BINARY_PATCH = re.compile(
    rf"(?ma)(?<![^\s:-])(?:z{_ZLIB}{_DIGIT}{{63}}(?:{_NEXT_LINE}z{_DIGIT}{{65}})*(?:{_NEXT_LINE}[A-Za-y]{_DIGIT}{{5,65}})?"
    rf"|(?P<only_line>[I-Za-y]{_ZLIB}{_DIGIT}{{13,63}}))$"
)
_SIZES = ascii_uppercase + ascii_lowercase


def secret_attributes() -> bytes:
    """Lines for git's attributes. The secrets in other kinds of file have a shape that the redactor knows."""
    code = [name for name in names_of(Kind.SETTINGS) if name.startswith(".env")]
    shown = (*code, *TEMPLATE_NAMES, *(f"**/{folder}/**" for folder in FIXTURE_FOLDERS))
    secret = (f"{_in_any_case(name)} diff={_DRIVER}\n" for name in names_of(Kind.VALUES, Kind.WHOLE))
    return "".join([*secret, *(f"{name} !diff\n" for name in shown)]).encode()


def unmasked_patterns(unmask: Iterable[str]) -> list[str]:
    """Git's patterns for all that a policy's `unmask` covers."""
    paths = ("/".join(PathPattern(entry).names) for entry in unmask)
    return [pattern for path in paths for pattern in (f"/{path}", f"/{path}/**")]


def without_binary_patches(output: str) -> str:
    """Leave out the data that `git format-patch` prints for a binary file. No redactor can read it, but git can."""

    def left_out(found: re.Match[str]) -> str:
        line = found["only_line"]
        is_data = not line or len(line) - 1 == (_SIZES.index(line[0]) // 4 + 1) * 5
        return "[… binary data left out …]" if is_data else found[0]

    return _BINARY_PATCH.sub(left_out, output)


def _in_any_case(pattern: str) -> str:
    return re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", pattern)
