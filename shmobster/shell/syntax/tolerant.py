"""Reads shell text that the strict parser does not accept, so that odd syntax hides no program from the checks.

It uses the strict parser's own reader for words, redirects and heredocs, and steps over what that cannot read.
Nothing that is read this way is ever taken for a read.
"""

import re

from shmobster.shell.syntax.commands import CommandReader, bare_text
from shmobster.shell.syntax.tree import (
    Compound,
    NotUnderstoodError,
    OverLimitError,
    Parameter,
    Part,
    Script,
    Simple,
    Statement,
    Text,
)

_MOST_SKIPS = 2000
_END = r"(?![^\s;&|()<>])"
_JOINER = re.compile(r";;&?|;&|&&|\|\||\|&?|&(?!>)|;")
_KEYWORD = re.compile(
    rf"(?:if|then|elif|else|fi|while|until|do|done|!|time(?: +-p)?(?= +[({{])|coproc(?: +\w+(?= +\{{))?"
    rf"|function +[\w:.-]+(?: *\(\))?){_END}|[\w:.-]+ *\( *\)"
)
_OPENER = re.compile(rf"\(|\{{{_END}")
_LOOP = re.compile(r"(?:for|select) +(?:(\w+)(?:\s+in\b)?|(?=\(\())")
_CASE, _ESAC = re.compile(rf"case{_END}"), re.compile(rf"esac{_END}")
_CASE_PATTERN = re.compile(r"\s*(?:in\s)?\s*\(?[^)\n;]{1,500}\)")
_EXTENDED_GLOB = re.compile(r"(?<=[?*+@!])\([^()\n$`]{0,500}\)")
_ANSI_C = re.compile(r"\$'((?:[^'\\]|\\.)*+)'", re.DOTALL)
_PLAIN = re.compile(r"[^$`(){}\[\]]+")
_CLOSERS = {"(": ")", "{": "}", "[": "]"}


class TolerantReader(CommandReader):
    """Finds the simple commands in any text. Loops and branches are flattened."""

    _skips = 0

    def read_program(self) -> Script:
        """Reads all of the text."""
        return self._read_until("")

    def not_understood(self, what: str = "the shell syntax") -> NotUnderstoodError:
        self._skips += 1
        if self._skips > _MOST_SKIPS:
            raise OverLimitError(f"the command has more than {_MOST_SKIPS:,} parts that are not understood")
        return super().not_understood(what)

    def tolerate(self, what: str) -> None:
        self.not_understood(what)

    def parse_apart(self, source: bytes, offset: int | None) -> Script:
        return TolerantReader(source, self.depth, False, offset).read_program()

    def read_substitution(self) -> Script:
        self.at += 2
        with self.deeper():
            return self._read_until(")")

    def read_expansion(self, *, quoted: bool) -> Part:
        start = self.at
        try:
            return super().read_expansion(quoted=quoted)
        except NotUnderstoodError:
            self.at = start
        if ansi := self.take(_ANSI_C):
            return Text(ansi[1].encode("latin-1").decode("unicode_escape", errors="replace"), True)
        self.at += 1
        if self.text[start] == "`" or not self.sees(*_CLOSERS):
            return Text("", True)
        with self.deeper():
            inner = self._read_bracketed()
        return Parameter(self.since(start), quoted, "_", "?", tuple(inner))

    def read_extended_glob(self) -> str:
        return found[0] if (found := self.take(_EXTENDED_GLOB)) else ""

    def _read_bracketed(self) -> list[Part]:
        """Steps to the matching bracket, and returns the expansions on the way."""
        parts: list[Part] = []
        awaited: list[str] = []
        while self.at < len(self.text):
            if self.sees("$", "`"):
                parts.append(self.read_expansion(quoted=True))
            elif not self.take(_PLAIN):
                char = self.text[self.at]
                self.at += 1
                if char in _CLOSERS:
                    awaited.append(_CLOSERS[char])
                elif char == awaited[-1]:
                    awaited.pop()
                    if not awaited:
                        break
        return parts

    def _read_until(self, closer: str) -> Script:
        script: Script = []
        open_cases = 0
        while True:
            self.skip_lines()
            if self.at >= len(self.text):
                return script
            if closer and self.sees(closer):
                self.at += 1
                return script
            if joiner := self.take(_JOINER):
                if open_cases and joiner[0].startswith((";;", ";&")):
                    self._skip_case_pattern()
                elif script and joiner[0][-1] != ";":
                    script[-1].then = "|" if joiner[0] == "|&" else joiner[0]
            elif self.take(_CASE):
                self.skip_blanks()
                script.append(Statement(Compound([self.read_word()])))
                self._skip_case_pattern()
                open_cases += 1
            elif self.take(_ESAC):
                open_cases -= bool(open_cases)
            elif not self.take(_KEYWORD):
                start = self.at
                script.append(Statement(self._read_command()))
                if self.at == start:
                    self.tolerate("an operator")
                    self.at += 1

    def _skip_case_pattern(self) -> None:
        self.skip_lines()
        if not _ESAC.match(self.text, self.at):
            self.take(_CASE_PATTERN)

    def _read_command(self) -> Simple | Compound:
        if loop := self.take(_LOOP):
            return Compound(self.read_simple().words, loop_variable=loop[1]) if loop[1] else Compound()
        if self.sees("((", "[[ "):
            return Compound([tuple(self._read_bracketed())])
        if opener := self.take(_OPENER):
            with self.deeper():
                return Compound(bodies=[self._read_until(_CLOSERS[opener[0]])], is_subshell=opener[0] == "(")
        command = self.read_simple()
        return Compound() if command.words and bare_text(command.words[0]) == "}" else command
