"""Changes one setting in a policy file's text. Every other line stays as the operator wrote it."""

import io
import json
from dataclasses import dataclass
from math import inf
from typing import Any, Literal

import yaml

from shmobster.errors import ActionError

LISTS = (
    "github_repos",
    "hosts",
    "exclude",
    "allow",
    "allow_edits",
    "tools",
    "read_channels",
    "verify.paths",
    "verify.protected",
    "verify.dependencies",
)
SINGLES = (
    "mode",
    "timeout",
    "memory_mb",
    "max_processes",
    "daily_budget",
    "watch",
    "follow_ups",
    "instructions",
    "verify.base",
    "verify.suite",
    "verify.repo",
    "verify.required",
    "verify.attempts",
)


@dataclass(frozen=True)
class Change:
    setting: str
    operation: Literal["set", "add", "remove", "unset"]
    values: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.setting}: {self.operation} {', '.join(self.values)}".strip()

    def check(self) -> None:
        if self.setting not in LISTS + SINGLES and not self.setting.startswith("env."):
            raise ActionError(
                f"`{self.setting}` cannot be changed from chat; an operator edits the policy file for that. "
                f"These can: {', '.join(LISTS + SINGLES)}, env.NAME"
            )
        for text in (self.setting, *self.values):
            if "${" in text:
                raise ActionError("`${...}` reads the bot's own environment, so it cannot be written from chat")
            if not text.isprintable():
                raise ActionError("a value must be one line of visible characters")
        one_value = self.operation == "set" and len(self.values) == 1
        if self.setting not in LISTS and self.operation != "unset" and not one_value:
            raise ActionError(f"`{self.setting}` is not a list: set it to one value, or unset it")


def changed(text: str, change: Change) -> str:
    """`text` has LF line endings and is a valid policy."""
    root = yaml.compose(text, yaml.SafeLoader)
    assert isinstance(root, yaml.MappingNode)
    if root.flow_style:
        return _changed_json(text, change)
    name, _, inner = change.setting.partition(".")
    key, value = _entry(root, name)
    own_key, items = _entry(value, inner) if inner else (key, value)
    if own_key and isinstance(items, yaml.SequenceNode) and not items.flow_style and change.operation != "unset":
        return _changed_lines(text, change, own_key, items.value)
    if key is None or value is None:
        start = end = len(text := text.removesuffix("\n") + "\n")
    else:
        start = key.start_mark.index - key.start_mark.column
        end = text.find("\n", max(_end(value), key.end_mark.index) - 1) + 1 or len(text)
    return text[:start] + _changed_block(text[start:end], change) + text[end:]


def _entry(mapping: yaml.Node | None, name: str) -> tuple[yaml.Node | None, yaml.Node | None]:
    entries = mapping.value if isinstance(mapping, yaml.MappingNode) else ()
    return next(((key, value) for key, value in entries if key.value == name), (None, None))


def _changed_lines(text: str, change: Change, key: yaml.Node, items: list[yaml.Node]) -> str:
    """A list with an item on each line. ruamel.yaml would drop the comments that follow a removed one."""
    if items[0].start_mark.index < key.start_mark.index:
        raise _uses_an_alias(change)
    present = [str(item.value) for item in items]
    _apply_to_list(wanted := list(present), change)
    lines = text.split("\n")
    indent = " " * _indent(lines[items[0].start_mark.line])
    after = text.count("\n", 0, _end(items[-1]) - 1) + 1
    added = (yaml.safe_dump([item], allow_unicode=True, width=inf).strip() for item in wanted if item not in present)
    lines[after:after] = [indent + line for line in added]
    for item in reversed(items):
        if item.value not in wanted:
            del lines[item.start_mark.line : text.count("\n", 0, _end(item) - 1) + 1]
    if not wanted:
        lines[key.start_mark.line] = lines[key.start_mark.line].replace(":", ": []", 1)
    return "\n".join(lines)


def _uses_an_alias(change: Change) -> ActionError:
    return ActionError(f"`{change.setting}` uses a YAML alias, so an operator must edit it")


def _end(node: yaml.Node) -> int:
    """Where its last value ends. A block's own end lies past the comments that belong to the next setting."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.index)


def _changed_block(block: str, change: Change) -> str:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    dashes = [line for line in block.split("\n") if line.lstrip().startswith("- ")]
    keys = [line for line in block.split("\n")[1:] if line.strip() and line.lstrip()[0] not in "#-"]
    mapping = _indent(keys[0]) if keys else 2
    offset = max(0, _indent(dashes[0]) - (mapping if "." in change.setting else 0)) if dashes else 2
    editor = YAML()
    editor.preserve_quotes, editor.width = True, 4096
    editor.indent(mapping=mapping, sequence=offset + 2, offset=offset)
    try:
        data = editor.load(block) or {}
    except YAMLError as error:
        raise _uses_an_alias(change) from error
    _apply(data, change)
    written = io.StringIO()
    if data:
        editor.dump(data, written)
    return written.getvalue()


def _changed_json(text: str, change: Change) -> str:
    try:
        data = json.loads(text)
    except ValueError as error:
        raise ActionError("the policy file is one YAML flow mapping, so an operator must edit it") from error
    _apply(data, change)
    lines = text.strip().split("\n")
    indent = _indent(lines[1]) if len(lines) > 1 else None
    return json.dumps(data, indent=indent, ensure_ascii=False) + ("\n" if text.endswith("\n") else "")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _apply(data: Any, change: Change) -> None:
    name, dot, inner = change.setting.partition(".")
    if dot:
        if data.get(name) is None:
            if change.operation == "unset":
                return
            data[name] = {}
        data, name = data[name], inner
    if change.operation == "unset":
        data.pop(name, None)
    elif change.setting not in LISTS:
        data[name] = change.values[0] if change.setting.startswith("env.") else _typed(change.values[0])
    else:
        if not isinstance(data.get(name), list):
            data[name] = [] if data.get(name) is None else [data[name]]
        _apply_to_list(data[name], change)


def _apply_to_list(items: list[Any], change: Change) -> None:
    present = [str(item) for item in items]
    if change.operation == "remove" and (missing := [value for value in change.values if value not in present]):
        raise ActionError(f"`{change.setting}` does not hold {missing[0]}")
    for index in reversed(range(len(items))):  # in place, so that ruamel.yaml keeps the list's style
        named = present[index] in change.values
        if (change.operation == "remove" and named) or (change.operation == "set" and not named):
            del items[index]
    if change.operation != "remove":
        for value in dict.fromkeys(change.values):
            if value not in present:
                items.append(value)


def _typed(value: str) -> Any:
    """A number or a boolean is written without quotes."""
    try:
        parsed = json.loads(value)
    except ValueError:
        return value
    return parsed if isinstance(parsed, int | float) else value
