"""Parses a command with tree-sitter-bash, and checks each token against the text.

tree-sitter gives the structure. A cursor follows it through the text by bash's own rules, so that every byte is
accounted for, and wherever the two disagree the command is not understood.
"""

import re

import tree_sitter
import tree_sitter_bash
from tree_sitter import Node

from shmobster.shell.syntax.commands import CommandReader, bare_text
from shmobster.shell.syntax.tolerant import TolerantReader
from shmobster.shell.syntax.tree import Compound, NotUnderstoodError, OverLimitError, Parts, Script, Statement
from shmobster.shell.syntax.words import WORD_ENDS

MAX_BYTES = 256 * 1024
MAX_NODES = 50_000
_PIECE = 1024
_MOST_PIECES = 20_000
_MOST_PIPES = 4000  # tree-sitter's time on a broken pipeline grows with the square of its length

_SIMPLE = frozenset({"command", "declaration_command", "unset_command", "variable_assignment", "variable_assignments"})
_REDIRECTS = frozenset({"file_redirect", "herestring_redirect"})
# tree-sitter groups these wrongly around redirects and heredocs, so they are read as one flat run.
_RUNS = frozenset({"program", "list", "pipeline", "redirected_statement", "negated_command", "heredoc_redirect"})
_SECTIONS = frozenset({"do_group", "elif_clause", "else_clause", "case_item"})
_BLOCKS = frozenset(
    {"subshell", "compound_statement", "if_statement", "while_statement", "for_statement", "case_statement"}
    | {"c_style_for_statement", "function_definition"}
)
_STATEMENTS = _SIMPLE | _RUNS | _BLOCKS | _REDIRECTS | {"test_command"}
_SKIPPED = frozenset({"comment", "heredoc_body", "heredoc_end", "\n"})
_JOINERS = frozenset({";", "&", "&&", "||", "|", "|&"})
# tree-sitter knows no `time` keyword, and trips over a heredoc that starts with a backslash. It is shown neither.
_TIMED = r"(?<![^\s;&|(])time(?: -p)? +(?=\([^)]|\{ |for |while )"
_TIME = re.compile(_TIMED)
_HIDDEN = re.compile(rf"{_TIMED}|(?<=\n)\\(?=[a-z])".encode())
_OPERATOR = re.compile(r";;&|;;|;&|&&|\|\||\|&|&>|[;&|()]")


class ShellParser:
    """Turns shell text into statements. It may be shared between threads."""

    def __init__(self) -> None:
        self._language = tree_sitter.Language(tree_sitter_bash.language())

    def parse_tolerantly(self, source: bytes, *, depth: int = 0, posix: bool = False) -> tuple[Script, str]:
        """The statements; and, if they are only a best guess, what was not understood."""
        try:
            return self.parse(source, depth=depth, posix=posix), ""
        except NotUnderstoodError as error:
            return TolerantReader(source, depth, posix=False).read_program(), str(error)

    def parse(self, source: bytes, *, depth: int = 0, posix: bool = False, offset: int | None = 0) -> Script:
        """The statements, or NotUnderstoodError. With `posix`, syntax that sh reads differently is not accepted."""
        if len(source) > MAX_BYTES:
            raise OverLimitError(f"the command is longer than {MAX_BYTES // 1024} KiB")
        if b"\0" in source or b"\x01" in source or b"\x7f" in source:  # bash uses these bytes internally
            raise NotUnderstoodError("the command holds a control character")
        root = self._tree(_HIDDEN.sub(_blank, source)).root_node
        if root.descendant_count > MAX_NODES:
            raise OverLimitError(f"the command has more than {MAX_NODES:,} words and operators")
        return _Follower(self, root, source, depth, posix, offset).read_program()

    def _tree(self, source: bytes) -> tree_sitter.Tree:
        """On some input tree-sitter goes over the text again and again. Served in pieces, it can be cut off."""
        parser = tree_sitter.Parser(self._language)
        if len(source) <= _PIECE:
            return parser.parse(source)
        if source.count(b"|") > _MOST_PIPES:
            raise NotUnderstoodError(f"the command holds more than {_MOST_PIPES:,} `|` characters")
        allowance = _MOST_PIECES

        def serve(offset: int, _: object) -> bytes:
            nonlocal allowance
            allowance -= 1
            return source[offset : offset + _PIECE] if allowance > 0 else b""

        tree = parser.parse(serve)
        if allowance <= 0:
            raise NotUnderstoodError("the shell syntax is too tangled to be understood")
        return tree


def _blank(found: re.Match[bytes]) -> bytes:
    return b"_" if found[0] == b"\\" else b" " * len(found[0])


class _Follower(CommandReader):
    def __init__(
        self, parser: ShellParser, root: Node, source: bytes, depth: int, posix: bool, offset: int | None
    ) -> None:
        super().__init__(source, depth, posix, offset)
        self._parser = parser
        self._root = root

    def read_program(self) -> Script:
        if self._root.has_error:
            node = self._root
            while faulty := next((child for child in node.children if child.has_error), None):
                node = faulty
            self.at = node.start_byte
            raise self.not_understood()
        script: Script = []
        self._read_run([self._root], script)
        self.skip_lines()
        if self.at < len(self.text) or self.heredocs:
            raise self.not_understood()
        return script

    def parse_apart(self, source: bytes, offset: int | None) -> Script:
        return self._parser.parse(source, depth=self.depth, posix=self.posix, offset=offset)

    def read_substitution(self) -> Script:
        opener = self._root.descendant_for_byte_range(self.at, self.at + 2)
        node = opener and opener.parent
        if not node or node.type not in ("command_substitution", "process_substitution"):
            raise self.not_understood("a substitution")
        outer, self.heredocs = self.heredocs, []
        self.at += 2
        script: Script = []
        with self.deeper():
            self._read_run(node.children[1:-1], script)
        self.skip_lines()
        if self.heredocs or not self.sees(")") or self.at + 1 != node.end_byte:
            raise self.not_understood("a substitution")
        self.at += 1
        self.heredocs = outer
        return script

    def _read_run(self, nodes: list[Node], script: Script) -> None:
        pending, is_negated = nodes[::-1], False
        while pending:
            node = pending.pop()
            kind = node.type
            if kind in _SKIPPED or node.end_byte <= self.at:
                continue
            if kind in _RUNS:
                pending += reversed(node.children)
            elif kind in _JOINERS and script:
                self._pass_token(node)
                script[-1].then = "|" if kind == "|&" else kind
            elif kind == "!":
                self._pass_token(node)
                is_negated = True
            else:
                self.skip_lines()
                if kind in _BLOCKS and self.take(_TIME):
                    self.needs_bash()
                self._move_to(node)
                script.append(self._read_statement(node, kind))
                script[-1].is_negated, is_negated = is_negated, False

    def _read_statement(self, node: Node, kind: str) -> Statement:
        if self.sees("(("):
            self.needs_bash()
            compound = Compound([(self.read_arithmetic(),)])
        elif kind == "test_command" and self.sees("[["):
            compound = self.read_test()
        elif kind in _BLOCKS:
            compound = Compound(bodies=[[]], is_subshell=kind == "subshell")
            with self.deeper():
                self._read_block(node, compound)
        else:
            statement = Statement(self.read_simple())
            if self.at < node.end_byte or self.at == node.start_byte:
                raise self.not_understood()
            return statement
        self.skip_blanks()
        while redirect := self.read_redirect():
            compound.redirects.append(redirect)
            self.skip_blanks()
        if self.at < node.end_byte:
            raise self.not_understood()
        return Statement(compound)

    def _read_block(self, block: Node, compound: Compound) -> None:
        for node in block.children:
            kind = node.type
            if kind in _SKIPPED or node.end_byte <= self.at:
                continue
            if kind in _SECTIONS:
                self._read_block(node, compound)
            elif kind in _STATEMENTS or (kind in _JOINERS and compound.bodies[-1]):
                self._read_run([node], compound.bodies[-1])
            elif kind == "((":
                self.needs_bash()
                self._move_to(node)
                compound.words.append((self.read_arithmetic(),))
            elif not node.is_named:
                if kind == "select":
                    raise self.not_understood()
                self._pass_token(node)
                compound.bodies.append([])
            else:
                self._move_to(node)
                self._place_word(self.read_word(), block.type, compound)
                if self.at < node.end_byte:
                    raise self.not_understood()

    def _place_word(self, word: Parts, kind: str, compound: Compound) -> None:
        if kind == "function_definition" and re.fullmatch(r"[\w-]+", bare_text(word)):
            compound.function = bare_text(word)
        elif kind == "for_statement" and compound.loop_variable is None and bare_text(word).isidentifier():
            compound.loop_variable = bare_text(word)
        elif compound.loop_variable or kind in ("case_statement", "case_item"):
            compound.words.append(word)
        else:
            raise self.not_understood()

    def _move_to(self, node: Node) -> None:
        if self.at != node.start_byte or self.sees("#"):
            self.skip_lines()
            if self.at != node.start_byte:
                raise self.not_understood()

    def _pass_token(self, node: Node) -> None:
        self._move_to(node)
        operator = _OPERATOR.match(self.text, self.at)
        whole = (
            operator.end() == node.end_byte if operator else self.text[node.end_byte : node.end_byte + 1] in WORD_ENDS
        )
        if not whole or (node.type == "!" and self.sees("!(")):
            raise self.not_understood()
        self.at = node.end_byte
