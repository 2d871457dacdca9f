"""Finds the logins in a kubeconfig that the proxy can make on a command's behalf."""

import copy
import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import yaml

from shmobster.settings.hosts import HostRule

_HARMLESS_KEYS = frozenset({"as", "as-groups", "as-uid", "as-user-extra", "extensions"})
_VERIFICATION_KEYS = ("certificate-authority", "insecure-skip-tls-verify", "tls-server-name", "proxy-url")


@dataclass(frozen=True)
class Login:
    """One user with a bearer token, at one cluster."""

    name: str  # the user's
    cluster: dict[str, Any]
    user: dict[str, Any] = field(repr=False)

    @property
    def eks(self) -> tuple[str, ...] | None:
        """The arguments with which the user asks AWS for its token, if it does."""
        return _eks_arguments(self.user)


class Kubeconfig:
    """Raises ValueError for text that is no kubeconfig."""

    def __init__(self, text: str) -> None:
        try:
            self._data = data = yaml.safe_load(text)
            users = {entry["name"]: dict(entry.get("user") or {}) for entry in data["users"]}
            clusters = {entry["name"]: entry["cluster"] for entry in data["clusters"]}
            pairs = [(one["context"].get("user"), one["context"].get("cluster")) for one in data["contexts"]]
            logins = [Login(u, clusters[c], users[u]) for u, c in dict.fromkeys(pairs) if u in users and c in clusters]
            # A client certificate needs the real server at the other end of TLS, so the proxy leaves such a server be.
            sealed = {HostRule.parse(one.cluster["server"]) for one in logins if not _has_only_a_token(one.user)}
            direct = {one.name for one in logins if HostRule.parse(one.cluster["server"]) in sealed}
        except (yaml.YAMLError, KeyError, TypeError, AttributeError) as error:
            raise ValueError("not a kubeconfig") from error
        self.logins = [one for one in logins if one.name not in direct]
        self._direct = direct
        self.is_brokered = not direct  # no real secret need go to the command

    def rewritten(self, stand_in: Callable[[str], str], authority: str) -> str:
        """With each user's placeholder, and `authority` (base64) vouching for the clusters that the proxy serves."""
        data, brokered = copy.deepcopy(self._data), {one.name for one in self.logins}
        servers = {one.cluster["server"] for one in self.logins}
        for entry in data["users"]:
            if entry["name"] not in self._direct:
                kept = {key: value for key, value in (entry.get("user") or {}).items() if key in _HARMLESS_KEYS}
                entry["user"] = kept | ({"token": stand_in(entry["name"])} if entry["name"] in brokered else {})
        for entry in data["clusters"]:
            if entry["cluster"].get("server") in servers:
                kept = {key: value for key, value in entry["cluster"].items() if key not in _VERIFICATION_KEYS}
                entry["cluster"] = kept | {"certificate-authority-data": authority}
        return yaml.safe_dump(data)


def _has_only_a_token(user: dict[str, Any]) -> bool:
    keys = {key for key, value in user.items() if value} - _HARMLESS_KEYS
    return bool(keys) and keys <= {"token", "tokenFile", *(["exec"] if _eks_arguments(user) else [])}


def _eks_arguments(user: dict[str, Any]) -> tuple[str, ...] | None:
    plugin = user.get("exec") or {}
    program, arguments = posixpath.basename(plugin.get("command", "")), tuple(map(str, plugin.get("args") or ()))
    asks = (program == "aws" and "get-token" in arguments) or (program == "aws-iam-authenticator")
    return arguments if asks else None
