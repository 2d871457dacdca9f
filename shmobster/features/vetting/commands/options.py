"""Tells a program's options from its operands.

The gate's reader asks what a word could turn into. This one keeps each word's place, so that it can be rewritten.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from shmobster.features.vetting.commands.words import Word


@dataclass(frozen=True)
class Arguments:
    options: tuple[tuple[str, Word | None], ...]
    operands: tuple[Word, ...]

    def has(self, *flags: str) -> bool:
        return any(flag in flags for flag, _ in self.options)

    def values(self, *flags: str) -> list[Word]:
        return [value for flag, value in self.options if flag in flags and value]

    def texts(self, *flags: str) -> list[str]:
        return [value.text for value in self.values(*flags)]

    def last(self, *flags: str, default: str = "") -> str:
        return [default, *self.texts(*flags)][-1]

    @property
    def verb(self) -> str:
        return self.operands[0].text if self.operands else ""

    def then(self, valued: Container[str], *, to_operand: bool = False) -> "Arguments":
        """Read on, after the subcommand that reading stopped at."""
        later = read_arguments(self.operands[1:], valued, to_operand=to_operand)
        return Arguments(self.options + later.options, later.operands)


def read_arguments(words: Sequence[Word], valued: Container[str], *, to_operand: bool = False) -> Arguments:
    """`valued` are the flags that take a value. With `to_operand`, all from the first operand on is left unread."""
    options: list[tuple[str, Word | None]] = []
    operands: list[Word] = []
    rest = iter(words)
    for word in rest:
        text = word.text
        if text == "--":
            operands += rest
        elif not text.startswith("-") or text == "-":
            operands += [word, *rest] if to_operand else [word]
        elif text.startswith("--") or text in valued:
            flag, equals, _ = text.partition("=")
            if equals:
                options.append((flag, _after(word, len(flag) + 1)))
            else:
                options.append((flag, next(rest, None) if flag in valued else None))
        else:
            for at, letter in enumerate(text[1:], 2):
                if f"-{letter}" in valued:
                    attached = _after(word, at + text.startswith("=", at))
                    options.append((f"-{letter}", attached if text[at:] else next(rest, None)))
                    break
                options.append((f"-{letter}", None))
    return Arguments(tuple(options), tuple(operands))


def _after(word: Word, length: int) -> Word:
    return replace(word, text=word.text[length:], prefix=word.text[:length])
