"""Turns a YAML file into a settings model, or into an error with the file, the line and the fix.

Errors never quote a value, which may be a secret that the redactor does not know yet.
"""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from shmobster.errors import SettingsError
from shmobster.settings.fields import BeforeHash, Folded, Model, Unquoted

M = TypeVar("M", bound=Model)

MAX_BYTES = 1_000_000
MAX_VALUES = 50_000  # aliases can make a small file huge, or endless
_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_][A-Za-z0-9_]*)\}")
_SYNTAX_FIXES = {
    "cannot start any token": "Indent with spaces, not tabs, and quote a value that starts with @, % or `.",
    "single document": "Remove the `---` line: a file holds one set of settings.",
    "alias": 'Quote a value that starts with *, as in "*.example.org".',
    "flow": 'Close each [ and {, and quote a value inside them that holds a comma or a variable: ["${NAME}"].',
    "escape": "Use single quotes around a value that holds a backslash.",
}
# Slips that YAML takes for part of a value with no quotes. In `exclude`, one would leave a path readable.
_SLIPS = {
    r"^[“”‘’„]": "this value starts with a curly quote. Use straight quotes.",
    r"^\$[A-Z_][A-Z0-9_]*(/|$)|(?<!\$)\$\{\w+:?[-=?]": (
        "a variable is written ${NAME}, with braces and no default. Quote the value if it is meant as it stands."
    ),
}
_LIST_SLIP = "this looks like a list, and YAML reads it as one value. Start each item with `- `, at the same indent."
_COMMENT_SLIP = "`#` starts a comment, so this has no value. Give a channel by its id, such as C012ABCDEF."
_HARD_SPACE = re.compile(rb"""^[^#"'\n]*?\xc2\xa0""", re.MULTILINE)
_PROBLEMS = {
    "missing": "this key is required",
    "model_type": "expected `key: value` lines here",
    "dict_type": "expected `NAME: value` lines here",
    "string_type": "expected one plain value; quote it if it holds `: `",
    "path_type": "expected one path",
    "float_parsing": "expected a plain number, with no unit",
    "int_parsing": "expected a whole number, with no unit",
}


class _NodeError(Exception):
    def __init__(self, node: yaml.Node, problem: str) -> None:
        self.line, self.problem = node.start_mark.line + 1, problem


def read_model(model: type[M], path: Path, home: Path, **context: Any) -> M:
    """The settings in a file. `context` goes to the model's validators."""
    return parse_model(model, read_bytes(path), path, home, **context)


def read_bytes(path: Path) -> bytes:
    """A settings file, up to just past the limit of its size."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}.") from error


def parse_model(model: type[M], content: bytes, path: Path, home: Path, **context: Any) -> M:
    if len(content) > MAX_BYTES:
        raise SettingsError(f"{path}: the file is over the limit of {MAX_BYTES:,} bytes.")
    if found := _HARD_SPACE.search(content):
        line = content.count(b"\n", 0, found.start()) + 1
        raise SettingsError(f"{path}:{line}: this line holds a non-breaking space. Type its spaces again.")
    try:
        root = yaml.compose(content, yaml.CSafeLoader)
        if root is None:
            raise SettingsError(f"{path}:1: the file holds no settings. `shmobster init` writes a template.")
        return model.model_validate(_Values(content).of(root), context={"home": home, **context})
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise SettingsError(f"{path}:{line}: {error.reason}. Save the file as UTF-8 text.") from None
    except yaml.MarkedYAMLError as error:
        raise SettingsError(f"{path}:{_explain_syntax(error)}") from None
    except _NodeError as error:
        raise SettingsError(f"{path}:{error.line}: {error.problem}") from None
    except RecursionError:
        raise SettingsError(f"{path}:1: the values nest without end. Remove the alias that holds itself.") from None
    except ValidationError as error:
        assert root is not None
        details = [detail for detail in error.errors() if detail["type"] != "default_factory_not_called"]
        raise SettingsError("\n".join(f"{path}:{_explain(root, detail)}" for detail in details)) from None


def salvage(content: bytes) -> dict[str, Any]:
    """Each top-level key of a broken file whose lines can be read by themselves."""
    found: dict[str, Any] = {}
    with suppress(yaml.YAMLError, _NodeError, RecursionError, UnicodeError):
        values, root = _Values(content), yaml.compose(content, yaml.CSafeLoader)
        for key, value in root.value if isinstance(root, yaml.MappingNode) else ():
            with suppress(_NodeError):
                found[str(key.value)] = values.of(value)
    lines = re.findall(r"""(?m)^\W*(id|cwd)["']? *: *["']?([^"'#,\r\n]+)""", content.decode(errors="replace"))
    return {key: value.strip() for key, value in lines} | found


class _Values:
    """Scalars stay text until a field says what they are, so `no`, `1.10` and `010` mean what was typed."""

    def __init__(self, content: bytes) -> None:
        self._left = MAX_VALUES
        text = content.decode(yaml.reader.Reader(content).encoding or "utf-8").removeprefix("\ufeff")
        self._lines = [*text.splitlines(), "", ""]

    def of(self, node: yaml.Node) -> Any:
        self._left -= 1
        if self._left < 0:
            raise _NodeError(node, f"the file holds over {MAX_VALUES:,} values.")
        if isinstance(node, yaml.SequenceNode):
            return [self.of(item) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node)
        assert isinstance(node, yaml.ScalarNode)
        if node.tag.endswith(":null"):
            if re.match(r"\s*#\w", self._lines[node.start_mark.line][node.start_mark.column :]):
                raise _NodeError(node, _COMMENT_SLIP)
            return None
        if _is_bare(node):
            _refuse_slips(node)
        text = _VARIABLE.sub(lambda found: _expand(found, node), node.value)
        is_folded = node.style != "|" and node.end_mark.line - node.start_mark.line > (node.style == ">") * 2
        if is_folded:
            return self._folded(text, node)
        if _is_bare(node) and re.match(r"\s+#\w", self._lines[node.end_mark.line][node.end_mark.column :]):
            return BeforeHash(text) if text == node.value else text
        return Unquoted(text) if _is_bare(node) and text == node.value else text

    def _folded(self, text: str, node: yaml.ScalarNode) -> Folded:
        start, end = node.start_mark, node.end_mark
        lines = [*self._lines[start.line : end.line], self._lines[end.line][: end.column]]
        folded = Folded(text.strip())
        folded.lines = tuple(filter(None, map(str.strip, lines[node.style == ">" :])))
        return folded

    def _mapping(self, node: yaml.MappingNode) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _NodeError(key, "a key must be one plain word.")
            if key.value in own:
                raise _NodeError(key, f"`{key.value}` is given twice. Keep one, or join them.")
            if _is_broken_list(key, value):
                raise _NodeError(value, _LIST_SLIP)
            if key.value == "<<" and isinstance(value, yaml.MappingNode):
                merged |= self.of(value)
            else:
                own[key.value] = self.of(value)
        return merged | own


def _is_bare(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style


def _refuse_slips(node: yaml.Node) -> None:
    if " - " in node.value and node.end_mark.line > node.start_mark.line:
        raise _NodeError(node, _LIST_SLIP)
    if problem := next((problem for slip, problem in _SLIPS.items() if re.search(slip, node.value)), None):
        raise _NodeError(node, problem)


def _is_broken_list(key: yaml.Node, value: yaml.Node) -> bool:
    """`-item`, with no space, on a line below its key."""
    return _is_bare(value) and value.value.startswith("-") and value.start_mark.line > key.start_mark.line


def _expand(found: re.Match[str], node: yaml.Node) -> str:
    escaped, name = found.groups()
    if escaped:
        return found[0][1:]
    if name not in os.environ:
        raise _NodeError(node, f"${{{name}}} is not set. Add it to config/keys.env, or remove this setting.")
    # An environment file saved on Windows leaves a carriage return on each value.
    return os.environ[name].rstrip("\r\n")


def _explain_syntax(error: yaml.MarkedYAMLError) -> str:
    problem = " ".join(filter(None, [error.context, error.problem]))
    fixes = (fix for sign, fix in _SYNTAX_FIXES.items() if sign in problem)
    fix = next(fixes, "Check the indentation and quotes here, and write `key: value` with a space.")
    mark = error.context_mark if error.context_mark and "block" not in (error.context or "") else error.problem_mark
    return f"{mark.line + 1 if mark else 1}: not valid YAML: {problem}. {fix}"


def _explain(root: yaml.Node, detail: ErrorDetails) -> str:
    where = [*detail["loc"], *([detail["ctx"]["key"]] if detail["type"] == "at_key" else [])]
    problem = _PROBLEMS.get(detail["type"]) or detail["msg"].removeprefix("Value error, ").replace(
        "Input should", "should"
    )
    name = ".".join(str(step) for step in where if isinstance(step, str) and step != "[key]")
    return f"{_line(root, where)}: {f'`{name}`: ' if name else ''}{problem}{'' if problem[-1] in '.?' else '.'}"


def _line(node: yaml.Node, where: Sequence[str | int]) -> int:
    """The line of the deepest part of `where` that the file holds."""
    line = node.start_mark.line
    for step in where:
        if isinstance(node, yaml.MappingNode) and (pair := next((p for p in node.value if p[0].value == step), None)):
            line, node = pair[0].start_mark.line, pair[1]
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            node = node.value[step]
            line = node.start_mark.line
    return int(line) + 1
