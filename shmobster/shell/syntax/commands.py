"""Reads one command's words, assignments, redirects and heredocs."""

import re
from abc import ABC
from typing import NamedTuple

from shmobster.shell.syntax.tree import Arithmetic, Assignment, Compound, Parts, Redirect, Simple, Text
from shmobster.shell.syntax.words import WordReader

DECLARATIONS = frozenset({"export", "local", "declare", "typeset", "readonly"})

_KEYWORDS = re.compile(r"if|then|elif|else|fi|case|esac|for|select|while|until|do|done|in|function|coproc|[{}!]|\[\[")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=", re.ASCII)
_REDIRECT = re.compile(r"([0-9]?)(<<<|<<-|<<|<>|<&|>>|>\||>&|[<>](?!\())|&>>?")
_DELIMITER = re.compile(r"""(?:'[\w .-]+'|"[\w .-]+"|\\?[\w.-]+)(?=[ \t\n;&|)<>])""", re.ASCII)
_ANY_DELIMITER = re.compile(r"""(?:'[^'\n]*+'|"[^"\n]*+"|[^\s;&|()<>])*+""")
_TEST_OPERATOR = re.compile(r"&&|\|\|?|[()]|[<>](?!\()")
_COMPARISONS = frozenset({"-eq", "-ne", "-lt", "-le", "-gt", "-ge"})


class _Heredoc(NamedTuple):
    redirect: Redirect
    delimiter: str
    expands: bool


def bare_text(word: Parts) -> str:
    """The word, if it has no quotes or expansions."""
    return word[0].text if len(word) == 1 and isinstance(word[0], Text) and not word[0].quoted else ""


class CommandReader(WordReader, ABC):
    """A cursor that reads simple commands. A subclass finds the structure around them."""

    def __init__(self, source: bytes, depth: int, posix: bool, offset: int | None = 0) -> None:
        super().__init__(source, depth, posix, offset)
        self.heredocs: list[_Heredoc] = []  # opened on this line; their bodies follow it

    def skip_lines(self) -> None:
        """Moves to the next token: past blanks, comments, line ends and the heredoc bodies that follow them."""
        while True:
            self.skip_blanks()
            if self.sees("#"):
                end = self.text.find("\n", self.at)
                self.at = len(self.text) if end < 0 else end
            if not self.sees("\n"):
                return
            self.at += 1
            opened, self.heredocs = self.heredocs, []
            for heredoc in opened:
                self._read_heredoc(heredoc)

    def read_simple(self) -> Simple:
        """Reads up to the next operator or line end."""
        command = Simple()
        declares = after_redirect = False
        while True:
            self.skip_blanks()
            start = self.at
            if redirect := self.read_redirect():
                command.redirects.append(redirect)
                after_redirect = bool(command.words)
            elif (declares or not command.words) and (name := self.take(_ASSIGNMENT)):
                (command.declared if declares else command.assignments).append(self._read_assignment(name))
            elif self.sees("#") or not (word := self.read_word()):
                return command
            else:
                if not command.words:
                    if _KEYWORDS.fullmatch(bare_text(word)):
                        self.tolerate(f"`{bare_text(word)}` in this place")
                    declares = bare_text(word) in DECLARATIONS
                if self.sees("<", ">") and re.fullmatch(r"\d+|\{.*\}", _outline(word)):
                    self.tolerate("a redirect's descriptor")
                    continue
                command.words.append(word)
                command.is_interrupted = after_redirect
                if self.offset is not None:
                    command.spans.append((self.offset + start, self.offset + min(self.at, len(self.text))))

    def read_redirect(self) -> Redirect | None:
        """Reads a redirect, if one is at the cursor. A heredoc's body is filled in at the end of the line."""
        found = self.take(_REDIRECT)
        if not found:
            return None
        redirect = Redirect(found[1] or "", found[2] or found[0], ())
        if redirect.operator in ("&>", "&>>", "<<<"):
            self.needs_bash()
        self.skip_blanks()
        if redirect.operator in ("<<", "<<-"):
            if not _DELIMITER.match(self.text, self.at):
                self.tolerate("a heredoc's delimiter")
            written = found[0] if (found := self.take(_ANY_DELIMITER)) else ""
            delimiter = re.sub(r"""['"\\]""", "", written)
            self.heredocs.append(_Heredoc(redirect, delimiter, expands=delimiter == written))
            return redirect
        redirect.target = () if self.sees("#") else self.read_word()
        if not redirect.target:
            self.tolerate("a redirect")
        return redirect

    def read_test(self) -> Compound:
        """Reads `[[ … ]]`, where the operands of `-eq` and its kin are arithmetic."""
        self.needs_bash()
        words: list[Parts] = []
        while not words or bare_text(words[-1]) != "]]":
            self.skip_blanks()
            if not self.take(_TEST_OPERATOR):
                if self.sees("#") or not (word := self.read_word()):
                    raise self.not_understood("a test")
                words.append(word)
        if bare_text(words[0]) != "[[":
            raise self.not_understood("a test")
        for index, operator in enumerate([bare_text(word) for word in words]):
            if operator in _COMPARISONS:
                for side in (index - 1, index + 1):
                    words[side] = (Arithmetic(operator, True, words[side]),)
            elif operator == "-v" and not bare_text(words[index + 1]).isidentifier():
                raise self.not_understood("a test of a computed name")
        return Compound(words)

    def _read_assignment(self, name: re.Match[str]) -> Assignment:
        if name[2]:
            self.needs_bash()
        if not self.sees("("):
            return Assignment(name[1], (self.read_word(),), appends=bool(name[2]))
        self.needs_bash()
        self.at += 1
        values = []
        self.skip_lines()
        while True:
            if self.sees("["):
                self.tolerate("an array")
            if not (word := self.read_word()):
                break
            values.append(word)
            self.skip_lines()
        if not self.sees(")"):
            self.tolerate("an array")
        self.at += 1
        if self.read_word():
            self.tolerate("an array")
        return Assignment(name[1], tuple(values), is_array=True, appends=bool(name[2]))

    def _read_heredoc(self, heredoc: _Heredoc) -> None:
        strips_tabs = heredoc.redirect.operator == "<<-"
        # Inside a substitution, bash also ends a heredoc at a line such as `EOF)`.
        indent = r"\t*" if strips_tabs else ""
        line = rf"^{indent}{re.escape(heredoc.delimiter)}(.*\).*)?$"
        last = re.compile(line, re.MULTILINE).search(self.text, self.at)
        if not last or last[1] or (heredoc.expands and "\\\n" in self.text[self.at : last.start()]):
            self.tolerate("a heredoc")
        body = self.read_heredoc_body(last.start() if last else len(self.text), expands=heredoc.expands)
        heredoc.redirect.target = _without_leading_tabs(body) if strips_tabs else body
        self.at = last.end() - len(last[1] or "") if last else len(self.text)


def _outline(word: Parts) -> str:
    return "".join(part.text if isinstance(part, Text) and not part.quoted else "?" for part in word)


def _without_leading_tabs(body: Parts) -> Parts:
    parts = list(body)
    for index, part in enumerate(parts):
        if isinstance(part, Text):
            text = part.text if index else part.text.lstrip("\t")
            parts[index] = Text(re.sub(r"\n\t+", "\n", text), True)
    return tuple(parts)
