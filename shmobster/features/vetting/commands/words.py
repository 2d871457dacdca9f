"""The simple commands in a shell script, with the place of each word, so that a word can be replaced.

The gate's own reading keeps no places, and gives up on the half-formed commands that prose holds.
"""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

from tree_sitter import Node

from shmobster.features.vetting.findings import CheckError
from shmobster.shell.syntax.parser import ShellParser
from shmobster.shell.syntax.tree import NotUnderstoodError


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


Span = tuple[int, int]  # in bytes
Position = tuple[Span, ...]  # the quoted scripts that hold it, outermost first, and then its own span
SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "fish"})
_WRAPPERS = word_set("""
    sudo doas env timeout time nice ionice nohup setsid stdbuf command exec xargs flock retry corepack busybox conda
    mamba micromamba pipenv pdm hatch docker podman kubectl ssh cmd find watch
""")
_EXPANDS = re.compile(r"""'[^']*'|\\.|"(?:\\.|[^"\\$`])*"|([$`]|^[<>]\()""", re.DOTALL)
_MAX_NESTING = 4


@dataclass(frozen=True)
class Word:
    text: str  # quotes removed
    literal: bool = True
    position: Position = ()  # empty: it cannot be replaced
    prefix: str = ""  # for the value in `--flag=value`: what stands before it

    @property
    def program(self) -> str:
        return posixpath.basename(self.text.replace("\\", "/")).removesuffix(".exe").removesuffix(".cmd")


@dataclass(frozen=True)
class Command:
    words: tuple[Word, ...]  # never empty
    assignments: tuple[str, ...] = ()  # NAME=value
    position: Position = ()
    piped_to: tuple[tuple[Word, ...], ...] = ()  # the later stages of its pipeline
    argument_of: tuple[Word, ...] = ()  # the command that takes its output through $(…) or <(…)
    writes: tuple[str, ...] = ()  # the files that its output is redirected to


def starts(words: tuple[Word, ...], programs: re.Pattern[str]) -> tuple[Word, ...]:
    """The words from the one that starts one of `programs`, at once or through a wrapper. Empty if none does."""
    reach = words if words and words[0].program in _WRAPPERS else words[:1]
    return next((words[at:] for at, word in enumerate(reach) if programs.fullmatch(word.program)), ())


def commands_in(script: str, within: Position | None = (), depth: int = 0) -> Iterator[Command]:
    """In the order written, including those inside `sh -c`, `eval` and a here-document that a shell reads."""
    source = script.encode(errors="replace")
    try:
        root = ShellParser().tree(source).root_node
    except NotUnderstoodError as error:
        raise CheckError(f"its commands were not read: {error}") from error
    reader = _Reader(source, within)
    pending: list[tuple[Node, _Setting]] = [(root, _Setting())]
    while pending:
        node, setting = pending.pop()
        words: tuple[Word, ...] = ()
        if node.type in ("command", "declaration_command") and (command := reader.command(node, setting)):
            yield command
            words = command.words
            for inner in _scripts(command, setting) if depth < _MAX_NESTING else ():
                yield from commands_in(inner.text, (inner.literal and inner.position) or None, depth + 1)
        pending += reversed(list(reader.children(node, setting, words)))


def rewrite(script: str, edits: Mapping[Position, str]) -> str:
    """Put shell text in the given places."""
    source = script.encode(errors="replace")
    by_span: dict[Span, dict[Position, str]] = defaultdict(dict)
    for position, text in edits.items():
        by_span[position[0]][position[1:]] = text
    pieces, done = [], 0
    for (start, end), inside in sorted(by_span.items()):
        if start >= done:
            new = inside[()] if () in inside else shlex.quote(rewrite(_unquote(source[start:end].decode()), inside))
            pieces += [source[done:start].decode(), new]
            done = end
    return "".join([*pieces, source[done:].decode()])


def _unquote(raw: str) -> str:
    if not re.search(r"""['"\\]""", raw):
        return raw
    try:
        return " ".join(shlex.split(raw.replace("\\\n", "")))
    except ValueError:
        return raw


@dataclass(frozen=True)
class _Setting:
    """What the syntax around a command does with it."""

    piped_to: tuple[tuple[Word, ...], ...] = ()
    argument_of: tuple[Word, ...] = ()
    redirects: tuple[Node, ...] = ()


def _scripts(command: Command, setting: _Setting) -> Iterator[Word]:
    if command.words[0].text == "eval":
        rest = command.words[1:]
        yield rest[0] if len(rest) == 1 else Word(" ".join(word.text for word in rest))
    shell = starts(command.words, re.compile("|".join(SHELLS)))
    for flag, script in pairwise(shell):
        if re.fullmatch(r"-[a-z]*c[a-z]*", flag.text) and not script.text.startswith(("$(", "`")):
            yield script
    for redirect in setting.redirects if shell else ():
        bodies = (part for part in redirect.children if part.type == "heredoc_body")
        yield from (Word((body.text or b"").decode()) for body in bodies)
    if command.words[0].text in ("echo", "printf") and any(s[0].program in SHELLS for s in command.piped_to if s):
        yield Word(" ".join(word.text for word in command.words[1:]))


@dataclass(frozen=True)
class _Reader:
    source: bytes
    within: Position | None

    def children(self, node: Node, setting: _Setting, words: tuple[Word, ...]) -> Iterator[tuple[Node, _Setting]]:
        children = node.named_children
        if node.type == "pipeline":
            stages = [self._stage(child) for child in children]
            for at, child in enumerate(children, 1):
                later = (*stages[at : at + 8], *setting.piped_to[:8])
                yield child, _Setting(later, setting.argument_of, setting.redirects if at == len(children) else ())
        elif node.type == "redirected_statement":
            body, *redirects = children
            yield body, replace(setting, redirects=tuple(redirects))
            yield from ((redirect, _Setting(argument_of=self._stage(body))) for redirect in redirects)
        elif words:
            yield from ((child, _Setting(argument_of=words)) for child in children)
        else:
            # The grammar hangs a redirect on the whole of `a && b`, where the shell gives it to `b`.
            rest = replace(setting, redirects=())
            yield from ((child, setting if at == len(children) else rest) for at, child in enumerate(children, 1))

    def command(self, node: Node, setting: _Setting) -> Command | None:
        words, writes = self._words(node), []
        for redirect in (r for r in setting.redirects if r.type == "file_redirect"):
            # It also takes the words after a redirect's file for more files.
            target, *more = self._join(redirect.children_by_field_name("destination")) or [Word("")]
            words += more
            writes += [target.text] if re.match(rb"[1&]?>(?!&)", redirect.text or b"") else []
        assignments = [word.text for word in self._join([n for n in node.children if n.type == "variable_assignment"])]
        if not words:
            return None
        position = self._position(node.start_byte, node.end_byte)
        return Command(tuple(words), tuple(assignments), position, setting.piped_to, setting.argument_of, tuple(writes))

    def _stage(self, node: Node) -> tuple[Word, ...]:
        while node.type != "command" and node.named_child_count:
            node = node.named_children[0]
        return tuple(self._words(node))

    def _words(self, node: Node) -> list[Word]:
        skipped = ("variable_assignment", "file_redirect", "herestring_redirect", "comment")
        return self._join([child for child in node.children if child.type not in skipped])

    def _join(self, nodes: list[Node]) -> list[Word]:
        spans: list[Span] = []
        for node in nodes:
            if spans and self.source[spans[-1][1] : node.start_byte] in (b"", b"\\\n"):
                spans[-1] = spans[-1][0], node.end_byte
            else:
                spans.append((node.start_byte, node.end_byte))
        return [self._word(*span) for span in spans]

    def _word(self, start: int, end: int) -> Word:
        # No word that matters is longer, and nested substitutions would each be copied whole.
        raw = self.source[start : min(end, start + 20_000)].decode(errors="replace")
        literal = end - start <= 20_000 and not any(_EXPANDS.findall(raw))
        return Word(_unquote(raw), literal, self._position(start, end))

    def _position(self, start: int, end: int) -> Position:
        return () if self.within is None else (*self.within, (start, end))
