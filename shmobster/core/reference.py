"""What features give the model besides tools: reference text, attached files, and text that has been vetted."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reference:
    """Labelled data on one topic. It joins the transcript whenever it differs from what the topic last said."""

    topic: str  # a few words that the model can read, such as "the skills" or "note a2b3c4"
    text: str  # empty: whatever the topic said before no longer holds


@dataclass(frozen=True)
class AttachedFile:
    """A file that someone attached, as the model gets it."""

    name: str
    path: str = ""  # where commands can read it
    size: int = 0
    text: str = ""  # redacted; of a long file, its two ends
    image: str = ""  # a data: URL
    remark: str = ""  # for the model, such as why there is no text
    problem: str = ""  # why it could not be had at all, which the thread is told too
    held_secret: bool = False


@dataclass(frozen=True)
class VettedText:
    """Instructions for an agent, without the parts that vetting objects to."""

    text: str
    findings: tuple[str, ...] = ()
