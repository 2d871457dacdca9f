"""Where GitHub is, and which repo an address there is about. The gate and the proxy both go by this."""

import re
from enum import Enum, auto
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from shmobster.settings.fields import Model, Url
from shmobster.settings.hosts import HostRule

EVERY_REPO = "*/*"
_NAME = re.compile(r"[\w.-]+", re.ASCII)
_ABOUT_NO_REPO = re.compile(
    r"|user|users/[^/]+|rate_limit|meta|zen|octocat|emojis|versions|(licenses|gitignore|markdown)(/.*)?"
)
_QUALIFIER = re.compile(r"(?<!\S)(?<!NOT )(repo|org|user|owner):\"?([^\s\"]+)", re.I)
_PUBLIC = ("*.github.com", "*.githubusercontent.com", "github-cloud.s3.amazonaws.com")  # the last holds LFS's objects
_PARTS = ("raw", "codeload", "media", "uploads")  # each is a subdomain, or on an Enterprise server may be a folder


class GitHub(Model):
    url: Url = Field(default="https://github.com", description="Where `github_repos` live.")
    api_url: Url = Field(default="https://api.github.com", description="Default: the one that goes with `url`.")

    @model_validator(mode="before")
    @classmethod
    def _api_follows_url(cls, data: Any) -> Any:
        if not isinstance(data, dict) or data.get("api_url") or not isinstance(data.get("url"), str):
            return data
        url = urlsplit(data["url"])
        host = (url.hostname or "").removeprefix("www.")
        has_api_host = host == "github.com" or host.endswith(".ghe.com")
        return data | {"api_url": f"https://api.{host}" if has_api_host else f"{data['url'].rstrip('/')}/api/v3"}

    @property
    def hosts(self) -> tuple[str, ...]:
        """All that git and gh must reach."""
        url = urlsplit(self.url)
        if url.hostname == "github.com":
            return (self.url, self.api_url, *_PUBLIC)
        has_subdomains = re.fullmatch(r".*\.[a-z]+", url.netloc)
        return (self.url, self.api_url, *(f"{part}.{url.netloc}" for part in _PARTS if has_subdomains))


class Service(Enum):
    """The parts of GitHub, by how their paths name a repo."""

    REPO = auto()  # git, LFS, pages and raw files: the path starts with owner/name
    API = auto()
    GRAPHQL = auto()
    STORAGE = auto()  # downloads and uploads that the other parts refer a client to; the path names no repo


def locate(github: GitHub, host: str, port: int, path: str) -> tuple[Service, str]:
    """The part of GitHub that a request to one of its hosts is for, and the path within that part."""

    def below(base: str) -> str | None:
        prefix = urlsplit(base).path.rstrip("/")
        is_there = HostRule.parse(base).admits(host, port) and f"{path}/".startswith(f"{prefix}/")
        return path[len(prefix) :].lstrip("/") if is_there else None

    api_url, label = github.api_url.rstrip("/"), host.partition(".")[0]
    api, page = below(api_url), below(github.url)
    if api == "graphql" or below(f"{api_url.removesuffix('/v3')}/graphql") == "":
        return Service.GRAPHQL, ""
    if api is not None and (api_url != github.url.rstrip("/") or re.match(r"(repos|search)/|user$", api)):
        return Service.API, api
    if page is None:
        page = path.lstrip("/")
        if label == "uploads":
            return Service.API, page
        if label not in ("raw", "codeload", "media", "www", "lfs", "gist", "patch-diff") and "github" in host:
            return Service.STORAGE, page
        if page.startswith(("lfs/", "storage/")):
            return Service.STORAGE, page
        return Service.REPO, re.sub("^(media|raw)/", "", page) if label in ("media", "patch-diff") else page
    if host != "github.com":
        if page.startswith("api/uploads/"):
            return Service.API, page.removeprefix("api/uploads/")
        if page.startswith("storage/"):
            return Service.STORAGE, page
        page = re.sub("^(raw|codeload|media)/", "", page)
    return Service.REPO, page


def repo_at(path: str) -> str | None:
    """The owner/name, in lower case, that opens a path."""
    owner, _, rest = path.partition("/")
    name = rest.partition("/")[0].lower().removesuffix(".git").removesuffix(".wiki")
    return f"{owner.lower()}/{name}" if _NAME.fullmatch(owner) and _NAME.fullmatch(name) else None


def owned_by(owner: str) -> str:
    """The pattern for all of an owner's repos."""
    return f"{owner.lower()}/*" if _NAME.fullmatch(owner) else EVERY_REPO


def page_repo(path: str) -> str | None:
    """The repo, or the pattern of repos, that the path of a page, a raw file or a git remote is about."""
    if not (path := path.strip("/")):
        return None
    return (repo_at(path) or EVERY_REPO) if "/" in path else owned_by(path)


def api_repo(path: str) -> str | None:
    """The repo, or the pattern of repos, that a path of the REST API is about. None if it is about none."""
    kind, _, rest = path.partition("/")
    if kind.lower() in ("repos", "networks"):
        return repo_at(rest) or EVERY_REPO
    if _ABOUT_NO_REPO.fullmatch(path):
        return None
    return owned_by(rest.partition("/")[0]) if kind in ("orgs", "users") else EVERY_REPO


def searched_repos(query: str) -> list[str]:
    """The repos, or patterns of repos, that a search can find things in."""
    outside_phrases = re.sub(r'(?<![:\w])"[^"]*"|\b(?!repo:|org:|user:|owner:)\w+:"[^"]*"', " ", query)
    found = _QUALIFIER.findall(re.sub(r"[()]", " ", outside_phrases))
    repos = [(repo_at(value) or EVERY_REPO) if kind.lower() == "repo" else owned_by(value) for kind, value in found]
    outside_groups = re.sub(r"\([^():]*\)", " ", outside_phrases)
    return repos if repos and not re.search(r"\b(OR|NOT)\b", outside_groups) else [EVERY_REPO]
