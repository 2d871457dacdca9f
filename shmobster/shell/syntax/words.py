"""Reads words: quotes, escapes and expansions.

tree-sitter misses expansions in several places, so every character of a word is read here by bash's rules.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from shmobster.shell.syntax.tree import (
    Arithmetic,
    NotUnderstoodError,
    OverLimitError,
    Parameter,
    Part,
    Parts,
    Script,
    Substitution,
    Text,
)

MAX_DEPTH = 32
WORD_ENDS = " \t\n;&|()<>"

# A continued line is accepted only where joining it cannot glue two tokens into one.
_BLANKS = re.compile(r"(?:[ \t]+|(?<=[ \t\n])\\\n|\\\n(?=[ \t])|(?<=[|&;])\\\n(?=\w))*")
_BARE = re.compile(r"""[^ \t\n;&|()<>'"\\$`]+""")
_IN_QUOTES = re.compile(r'[^"\\$`]+')
_IN_HEREDOC = re.compile(r"[^\\$`]+")
_IN_BRACES = re.compile(r"""(?:[^{}'"\\$`<>\n]|[<>](?!\()|\\[^\n])+""")
# Shells differ on quotes inside `${…}`. Around this little, it makes no difference.
_QUOTED_IN_BRACES = re.compile(r"""(['"])([\w ./:,=-]*)\1|"\$([A-Za-z_]\w*)\"""", re.ASCII)
_IN_ARITHMETIC = re.compile(r"(?:[\w \t+*/%<>=!&|^~?:,;-]|(?<=\d)#)+", re.ASCII)
_NAME = re.compile(r"[A-Za-z_]\w*|[0-9@*#?$!-]", re.ASCII)
_BRACED = re.compile(r"(#(?=\w))?([A-Za-z_]\w*|\d+|[@*#?$])(?:\[([@*]|-?\d+|\$?[A-Za-z_]\w*)\])?", re.ASCII)
_OPERATOR = re.compile(r"(?=\})|:?[-+?]|##?|%%?|//?|\^\^?|,,?|: ?-?\d+(?:: ?-?\d+)?(?=\})")
_ANSI_C = re.compile(r"\$'((?:[^'\\]|\\[ntre\\'\"])*)'")
_ANSI_C_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "e": "\x1b"}
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\[^\n\"])*)`")


class WordReader(ABC):
    """A cursor over a command. `text` holds one character for each byte, so that offsets match tree-sitter's."""

    def __init__(self, source: bytes, depth: int, posix: bool, offset: int | None = 0) -> None:
        self.text = source.decode("latin-1")
        self.at = 0
        self.depth = depth
        self.posix = posix
        self.offset = offset  # of this text in the script that holds it; None if it does not stand there as it is

    @abstractmethod
    def read_substitution(self) -> Script:
        """Reads from `$(`, `<(` or `>(` to the closing parenthesis."""

    @abstractmethod
    def parse_apart(self, source: bytes, offset: int | None) -> Script:
        """Parses text that bash also parses on its own."""

    def not_understood(self, what: str = "the shell syntax") -> NotUnderstoodError:
        """The error for what stands at the cursor."""
        near = self.text[self.at : self.at + 24].encode("latin-1").decode(errors="ignore").partition("\n")[0]
        return NotUnderstoodError(f"{what} is not understood" + (f" at `{near}`" if near.strip() else ""))

    def tolerate(self, what: str) -> None:
        """Notes syntax that is not accepted. Only a tolerant reader returns, and reads on as best it can."""
        raise self.not_understood(what)

    def read_extended_glob(self) -> str:
        """Reads the `(…)` of a pattern such as `!(a|b)`, which only a tolerant reader does."""
        return ""

    def needs_bash(self) -> None:
        """Refuses syntax that sh would read differently, where the text is for sh."""
        if self.posix:
            raise self.not_understood("bash syntax given to sh")

    @contextmanager
    def deeper(self) -> Iterator[None]:
        """Counts one level of nesting against the limit."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise OverLimitError(f"the command is nested more than {MAX_DEPTH} deep")
        try:
            yield
        finally:
            self.depth -= 1

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Moves past the pattern, if it is at the cursor."""
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def sees(self, *starts: str) -> bool:
        """Whether one of these is at the cursor."""
        return self.text.startswith(starts, self.at)

    def skip_blanks(self) -> None:
        """Moves past spaces, tabs and continued lines."""
        self.take(_BLANKS)

    def read_word(self) -> Parts:
        """The word at the cursor, which is empty if an operator or the end is there."""
        parts: list[Part] = []
        while True:
            if bare := self.take(_BARE):
                parts.append(Text(_decoded(bare[0]), False))
            char = self.text[self.at : self.at + 1]
            if char == "(" and parts and (glob := self.read_extended_glob()):
                parts.append(Text(f"*{glob}", False))
            elif char in WORD_ENDS:
                if not self.sees("<(", ">("):
                    return tuple(parts)
                self.needs_bash()
                start, script = self.at, self.read_substitution()
                parts.append(Substitution(self.since(start), True, script, as_path=True))
            elif char == "'":
                end = self.text.find("'", self.at + 1)
                if end < 0:
                    self.tolerate("an unclosed quote")
                    end = self.at
                parts.append(Text(_decoded(self.text[self.at + 1 : end]), True))
                self.at = end + 1
            elif char == '"':
                self.at += 1
                parts += self._read_quoted(_IN_QUOTES, '$`"\\', len(self.text)) or [Text("", True)]
                if not self.sees('"'):
                    self.tolerate("an unclosed quote")
                self.at += 1
            elif char != "\\":
                parts.append(self.read_expansion(quoted=False))
            elif self.sees("\\\n ", "\\\n\t"):
                return tuple(parts)
            elif (escaped := self.text[self.at + 1 : self.at + 2]) in "\n" or not escaped.isascii():
                self.tolerate("a backslash that splits a word")
                self.at += 1 + (escaped == "\n")
            else:
                parts.append(Text(escaped, True))
                self.at += 2

    def read_heredoc_body(self, end: int, *, expands: bool) -> Parts:
        """Reads up to `end`, with expansions only if the delimiter was not quoted."""
        if not expands:
            start, self.at = self.at, end
            return (Text(self.since(start), True),)
        parts = self._read_quoted(_IN_HEREDOC, "$`\\", end)
        if self.at != end:
            self.tolerate("a heredoc")
        return tuple(parts)

    def read_arithmetic(self) -> Arithmetic:
        """Reads from `((` to `))`. Subscripts and quotes are not accepted: bash would expand them again."""
        self.at += 2
        start, depth = self.at, 0
        parts: list[Part] = []
        while depth or not self.sees("))"):
            if plain := self.take(_IN_ARITHMETIC):
                parts.append(Text(plain[0], True))
            elif self.sees("(") or (depth and self.sees(")")):
                depth += 1 if self.sees("(") else -1
                self.at += 1
            elif self.sees("$") and not (self.text[self.at - 1].isalnum() or self.text[self.at - 1] == "_"):
                parts.append(self.read_expansion(quoted=True))
            else:
                raise self.not_understood("arithmetic")
        source = self.since(start)
        self.at += 2
        return Arithmetic(f"$(({source}))", True, tuple(parts))

    def since(self, start: int) -> str:
        """The text from there to the cursor."""
        return _decoded(self.text[start : self.at])

    def _read_quoted(self, plain: re.Pattern[str], escapable: str, end: int) -> list[Part]:
        parts: list[Part] = []
        while self.at < end:
            if found := plain.match(self.text, self.at, end):
                parts.append(Text(_decoded(found[0]), True))
                self.at = found.end()
            elif self.sees('"'):
                break
            elif self.sees("\\\n"):
                if parts and not isinstance(parts[-1], Text):
                    self.tolerate("a backslash that splits a word")
                self.at += 2
            elif self.sees("\\"):
                escapes = self.text[self.at + 1 : self.at + 2] in escapable
                parts.append(Text(self.text[self.at + 1 : self.at + 2] if escapes else "\\", True))
                self.at += 1 + escapes
            else:
                parts.append(self.read_expansion(quoted=True))
        return parts

    def read_expansion(self, *, quoted: bool) -> Part:
        """Reads from a `$` or a backtick."""
        start = self.at
        with self.deeper():
            if backticks := self.take(_BACKTICKS):
                inner = re.sub(r"\\([$`\\])", r"\1", backticks[1])
                offset = self.offset + start + 1 if self.offset is not None and inner == backticks[1] else None
                script = self.parse_apart(inner.encode("latin-1"), offset)
                return Substitution(self.since(start), quoted, script)
            if self.sees("$(("):
                self.at += 1
                return self.read_arithmetic()
            if self.sees("$("):
                script = self.read_substitution()
                return Substitution(self.since(start), quoted, script)
            if self.sees("${"):
                return self._read_braced(quoted)
        if not quoted and (ansi := self.take(_ANSI_C)):
            self.needs_bash()
            return Text(
                re.sub(r"\\(.)", lambda found: _ANSI_C_ESCAPES.get(found[1], found[1]), _decoded(ansi[1])), True
            )
        if self.sees("`", "$[", "$\\\n") or (not quoted and self.sees("$'", '$"', "$,", "$}")):
            raise self.not_understood("an expansion")
        self.at += 1
        name = self.take(_NAME)
        if not name:
            return Text("$", True)
        return Parameter(self.since(start), quoted, name[0], many=name[0] == "@")

    def _read_braced(self, quoted: bool) -> Parameter:
        start = self.at
        self.at += 2
        head = self.take(_BRACED)
        operator = head and self.take(_OPERATOR)
        if not head or not operator:
            self.at = start
            raise self.not_understood("an expansion")
        length, name, index = head.groups()
        inner: list[Part] = []
        if index and index not in "@*":
            inner.append(Arithmetic(index, True, (Text(index.lstrip("$"), True),)))
        while not self.sees("}"):
            if plain := self.take(_IN_BRACES):
                inner.append(Text(_decoded(plain[0]), quoted))
            elif found := self.take(_QUOTED_IN_BRACES):
                inner.append(Parameter(found[0], True, found[3]) if found[3] else Text(found[2], True))
            elif self.sees("$", "`") and not self.sees("$'", '$"'):
                inner.append(self.read_expansion(quoted=True))
            else:
                raise self.not_understood("an expansion")
        self.at += 1
        form = "length" if length else operator[0] or ("[]" if index else "")
        return Parameter(self.since(start), quoted, name, form, tuple(inner), not length and "@" in (name, index))


def _decoded(text: str) -> str:
    return text if text.isascii() else text.encode("latin-1").decode(errors="replace")
