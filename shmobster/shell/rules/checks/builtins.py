"""The shell's builtins that set variables, and the commands whose output is known from their text."""

import re
from itertools import pairwise

from shmobster.shell.rules.use import NO_INPUT, NotProvenError, RuleState, Shape, Value, could_be_flag, literal, shown


def echo(use: RuleState) -> None:
    """Notes what `echo` prints, where its words tell."""
    if all(word.literal and not word.may_be_flag and "\\" not in word.text for word in use.words):
        text = " ".join(word.text for word in use.words)
        use.stdout = Value(_echoed_shape(text), text + "\n")


def _echoed_shape(text: str) -> Shape:
    if text.isdecimal():
        return Shape.NUMBERS
    return Shape.ANY if re.search(r"(^|\s)-|[*?['\"]", text) else Shape.NAMES


def nothing(use: RuleState) -> None:
    """Notes that the program prints nothing."""
    use.stdout = NO_INPUT


def cat(use: RuleState) -> None:
    """With no file, `cat` passes its input on."""
    if not use.words:
        use.stdout = use.stdin


def printf(use: RuleState) -> None:
    """Refuses `%n`, and notes what is printed where the words tell."""
    operands = use.arguments.operands
    has_values = len(operands) > 1 or not all(word.is_one_word for word in operands)
    if has_values and re.search(r"%[-+ #'*.\dhjlLtz]*n", literal(operands[0], "a format").replace("%%", "")):
        raise NotProvenError("sets a variable with `%n`")
    if operands and all(word.literal for word in operands):
        form, *values = (word.text for word in operands)
        if form == r"%s\n":
            use.stdout = Value(text="".join(f"{value}\n" for value in values))
        elif not re.search(r"%|\\[^n]", form):
            use.stdout = Value(text=form.replace(r"\n", "\n"))


def sets_variables(use: RuleState) -> None:
    """Notes the variables that `read` and its kin set."""
    for word in [*use.arguments.operands, *use.arguments.values("-a")]:
        if not literal(word, "a name").isidentifier():
            raise NotProvenError(f"is given {shown(word.text)}, which is not a plain name")
        use.sets.append(word.text)
        if use.program == "unset":  # it removes a function too, and uncovers the program of that name
            use.sets.append(f"{word.text}()")
    if use.program in ("mapfile", "readarray") or use.arguments.has("-a"):
        use.arrays += use.sets or ["MAPFILE"]


def test(use: RuleState) -> None:
    """`-v 'a[$(…)]'` runs code, so no two words may be able to become that."""
    for word in use.words:
        if not word.is_one_word and word.may_be_flag:
            raise could_be_flag(word)
    for word, following in pairwise(use.words):
        may_ask = word.text == "-v" if word.literal else word.may_be_flag
        if may_ask and (not following.literal or "[" in following.text):
            raise NotProvenError(f"may test the variable named by {shown(following.text)}, which could run code")
