"""Programs that start another command."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from shmobster.shell.classification import Effect, Option, Word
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
    """Notes that what the program starts runs in another directory."""
    use.starts.append(Started((Word("cd"), directory)))


def command(use: RuleState) -> None:
    """`command -v` starts nothing."""
    if use.arguments.has("-v", "-V"):
        use.starts.clear()


def env(use: RuleState) -> None:
    """`env` starts what follows its assignments."""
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
    """`xargs` starts its words, with its input put in or added."""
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
    """A shell runs the text after `-c`, a file, or its input."""
    arguments, posix = use.arguments, use.program != "bash"
    if arguments.operands and arguments.operands[0].start.startswith("+"):
        raise NotProvenError(f"has a flag that is not known to be harmless: {shown(arguments.operands[0].text)}")
    if arguments.has("-n"):
        return
    if arguments.has("-c") and arguments.operands:
        _run_script(use, arguments.operands[:1], posix=posix)
    elif arguments.operands and not (arguments.has("-s") or arguments.operands == [Word("-")]):
        raise NotProvenError(f"runs the script {shown(arguments.operands[0].text)}")
    elif use.stdin.written:
        _run_script(use, [Word(use.stdin.written, literal=False)], posix=posix)
    else:
        script = use.input_text("commands")
        if script.strip().count("\n"):  # one of its commands could swallow part of the script, and change the rest
            use.doubt(NotProvenError("reads a script from the same input as the commands in it; use `-c`"))
        use.starts.append(ShellScript(Word(script), posix))


def evaluate(use: RuleState) -> None:
    """`eval` runs its words as a script."""
    _run_script(use, use.words)


def watch(use: RuleState) -> None:
    """`watch` hands its words to sh, unless it is told to start them itself."""
    words = use.arguments.operands
    if use.arguments.has("-x", "--exec") and words:
        use.starts.append(Started(tuple(words)))
    else:
        _run_script(use, words)


def ssh(use: RuleState) -> None:
    """ssh joins its words, and the other machine's shell reads them again."""
    if not isinstance(use.launches, Started):
        raise NotProvenError("opens a shell on another machine")
    use.launches = ShellScript(_joined(use.launches.words), posix=True)


def container_exec(use: RuleState) -> None:
    """kubectl takes flags from anywhere before `--`, so only what follows that is surely the command."""
    started = use.launches.words if isinstance(use.launches, Started) else ()
    if not started or use.words[-len(started) - 1 :] != (Word("--"), *started):
        raise NotProvenError("is not given its command after `--`")


def python(use: RuleState) -> None:
    """Python only reads when it runs a module that has a rule, or prints a fact about itself."""
    words = use.words
    while words and words[0].literal and re.fullmatch(r"-[BIusSE]+", words[0].text):
        words = words[1:]
    if len(words) > 1 and words[0] == Word("-m") and words[1].literal and words[1].text in _MODULES:
        use.starts.append(Started((replace(words[1], text=_MODULES[words[1].text], position=()), *words[2:])))
    elif not (len(words) == 2 and words[0] == Word("-c") and words[1].literal and _PRINTS_SYS.fullmatch(words[1].text)):
        _launch_module(use)
        raise NotProvenError(RUNS_UNREAD_CODE)


def _launch_module(use: RuleState) -> None:
    operands = use.arguments.operands
    for at, word in enumerate(use.words[: len(use.words) - len(operands)]):
        if found := re.fullmatch(r"-[BIusSEOqbv]*m(.*)", word.text):
            words = (*([Word(found[1])] if found[1] else []), *use.words[at + 1 :])
            use.launches = Started(words) if words else None
            use.arguments.options.append(Option("-m"))
            return


def _run_script(use: RuleState, words: Sequence[Word], *, posix: bool = True) -> None:
    script = _joined(words)
    if script.literal or not re.fullmatch(r"\$\w+|\$[({].*[)}]|`.*`", script.text, re.DOTALL):
        use.starts.append(ShellScript(script, posix))
    literal(script, "a script")


def _joined(words: Sequence[Word]) -> Word:
    return words[0] if len(words) == 1 else Word(" ".join(w.text for w in words), all(w.literal for w in words))


def tar(use: RuleState) -> None:
    """Rewrites the old style, `tar tvf a.tar`, with a dash, so that one rule reads both."""
    words = use.words
    if words and words[0].literal and not words[0].may_be_flag:
        letters = words[0].text
        if not _TAR_LETTERS.fullmatch(letters):
            raise NotProvenError(f"is not only listing with {shown(letters)}", Effect.MUTATE)
        words = (replace(words[0], text="-" + letters.replace("f", "") + "f" * ("f" in letters)), *words[1:])
    use.words = words
