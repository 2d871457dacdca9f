"""Keeps real paths out of what a command prints, and the account's and the host's names out of what people are told.

The model is not spared the names: inside they occur only in files, as words that it must be able to write back.
"""

import contextlib
import os
import pwd
import re
import socket
from collections.abc import Iterable, Mapping

from shmobster.sandbox.files.paths import account_homes, outermost, parents, within, within_any
from shmobster.settings.policy import Policy

HOST_HOME = "/opt/host"  # a link to the account's home, where only its toolchains can be seen
HIDDEN_PATH = "[hidden]"
# These tell nothing about a machine, and replacing them would garble ordinary files and messages.
_COMMON_NAMES = """
    root admin user app bot ubuntu debian fedora centos alpine linux ec2-user runner ci build deploy dev test node
    python git www-data nobody daemon service worker agent docker vagrant vscode localhost host server web vm main
    sandbox shmobster
"""
_END_OF_A_PATH = r"(?![\w-]|\.\w)"
_COMMON_FOLDERS = re.compile(r"/[^/]+|/(var|usr|usr/local)/[^/]+|/var/www/html|/workspace/.*")


def own_names() -> dict[str, str]:
    """The host's and the account's names, each with what is shown for it."""
    host = socket.gethostname()
    names = {host: "[host]", host.partition(".")[0]: "[host]"}
    with contextlib.suppress(KeyError):
        account = pwd.getpwuid(os.getuid()).pw_name
        names |= {account: "[account]", **{f"{account}@{name}": "[account]@[host]" for name in names}}
    return {name: mask for name, mask in names.items() if len(name) > 1 and name not in _COMMON_NAMES.split()}


def disguises(private: Iterable[str], distant: Iterable[str], toolchains: Iterable[str]) -> dict[str, str]:
    """What to show for paths in the account's home, and for each `private` path and the folders above it.

    There may be hundreds of `distant` ones, so of those only the start is hidden.
    """
    shown: dict[str, str] = {}
    for home in account_homes()[:1]:
        inside = [folder for folder in toolchains if within(folder, home)]
        tops = {f"{home}/{folder[len(home) + 1 :].partition('/')[0]}" for folder in inside}
        # "/root" is in many a Dockerfile, so there only the toolchains are renamed.
        shown |= {path: HOST_HOME + path[len(home) :] for path in (tops if home == "/root" else (home,))}
    paths = (*_telling(private), *outermost(_telling(distant)))
    hidden = [path for path in paths if not within_any(path, shown)]
    return shown | dict.fromkeys(hidden, HIDDEN_PATH)


def _telling(paths: Iterable[str]) -> list[str]:
    return [place for path in paths for place in (path, *parents(path)) if not _COMMON_FOLDERS.fullmatch(place)]


def without_project_words(names: Mapping[str, str], policy: Policy) -> dict[str, str]:
    """A machine is often named after the project that it runs. There, the word means the project."""
    words = {policy.cwd.name, *(word for repo in policy.github_repos for word in repo.split("/"))}
    with contextlib.suppress(OSError):
        words.update(name for name in names if any((policy.cwd / up / name).exists() for up in (".", "src")))
    return {name: shown for name, shown in names.items() if name not in words}


class Mask:
    """Replaces one channel's real paths, and the machine's names, in text."""

    def __init__(self, paths: Mapping[str, str], names: Mapping[str, str]) -> None:
        # The mount table escapes spaces, and a URL encodes them.
        self._paths = {
            path.replace(" ", space): shown for path, shown in paths.items() for space in (" ", "\\040", "%20")
        }
        self._names = names

    def __call__(self, text: str) -> str:
        """The text with neither paths nor names."""
        text = self.without_paths(text)
        if names := [name for name in self._names if name in text]:
            text = _pattern(names, r"(?!\w)", r"(?<![\w.])").sub(self._name, text)
        return text

    def without_paths(self, text: str) -> str:
        """The text with each real path as a command knows it, or hidden."""
        # Looking for each is far quicker than one large pattern, and most output holds none.
        if paths := [path for path in self._paths if path in text]:
            text = _pattern(paths, _END_OF_A_PATH).sub(lambda found: self._path(found, text), text)
        return text

    def disguises_in(self, text: str) -> dict[str, str]:
        """Each real path that `without_paths` would replace in the text, with what it would show."""
        paths = [path for path in self._paths if path in text]
        found = _pattern(paths, _END_OF_A_PATH).finditer(text) if paths else ()
        return {one[0]: shown for one in found if (shown := self._path(one, text)) != one[0]}

    def _name(self, found: re.Match[str]) -> str:
        """A plain word that is part of a path or of a longer name is not the machine's."""
        before, after = (
            found.string[max(0, found.start() - 2) : found.start()],
            found.string[found.end() : found.end() + 2],
        )
        is_part = re.search(r"\w[/-]$", before) or (before != "//" and re.match(r"[/.-]\w", after))
        return found[0] if found[0].isalpha() and is_part else self._names[found[0]]

    def _path(self, found: re.Match[str], text: str) -> str:
        """`/app` is also the end of `src/app`, which is left alone. A longer path is no such accident."""
        before = text[max(0, found.start() - 1) : found.start()]
        accident = found[0].count("/") == 1 and (before.isalnum() or before in (".", "_", "-", "}", ")"))
        return found[0] if accident else self._paths[found[0]]


def _pattern(words: list[str], after: str, before: str = "") -> re.Pattern[str]:
    return re.compile(f"{before}(?:{'|'.join(map(re.escape, sorted(words, key=len, reverse=True)))}){after}")
