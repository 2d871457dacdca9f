"""The repo that a channel's fixes go to."""

import re
from dataclasses import dataclass
from typing import Any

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


@dataclass(frozen=True)
class Repo:
    name: str
    call: Call
    services: ReceiptServices

    def __post_init__(self) -> None:
        if not self.call.policy.covers_repo(self.name):
            raise ActionError(f"{self.name} is not in this channel's `github_repos`")

    @classmethod
    async def of(cls, call: Call, services: ReceiptServices) -> "Repo | None":
        """The policy's word counts first. `origin`, which a command can change, only chooses among its patterns."""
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
        credentials = self.call.policy.credentials
        return next((name for name in GITHUB_TOKENS if name in credentials and credentials[name].value), None)

    @property
    def remote(self) -> Remote:
        grant = Grant(network=True, credentials=(self.token_name,) if self.token_name else ())
        return Remote(f"{self.call.config.github.url.rstrip('/')}/{self.name}.git", grant, self.name)

    async def publish(self, branch: str, base: str, title: str, body: str, mark: str) -> str:
        """See that one pull request holds `body`, which contains `mark`. Returns its address."""
        owner = self.name.partition("/")[0]
        pulls = await self._call("GET", "pulls", params={"head": f"{owner}:{branch}", "base": base, "state": "all"})
        if done := next((pull for pull in pulls if mark in (pull["body"] or "")), None):
            return str(done["html_url"])
        if pull := next((pull for pull in pulls if pull["state"] == "open"), None):
            # Its body may be someone's own writing by now, so a newer receipt goes below it.
            comments = f"issues/{pull['number']}/comments"
            if not any(mark in one["body"] for one in await self._call("GET", comments, params={"per_page": "100"})):
                await self._call("POST", comments, json={"body": body})
        else:
            pull = await self._call("POST", "pulls", json={"title": title, "head": branch, "base": base, "body": body})
        return str(pull["html_url"])

    async def _call(self, method: str, path: str, **options: Any) -> Any:
        import aiohttp

        token = self.call.policy.credentials[self.token_name].secrets()[0] if self.token_name else ""
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/vnd.github+json"}
        url = f"{self.call.config.github.api_url.rstrip('/')}/repos/{self.name}/{path}"
        try:
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_TIMEOUT_SECONDS)) as session,
                session.request(
                    method, url, headers=headers, allow_redirects=False, proxy=proxy_for(url), **options
                ) as response,
            ):
                if response.status >= 300:
                    said = self.services.store.redactor.redact(await response.text(errors="replace"))
                    raise ActionError(f"GitHub answered {response.status}: {said[:500]}")
                return await response.json()
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise ActionError(f"GitHub did not answer: {str(error) or 'timed out'}") from error
