"""Slack's JSON, its kinds of id, and the escapes in its text."""

from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]


def nodes(tree: object) -> Iterator[Json]:
    """Every object in a JSON tree, in reading order."""
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for child in tree:
            yield from nodes(child)


def escape(text: str) -> str:
    """The text, so that Slack finds no markup in it."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def unescape(text: str) -> str:
    """The text as it was before Slack escaped it."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def is_group(listed: str) -> bool:
    """Whether the id is a user group's."""
    return listed.startswith("S")


def is_user(listed: str) -> bool:
    """Whether the id is a person's, or an app's own user's."""
    return listed.startswith(("U", "W"))


def is_channel(name: str) -> bool:
    """Whether the id is that of a Slack channel or DM, and not of another door's."""
    return name.startswith(("C", "G", "D")) and name.isupper()


def is_direct(channel: str) -> bool:
    """Whether the id is a DM's."""
    return channel.startswith("D")
