"""Programs that start another command."""

import re
from collections.abc import Iterable
from dataclasses import replace

from shmobster.shell.classification import Effect, Word
from shmobster.shell.rules.use import (
    RUNS_UNREAD_CODE,
    XARGS_INPUT,
    NotProvenError,
    RuleState,
    Shape,
    ShellScript,
    Started,
    literal,
    shown,
)

_ASSIGNMENT = re.compile(r"([^=]+)=")
_MODULES = {"pip": "pip", "json.tool": "json.tool", "platform": "platform.py", "site": "site.py"}
_PRINTS_SYS = re.compile(r"import sys; ?print\(sys\.\w+(, ?sys\.\w+)*\)|import platform; ?print\(platform\.\w+\(\)\)")
_TAR_LETTERS = re.compile(r"[tcxOvzjJa]*f?[tcxOvzjJa]*")


def fill_in(words: Iterable[Word], placeholder: str, *, dashless: bool, single: bool = True) -> tuple[Word, ...]:
    """The words, once a program such as xargs has put its input in place of the placeholder."""
    filled = []
    for word in words:
        if placeholder in word.text or not word.literal:
            before, found, _ = word.start.partition(placeholder)
            if not word.literal and placeholder.startswith(before):  # the rest of the placeholder may follow
                before = ""
            safe = (dashless and not before) if found else word.dashless and dashless
            word = Word(word.text, False, before, word.is_one_word and (single or not found), safe)
        filled.append(word)
    return tuple(filled)


def change_directory(use: RuleState, directory: Word) -> None:
    use.starts.append(Started((Word("cd"), directory)))


def command(use: RuleState) -> None:
    if use.arguments.has("-v", "-V"):
        use.starts.clear()


def env(use: RuleState) -> None:
    words = use.arguments.operands
    assigned = []
    for word in words:
        if not word.is_one_word or not (name := _ASSIGNMENT.match(word.start)):
            break
        assigned.append((name[1], word.after(name.end())))
    for directory in use.arguments.values("-C", "--chdir"):
        change_directory(use, directory)
    if rest := words[len(assigned) :]:
        use.starts.append(Started(tuple(rest), tuple(assigned), use.stdin))


def xargs(use: RuleState) -> None:
    arguments = use.arguments
    words = tuple(arguments.operands) or (Word("echo"),)
    replaces = [option for option in arguments.options if option.name in ("-I", "-i", "--replace")]
    by_line = replaces or arguments.has("-0", "--null")
    elsewhere = arguments.has("-a", "--arg-file", "-d", "--delimiter")
    dashless = not elsewhere and use.stdin.shape <= (Shape.PATHS if by_line else Shape.NAMES)
    if replaces:
        placeholder = literal(replaces[-1].value or Word("{}"), "a placeholder")
        words = fill_in(words, placeholder or "{}", dashless=dashless)
    if not replaces or arguments.has("-n", "-L", "-l", "--max-args", "--max-lines"):  # these can switch -I off
        words += (Word(XARGS_INPUT, literal=False, dashless=dashless),)
    use.starts.append(Started(words))


def shell(use: RuleState) -> None:
    arguments = use.arguments
    if arguments.operands and arguments.operands[0].start.startswith("+"):
        raise NotProvenError(f"has a flag that is not known to be harmless: {shown(arguments.operands[0].text)}")
    if arguments.has("-n"):
        return
    if arguments.has("-c") and arguments.operands:
        script = literal(arguments.operands[0], "a script")
    elif arguments.operands:
        raise NotProvenError(f"runs the script {shown(arguments.operands[0].text)}")
    else:
        script = use.input_text("commands")
        if script.strip().count("\n"):  # one of its commands could swallow part of the script, and change the rest
            use.doubt(NotProvenError("reads a script from the same input as the commands in it; use `-c`"))
    use.starts.append(ShellScript(script, posix=use.program != "bash"))


def evaluate(use: RuleState) -> None:
    use.starts.append(ShellScript(" ".join(literal(word, "a script") for word in use.words), posix=True))


def watch(use: RuleState) -> None:
    words = use.arguments.operands
    if use.arguments.has("-x", "--exec") and words:
        use.starts.append(Started(tuple(words)))
    else:
        use.starts.append(ShellScript(" ".join(literal(word, "a command") for word in words), posix=True))


def python(use: RuleState) -> None:
    words = use.words
    while words and words[0].literal and re.fullmatch(r"-[BIusSE]+", words[0].text):
        words = words[1:]
    if len(words) > 1 and words[0] == Word("-m") and words[1].literal and words[1].text in _MODULES:
        use.starts.append(Started((Word(_MODULES[words[1].text]), *words[2:])))
    elif not (len(words) == 2 and words[0] == Word("-c") and words[1].literal and _PRINTS_SYS.fullmatch(words[1].text)):
        raise NotProvenError(RUNS_UNREAD_CODE)


def tar(use: RuleState) -> None:
    """Rewrites the old style, `tar tvf a.tar`, with a dash, so that one rule reads both."""
    words = use.words
    if words and words[0].literal and not words[0].may_be_flag:
        letters = words[0].text
        if not _TAR_LETTERS.fullmatch(letters):
            raise NotProvenError(f"is not only listing with {shown(letters)}", Effect.MUTATE)
        words = (replace(words[0], text="-" + letters.replace("f", "") + "f" * ("f" in letters)), *words[1:])
    use.words = words
