"""Path patterns in a policy. They have gitignore's syntax."""

from collections.abc import Callable, Iterable


def matcher(patterns: Iterable[str], *, anchored: bool = False) -> Callable[[str], bool]:
    """With `anchored`, as suits a permission, `*.md` means the top folder only and `**/*.md` means any."""
    from pathspec import PathSpec

    return PathSpec.from_lines("gitignore", map(_anchor, patterns) if anchored else patterns).match_file


def _anchor(pattern: str) -> str:
    negation = "!" if pattern.startswith("!") else ""
    return f"{negation}/{pattern.removeprefix('!').removeprefix('./').lstrip('/')}"
