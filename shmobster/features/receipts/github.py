"""The repo that a channel's changes go to."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

from shmobster.call import Call
from shmobster.errors import ActionError
from shmobster.features.receipts.git import Remote
from shmobster.features.receipts.store import ReceiptServices
from shmobster.grant import Grant
from shmobster.http import proxy_for
from shmobster.sandbox.job import Job
from shmobster.settings.delivery import GITHUB_TOKENS

MAX_BODY = 65_536  # GitHub's limit, in characters
_TIMEOUT_SECONDS = 60
_MOST_REDIRECTS = 3


@dataclass(frozen=True)
class Pull:
    """A pull request."""

    number: int
    url: str
    base: str
    body: str
    is_open: bool


@dataclass(frozen=True)
class Repo:
    """One repo in a channel's scope, and its pull requests."""

    name: str
    call: Call
    services: ReceiptServices

    def __post_init__(self) -> None:
        if not self.call.policy.covers_repo(self.name):
            raise ActionError(f"{self.name} is not in this channel's `github_repos`")

    @classmethod
    async def of(cls, call: Call, services: ReceiptServices) -> "Repo | None":
        """The channel's repo, if it has one. `origin`, which a command can change, only chooses within the scope."""
        policy = call.policy
        if policy.verify and policy.verify.repo:
            return cls(policy.verify.repo, call, services)
        if not policy.github_repos:
            return None
        if len(policy.github_repos) == 1 and not set("*?[") & set(policy.github_repos[0]):
            return cls(policy.github_repos[0], call, services)
        job = Job("git config --get remote.origin.url || true", call.config, policy)
        url = (await services.workspace.script(job)).decode(errors="replace").strip()[-300:]
        if found := re.search(r"[:/]([\w-]+/[\w.-]+?)(\.git)?/?$", url):
            return cls(found[1], call, services)
        raise ActionError("`github_repos` names several repos, and `verify.repo` does not say which one fixes go to")

    @property
    def token_name(self) -> str | None:
        """The credential that holds the channel's token."""
        credentials = self.call.policy.credentials
        return next((name for name in GITHUB_TOKENS if name in credentials and credentials[name].value), None)

    @property
    def remote(self) -> Remote:
        """How git reaches it."""
        grant = Grant(network=True, credentials=(self.token_name,) if self.token_name else ())
        return Remote(f"{self.call.config.github.url.rstrip('/')}/{self.name}.git", grant, self.name)

    async def heads(self, *branches: str) -> tuple[str, dict[str, str]]:
        """The name of its default branch, and the commit of each of these branches that it has."""
        job = Job("", self.call.config, self.call.policy, fresh_home=True)
        return await self.remote.heads(self.services.workspace, job, *branches)

    async def open_pull(self, branch: str) -> Pull | None:
        """The branch's open pull request."""
        return next((pull for pull in await self._pulls(branch) if pull.is_open), None)

    async def publish(self, branch: str, base: str, title: str, body: str, mark: str) -> str:
        """See that one pull request holds `body`, which contains `mark`. Returns its address."""
        pulls = await self._pulls(branch)
        if done := next((pull for pull in pulls if mark in pull.body), None):
            return done.url
        if pull := next((pull for pull in pulls if pull.is_open), None):
            # Its body may be someone's own writing by now, so news goes below it.
            comments = f"/issues/{pull.number}/comments"
            earlier, _ = await self._call("GET", comments, params={"per_page": "100"})
            if not any(mark in one["body"] for one in earlier):
                await self._call("POST", comments, json={"body": body})
            return pull.url
        made, _ = await self._call("POST", "/pulls", json={"title": title, "head": branch, "base": base, "body": body})
        return str(made["html_url"])

    async def _pulls(self, branch: str) -> list[Pull]:
        async def of(owner: str) -> tuple[Any, bool]:
            return await self._call("GET", "/pulls", params={"head": f"{owner}:{branch}", "state": "all"})

        found, has_moved = await of(self.name.partition("/")[0])
        if has_moved and not found:  # perhaps to another owner
            with suppress(ActionError):
                about, _ = await self._call("GET", "")
                found, _ = await of(about["full_name"].partition("/")[0])
        return [
            Pull(one["number"], one["html_url"], one["base"]["ref"], one["body"] or "", one["state"] == "open")
            for one in found
        ]

    async def _call(self, method: str, path: str, **options: Any) -> tuple[Any, bool]:
        """GitHub's answer, and whether it came from another address, as a renamed repo's does."""
        import aiohttp

        token = self.call.policy.credentials[self.token_name].secrets()[0] if self.token_name else ""
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}
        api = self.call.config.github.api_url.rstrip("/")
        url = f"{api}/repos/{self.name}{path}"
        try:
            async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_TIMEOUT_SECONDS)) as session:
                for redirects in range(_MOST_REDIRECTS + 1):
                    async with session.request(
                        method, url, headers=headers, allow_redirects=False, proxy=proxy_for(url), **options
                    ) as response:
                        if response.status < 300:
                            return await response.json(), redirects > 0
                        said = self.services.store.redactor.redact(await response.text(errors="replace"))
                    # Followed here, since aiohttp would turn a POST into a GET. The token goes only to the API.
                    url = urljoin(url, response.headers.get("Location", "")).partition("?")[0]
                    if response.status >= 400 or not url.startswith(f"{api}/"):
                        break
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise ActionError(f"GitHub did not answer: {str(error) or 'timed out'}") from error
        raise ActionError(f"GitHub answered {response.status}: {said[:500]}")
