"""Classifies a command's text as a read, a change or unknown."""

import tree_sitter
import tree_sitter_bash

from shmobster.gate.reading import Call, Effect, Reading, Word

_READERS = frozenset({"cat", "echo", "grep", "head", "ls", "pwd", "realpath", "tail", "tr", "true", "wc"})
_PLAIN = frozenset(
    {"program", "list", "pipeline", "command", "command_name", "word", "number", "raw_string", "redirected_statement"}
)


class Classifier:
    def __init__(self) -> None:
        self._parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))

    def classify(self, command: str) -> Reading:
        calls = []
        pending = [self._parser.parse(command.encode()).root_node]
        while pending:
            node = pending.pop()
            if node.type == "file_redirect" and node.children[0].type == "<" and node.child_count == 2:
                node = node.children[1]
            if node.has_error or node.type not in _PLAIN:
                return Reading(Effect.UNKNOWN, f"{node.type} is not understood", understood=False)
            if node.type == "command":
                program, *args = ((child.text or b"").decode() for child in node.named_children)
                effect, verb = (Effect.READ, "reads") if program in _READERS else (Effect.UNKNOWN, "is not known")
                calls.append(Call(program, tuple(map(Word, args)), effect=effect, reason=f"{program} {verb}"))
            pending += node.named_children
        worst = max(calls, key=lambda call: call.effect, default=Call("", effect=Effect.READ, reason="nothing runs"))
        return Reading(worst.effect, worst.reason, tuple(calls))
