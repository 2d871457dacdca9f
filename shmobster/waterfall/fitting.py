"""Fits a history into a model's window. Sizes are UTF-8 bytes, of which a token has about three or more."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from shmobster.waterfall.history import Entry, Prompt, Reply, ToolResults

BYTES_PER_TOKEN = 3
_IMAGE_SIZE = 1600 * BYTES_PER_TOKEN
_MAX_IMAGES, _MAX_IMAGE_BYTES = 20, 18_000_000  # in one request, within every vendor's limits
_OVERHEAD = 40  # of one message
_LEAST_TEXT = 200
_NO_RESULT = "No result was recorded for this call."
_LEFT_OUT = "<note>Earlier messages were left out here, to fit the model's window.</note>"
_NO_IMAGES = "\n<note>{} attached image(s) could not be shown to this model. Say so if it matters.</note>"


@dataclass(frozen=True)
class Step:
    """What is kept or dropped as one: a prompt, or a reply with the results of its calls."""

    number: int
    said: Prompt | Reply
    results: tuple[str, ...] = ()

    @property
    def texts(self) -> list[str]:
        arguments = [call.arguments for call in self.said.calls] if isinstance(self.said, Reply) else []
        return [self.said.text, *arguments, *self.results]

    @property
    def size(self) -> int:
        images = len(self.said.images) if isinstance(self.said, Prompt) else 0
        return sum(size_of(text) + _OVERHEAD for text in self.texts) + images * _IMAGE_SIZE

    def rewritten(self, change: Callable[[str], str], change_arguments: Callable[[str], str]) -> "Step":
        said = replace(self.said, text=change(self.said.text))
        if isinstance(said, Reply) and said.calls:
            said = replace(said, calls=tuple(replace(c, arguments=change_arguments(c.arguments)) for c in said.calls))
        return Step(self.number, said, tuple(map(change, self.results)))


def size_of(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def steps_of(history: Sequence[Entry], *, images: bool) -> list[Step]:
    """Every call gets exactly one result. Only the newest images are kept, and none unless `images`."""
    steps = []
    room, room_bytes = (_MAX_IMAGES, _MAX_IMAGE_BYTES) if images else (0, 0)
    results: tuple[str, ...] = ()
    for number, entry in reversed(list(enumerate(history))):
        if isinstance(entry, Reply):
            steps.append(Step(number, entry, (*results, *[_NO_RESULT] * len(entry.calls))[: len(entry.calls)]))
        elif isinstance(entry, Prompt):
            shown = []
            for image in entry.images:
                if room and len(image) <= room_bytes:
                    shown.append(image)
                    room, room_bytes = room - 1, room_bytes - len(image)
            missing = len(entry.images) - len(shown)
            steps.append(
                Step(number, Prompt(entry.text + _NO_IMAGES.format(missing), tuple(shown)) if missing else entry)
            )
        results = entry.texts if isinstance(entry, ToolResults) else ()
    return steps[::-1]


def drop_middle(steps: list[Step], room: int) -> list[Step]:
    """Keeps the first step, the newest, and the last two prompts, since one of those is the task at hand."""
    excess = sum(step.size for step in steps) - room
    if excess <= 0:
        return steps
    # Whole quarters go at a time, so that the next calls start alike and the vendor's cache still serves them.
    quarter = max(1, room // 4)
    excess = -(-excess // quarter) * quarter
    prompts = [step for step in steps if isinstance(step.said, Prompt)]
    pinned = {step.number for step in (steps[0], steps[-1], *prompts[-2:])}
    kept: list[Step] = []
    for step in steps:
        if excess <= 0 or step.number in pinned:
            kept.append(step)
            continue
        excess -= step.size
        if kept[-1].said.text != _LEFT_OUT:
            kept.append(Step(step.number, Prompt(_LEFT_OUT)))
    return kept


def longest_text(steps: list[Step], room: int) -> int | None:
    """The size to which the largest texts must be cut for the steps to fit, if any must."""
    excess = sum(step.size for step in steps) - room
    if excess <= 0:
        return None
    sizes = sorted(size_of(text) for step in steps for text in step.texts)
    room = sum(sizes) - excess
    while sizes and sizes[0] * len(sizes) <= room:
        room -= sizes.pop(0)
    return max(_LEAST_TEXT, room // max(1, len(sizes)))


def clip(text: str, size: int) -> str:
    """Keeps both ends."""
    if size_of(text) <= size:
        return text
    data, half = text.encode(), (size - 60) // 2
    note = f"\n[{len(data) - 2 * half:,} bytes left out to fit the model's window]\n"
    return data[:half].decode(errors="ignore") + note + data[-half:].decode(errors="ignore")
