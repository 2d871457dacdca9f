"""Short ids. No look-alike characters, and a check character: one wrong or swapped letter is never another id."""

import secrets
from collections.abc import Sequence

ALPHABET = "23456789abcdefghjkmnpqrstuvwxyz"  # 31, a prime, so the weighted sum catches every such slip
LENGTH = 6


def spell(digits: Sequence[int]) -> str:
    check = sum(weight * digit for weight, digit in enumerate(digits, 1)) % len(ALPHABET)
    return "".join(ALPHABET[digit] for digit in (*digits, check))


def new_id() -> str:
    return spell([secrets.randbelow(len(ALPHABET)) for _ in range(LENGTH - 1)])


def is_id(word: str) -> bool:
    """Whether the word is spelled as an id is, with the right check character."""
    return len(word) == LENGTH and set(word) <= set(ALPHABET) and spell([*map(ALPHABET.index, word[:-1])]) == word
