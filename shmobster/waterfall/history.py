"""A conversation in a form that any vendor can take up at any step."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any


@dataclass(frozen=True)
class Prompt:
    """The user's side: labelled data from the thread."""

    text: str
    images: tuple[str, ...] = ()  # data: URLs


@dataclass(frozen=True)
class ToolCall:
    """One use of a tool that the model asks for."""

    id: str
    name: str
    arguments: str  # as the model wrote them, so perhaps not JSON


@dataclass(frozen=True)
class Reply:
    """The model's side: its words, and the calls that it makes."""

    text: str
    calls: tuple[ToolCall, ...] = ()
    vendor: str = ""
    native: dict[str, Any] = field(default_factory=dict)  # such as signed thinking: for that vendor only


@dataclass(frozen=True)
class ToolResults:
    """One for each call of the reply before it, in order."""

    texts: tuple[str, ...]
    parked: bool = False  # one of them waits for a person, which ends the turn


Entry = Prompt | Reply | ToolResults


@dataclass(frozen=True)
class ToolSpec:
    """A tool as the model is told of it."""

    name: str
    description: str
    parameters: dict[str, Any] = field(hash=False)  # JSON Schema

    @cached_property
    def as_json(self) -> str:
        """All three fields. Every step of a turn measures, compares and sends this."""
        return json.dumps({"name": self.name, "description": self.description, "parameters": self.parameters})


@dataclass(frozen=True)
class Question:
    """One model call."""

    system: str
    history: tuple[Entry, ...]
    channel: str  # who pays
    turn: str
    tools: tuple[ToolSpec, ...] = ()
    must_answer: bool = False  # the tools may not be called
