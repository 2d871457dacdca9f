"""sed scripts. Every command is read; `w`, `W`, `e` and those flags of `s` are not reads."""

import re

from shmobster.shell.classification import Effect, Word
from shmobster.shell.rules.use import NotProvenError, RuleState, literal, shown

_BETWEEN = re.compile(r"[\s;]*")
_LINE_ADDRESS = re.compile(r"[ \t]*(?:\d+(?:~\d+)?|\$|[+~]\d+)?")
_COMMA = re.compile(r"[IM]*[ \t]*,[ \t]*")
_NEGATION = re.compile(r"[IM]*[ \t!]*")
_PLAIN = re.compile(r"[{}=dDgGhHnNpPxzF]|[qQl][ \t]*\d*|[:btT][ \t]*[\w.-]*(?=[ \t]*(?:[;\n}]|\Z))|[#rR][^\n]*")
_TEXT = re.compile(r"[aic](?:\\\n)?[^\n]*")
_S_FLAGS = re.compile(r"[gpiImM\d \t]*")
_BRACKETS = re.compile(r"\[\^?\]?(?:\[:\w+:\]|\[(?![:.=])|[^][\n])*\]")


def check(use: RuleState) -> None:
    """A sed script only reads if it writes no file and starts no command."""
    scripts = use.arguments.values("-e", "--expression") or use.arguments.operands[:1]
    _Script("\n".join(map(_text, scripts))).read()


def _text(script: Word) -> str:
    """Line numbers that the shell works out cannot change what a script of addresses, `p`, `q` and `d` does."""
    return script.sample if re.fullmatch(r"[\d,+~$;!{} pqd]+", script.sample) else literal(script, "a script")


class _Script:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0

    def read(self) -> None:
        while self._take(_BETWEEN) and self._at < len(self._text):
            self._address()
            if self._take(_COMMA):
                self._address()
            self._take(_NEGATION)
            self._command()

    def _address(self) -> None:
        self._take(_LINE_ADDRESS)
        if self._next() in ("/", "\\"):
            self._at += self._next() == "\\"
            self._delimited(self._delimiter(), is_regex=True)

    def _command(self) -> None:
        if self._take(_PLAIN):
            return
        if text := self._take(_TEXT):
            if text[0].endswith("\\") and self._next():
                raise self._unclear()
            return
        name = self._next()
        if name in ("s", "y"):
            self._at += 1
            delimiter = self._delimiter()
            self._delimited(delimiter, is_regex=name == "s")
            self._delimited(delimiter, is_regex=False)
            self._take(_S_FLAGS)
            name = self._next()
            if name in ("", ";", "\n", "}", "#"):
                return
        if name in ("w", "W"):
            line = self._text[self._at + 1 :].partition("\n")[0]
            if line.lstrip() in ("/dev/stdout", "/dev/stderr"):
                self._at += 1 + len(line)
                return
            raise NotProvenError(f"writes a file with {shown(name + line)}", Effect.MUTATE)
        raise NotProvenError("runs a command with `e`") if name == "e" else self._unclear()

    def _delimiter(self) -> str:
        delimiter = self._next()
        if delimiter in "\n\\[]" or not delimiter.isascii():
            raise self._unclear()
        self._at += 1
        return delimiter

    def _delimited(self, delimiter: str, *, is_regex: bool) -> None:
        while (char := self._next()) != delimiter:
            if char in "\n":
                raise self._unclear()
            if is_regex and char == "[":  # a delimiter inside brackets is plain text
                if not self._take(_BRACKETS):
                    raise self._unclear()
            else:
                self._at += 2 if char == "\\" else 1
        self._at += 1

    def _next(self) -> str:
        return self._text[self._at : self._at + 1]

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _unclear(self) -> NotProvenError:
        return NotProvenError(f"has a script that is not understood at {shown(self._text[max(self._at - 8, 0) :])}")
