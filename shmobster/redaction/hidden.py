"""Characters that a model reads and a person does not see.

Many of them also have honest uses: they join emoji, shape Persian and Sinhala, and set the direction of Hebrew.
So each run of them is judged by what stands around it.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator

# Controls, and what Unicode calls default-ignorable. Tabs and line ends are not among them.
_RUN = re.compile(
    "[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff]+"
)
_RIGHT_TO_LEFT = re.compile("[\u0590-\u061b\u061d-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U0001e800-\U0001efff]")
_SHAPED = re.compile("[\u0590-\u109f\u1700-\u1cff\ua800-\uabff\ufb1d-\ufdff\ufe70-\ufefc\U00010a00-\U00011fff]")
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_IDEOGRAPH = re.compile("[\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]")
_EMOJI = re.compile("[\xa9\xae\u203c\u2049\u2122-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]")
_FLAG = re.compile("(?:gb(?:eng|sct|wls|nir)|(?:us|ca)[a-z]{2})\x7f")
# Words set in their own direction. With no quote or operator inside, they cannot rearrange a command.
_WORDS = "[\\w\u0590-\u08ff\u200c .,:!?/@+-]{1,200}"
_OPENS, _CLOSES = "\u202a\u202b\u2066\u2067\u2068", "\u202c\u2069"
_SPAN_AHEAD, _SPAN_BEHIND = re.compile(f"{_WORDS}[{_CLOSES}]"), re.compile(f"[{_OPENS}]{_WORDS}\\Z")
_NEARBY = 202
_STRETCH = 1 << 16
_PLAIN = bytes(point for point in range(128) if not _RUN.match(chr(point)))
# Seen, but not for what they are: a return overwrites its line, and a false space fakes the start of a comment.
_MISLEADING = re.compile("\r(?!\n)|[\x0c\u2028\u2029]|[\xa0\u2000-\u200a\u202f\u205f\u2800\u3000](?=#)")
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,32}[A-Za-z]")
_QUOTED = re.compile("⟦hidden text: [^⟦⟧]*⟧")
_TAGS = range(0xE0000, 0xE0080)


def strip_hidden(text: str) -> str:
    """For a model. Hidden text that was decoded for people is dropped too, so reading a thread cannot bring it back."""
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    if "⟦" in text:
        text = _QUOTED.sub("⟦hidden text⟧", text)
    return _replace(text, lambda run: "", _is_hyphenation)


def reveal_hidden(text: str) -> str:
    """For people: each hidden character is named, and what a run of them spells is quoted."""
    text = _replace(text, _describe, lambda run: run.start() == 0 and run[0] == "\ufeff")
    if "\r" in text or "\x0c" in text or not text.isascii():
        text = _MISLEADING.sub(lambda found: _describe(found[0]), text)
    return text


def hidden_runs(text: str) -> Iterator[re.Match[str]]:
    """The runs of hidden characters that have no honest use where they stand."""
    return (run for run in _runs(text) if not _is_honest(run) and not _is_hyphenation(run))


def stripped_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where the colour codes and characters are that `strip_hidden` takes out. They may overlap."""
    return (found.span() for found in (*_COLOUR.finditer(text), *hidden_runs(text)))


def quote_hidden(decoded: str) -> str:
    """Marks text that was hidden, so that people see it and `strip_hidden` keeps it from a model."""
    return f"⟦hidden text: {re.sub('[⟦⟧]', ' ', decoded)}⟧"


def decode_hidden(run: str) -> str:
    """What hidden characters spell, as tags, as bytes in variation selectors, or as digits. Empty if nothing."""
    points = [ord(character) for character in run]
    if tags := "".join(chr(point - _TAGS.start) for point in points if point in _TAGS):
        return "".join(filter(str.isprintable, tags.replace("\n", " ")))
    symbols = sorted(set(points))
    selected = [p - 0xFE00 if p < 0xFE10 else p - 0xE0100 + 16 for p in points if p >> 4 == 0xFE0 or p >= 0xE0100]
    readings = [bytes(value for value in selected if value < 256)]
    if len(readings[0]) == len(points) and max(readings[0], default=0) < 16:
        readings.append(bytes(high << 4 | low for high, low in zip(selected[::2], selected[1::2], strict=False)))
    if len(symbols) == 2:
        for one in symbols:
            bits = "".join("01"[point == one] for point in points)
            readings.append(bytes(int(bits[at : at + 8], 2) for at in range(0, len(bits) - 7, 8)))
    texts = (reading.decode(errors="replace") for reading in readings)
    return next((text for text in texts if len(text) > 1 and text.isprintable() and "\ufffd" not in text), "")


def _replace(text: str, change: Callable[[str], str], spare: Callable[[re.Match[str]], bool]) -> str:
    pieces, done = list[str](), 0
    for run in _runs(text):
        if not _is_honest(run) and not spare(run):
            pieces += text[done : run.start()], change(run[0])
            done = run.end()
    return "".join([*pieces, text[done:]])


def _runs(text: str) -> Iterator[re.Match[str]]:
    """Sought a stretch at a time, since no other thread runs during one search."""
    at = 0
    while at < len(text):
        end = at + _STRETCH
        if _holds_hidden(text[at:end]):
            while (first := _RUN.search(text, at, end)) and (run := _RUN.match(text, first.start())):
                yield run
                at = run.end()
        at = max(at, end)


def _holds_hidden(text: str) -> bool:
    """Most text is nearly all plain ASCII, which is ten times quicker to delete than to search."""
    rest = text.encode(errors="surrogatepass").translate(None, _PLAIN)
    return bool(_RUN.search(rest.decode(errors="surrogatepass")))


def _describe(run: str) -> str:
    if len(run) <= 4:
        return "".join(f"<U+{ord(character):04X}>" for character in run)
    decoded = decode_hidden(run)
    return f"<U+{ord(run[0]):04X} and {len(run) - 1} more>{quote_hidden(decoded) if decoded else ''}"


def _neighbours(run: re.Match[str]) -> tuple[str, str]:
    start, end = run.span()
    return run.string[start - 1] if start else "", run.string[end : end + 1]


def _is_hyphenation(run: re.Match[str]) -> bool:
    return run[0] == "\xad" and all(map(str.isalpha, _neighbours(run)))


def _is_honest(run: re.Match[str]) -> bool:
    found, (before, after) = run[0], _neighbours(run)
    if found[0] < "\u034f" or len(found) > 7:
        return False
    if before == "\U0001f3f4" and all(ord(character) in _TAGS for character in found):
        return bool(_FLAG.fullmatch("".join(chr(ord(character) - _TAGS.start) for character in found)))
    if found in ("\ufe0e", "\ufe0f"):
        return bool(_EMOJI.match(before)) or (after == "\u20e3" and before in tuple("0123456789#*"))
    if found in ("\u200d", "\ufe0f\u200d") and _EMOJI.match(before):
        return bool(_EMOJI.match(after))
    if len(found) <= 2 and not found.strip("\u200c\u200d\u034f\u180b\u180c\u180d\u180e\u180f"):
        return bool(_SHAPED.match(before) or _SHAPED.match(after))
    if len(found) <= 2 and not found.strip("\u200e\u200f\u061c"):
        return _amid_right_to_left(run)
    return len(found) == 1 and _is_honest_alone(run, before)


def _is_honest_alone(run: re.Match[str], before: str) -> bool:
    found, text = run[0], run.string
    if found in _OPENS:
        return bool(_SPAN_AHEAD.match(text, run.end())) and _amid_right_to_left(run)
    if found in _CLOSES:
        return bool(_SPAN_BEHIND.search(text, max(0, run.start() - _NEARBY), run.start())) and _amid_right_to_left(run)
    if found == "\u200b":
        return all(_UNSPACED.match(neighbour) for neighbour in _neighbours(run))
    if "\ufe00" <= found <= "\ufe02" and not before.isascii():
        return bool(_IDEOGRAPH.match(before) or _SHAPED.match(before)) or unicodedata.category(before) == "Sm"
    return "\U000e0100" <= found <= "\U000e011f" and bool(_IDEOGRAPH.match(before))


def _amid_right_to_left(run: re.Match[str]) -> bool:
    start, end = run.span()
    before = run.string[max(0, start - _NEARBY) : start].rpartition("\n")[2]
    return bool(_RIGHT_TO_LEFT.search(before + run.string[end : end + _NEARBY].partition("\n")[0]))
