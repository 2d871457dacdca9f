"""find's expressions, and the commands that find and fd start."""

import re

from shmobster.shell.classification import Effect, Word
from shmobster.shell.rules.checks.wrappers import change_directory, fill_in
from shmobster.shell.rules.use import NotProvenError, RuleState, Shape, Started, Value, could_be_flag, shown

_ALONE = re.compile(
    r"-(?:[HLPEXxa]|O\d|o|or|and|not|true|false|empty|readable|writable|executable|nouser|nogroup|prune|quit|print0?|ls"
    r"|depth|d|mount|xdev|follow|daystart|noleaf|(?:no)?warn|(?:no)?ignore_readdir_race)"
)
_WITH_VALUE = re.compile(
    r"-(?:i?(?:l?name|path|wholename|regex)|x?type|[acmB](?:time|min)|[ac]?newer|newer[aBcm][aBcmt]|used|size|perm|user"
    r"|group|[ug]id|links|inum|samefile|fstype|context|(?:min|max)depth|regextype|printf)"
)
_WRITES = frozenset({"-delete", "-fls", "-fprint", "-fprint0", "-fprintf"})
_STARTS = frozenset({"-exec", "-execdir", "-ok", "-okdir"})
_FD_STARTS = frozenset({"-x", "--exec", "-X", "--exec-batch"})


def check(use: RuleState) -> None:
    """Reads find's expression, and notes the commands that it starts."""
    pending = list(reversed(use.words))
    prints_paths = True
    while pending:
        word = pending.pop()
        if not word.may_be_flag:
            continue
        if not word.literal:
            use.doubt(could_be_flag(word))
        elif word.text in _WRITES:
            use.doubt(NotProvenError(f"makes changes with `{word.text}`", Effect.MUTATE))
        elif word.text in _STARTS:
            _start(use, word.text, pending)
        elif _WITH_VALUE.fullmatch(word.text):
            if pending and not (value := pending.pop()).is_one_word and (value.may_be_flag or not value.prefix):
                use.doubt(could_be_flag(value))
        elif not _ALONE.fullmatch(word.text):
            use.doubt(NotProvenError(f"has a test that is not known to be harmless: {shown(word.text)}"))
        prints_paths &= word.text not in ("-printf", "-ls", *_STARTS)
    if prints_paths:
        use.stdout = Value(Shape.PATHS)


def _start(use: RuleState, action: str, pending: list[Word]) -> None:
    words: list[Word] = []
    batch = False
    while pending and (word := pending.pop()) != Word(";"):
        if batch := word == Word("+") and words[-1:] == [Word("{}")] and action.startswith("-exec"):
            break
        words.append(word)
    for index, word in enumerate(words):
        # A word that turned out to be `;` would end the command, and hand the rest back to find.
        if not word.literal and word.prefix in ("", ";", "+", "{", "{}"):
            rest = words[index + word.single :]
            if any(later.may_be_flag and (not later.literal or later.text in _WRITES | _STARTS) for later in rest):
                use.doubt(could_be_flag(word))
            break
    if action.endswith("dir"):
        change_directory(use, Word("{}", literal=False, single=True, dashless=True))
    if words:
        use.starts.append(Started(fill_in(words, "{}", dashless=True, single=not batch)))


def fd(use: RuleState) -> None:
    """Takes the command out of the words, and leaves the rest for the rule's flags."""
    at = next((index for index, word in enumerate(use.words) if word.literal and word.text in _FD_STARTS), None)
    if at is None:
        return
    words = use.words[at + 1 :]
    if words[-1:] == (Word(";"),):
        words = words[:-1]
    if not words or any(not word.literal or word.text == ";" for word in words):
        raise NotProvenError("starts a command whose end is not clear")
    single = use.words[at].text in ("-x", "--exec")
    # fd puts `./` before a whole path, but not before the parts that `{/}` and its kin give.
    whole = all("{" not in word.text.replace("{}", "") for word in words)
    whole &= not any(word.start.startswith("--strip") for word in use.words)
    filled = fill_in(words, "{", dashless=whole, single=single)
    if not any(re.search(r"\{(|/|//|\.|/\.)\}", word.text) for word in words):
        filled += (Word("{}", literal=False, single=single, dashless=whole),)
    use.starts.append(Started(filled))
    use.words = use.words[:at]
