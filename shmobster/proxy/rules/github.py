"""Holds every request to GitHub to the channel's repos and to the verdict, and adds the channel's token."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from shmobster.grant import Grant
from shmobster.proxy.request import Refusal, Request, Rule, require_reading
from shmobster.proxy.rules.pushes import HOW_TO_PUSH, check_push
from shmobster.proxy.rules.tokens import Token, require_tls
from shmobster.settings.github import EVERY_REPO, GitHub, Service, api_repo, locate, page_repo, repo_at, searched_repos
from shmobster.settings.hosts import Hosts
from shmobster.settings.policy import Policy

_LARGEST_JSON_MB = 4
_BY_NUMBER = re.compile(r"(?:repositories|organizations|user)/\d+(?=/)")
# Paths below /repos/OWNER/NAME/, for requests that are not reads.
_MOVES_REFS = re.compile(r"(git/refs|contents|merges|merge-upstream|import|branches/.*/rename)(/.*)?")
_PUBLISHES = re.compile(r"pulls|git/.*")
_MAKES_A_LOGIN = re.compile(r"(.*/)?(access_tokens|(registration|remove)-token|generate-jitconfig|authorizations)")
_MUTATIONS_THAT_MOVE_REFS = re.compile(r"createCommitOnBranch|createRef|updateRefs?|mergeBranch|createLinkedBranch")
_MUTATIONS_THAT_PUBLISH = re.compile(r"createPullRequest|revertPullRequest")


class GitHubRule(Rule):
    """It sees git, LFS, REST, GraphQL and downloads, whichever program makes the request."""

    def __init__(self, github: GitHub, policy: Policy, grant: Grant, tokens: Sequence[Token]) -> None:
        self._github, self._policy, self._grant, self._tokens = github, policy, grant, tokens
        self._hosts = Hosts.only(github.hosts)
        self._needs_a_receipt = bool(policy.verify and policy.verify.required)
        self._node_ids: set[str] = set()  # of what this command has found in the channel's repos
        self._numbered: dict[str, str] = {}  # those repos, by the paths that GitHub's links to further pages use

    def watches(self, host: str, port: int) -> bool:
        return self._hosts.admits(host, port)

    async def apply(self, request: Request) -> None:
        origin = request.origin
        request.plain_path()
        service, path = locate(self._github, origin.host, origin.port, request.path)
        has_token = service is not Service.STORAGE and any(one.swap(request, "authorization") for one in self._tokens)
        if not has_token and not self._policy.github_repos:
            return  # the policy's `hosts` lists it, as a site like any other
        if has_token:
            require_tls(request, "the GitHub token", (self._github.url, self._github.api_url))
        if service is Service.STORAGE:  # the address or its own header is signed, for one object
            require_reading(request, request.only_reads or self._may_push)
        elif service is Service.GRAPHQL:
            await self._graphql(request)
        elif service is Service.API:
            self._rest(request, path)
        else:
            await self._git_or_page(request, path)

    @property
    def _may_push(self) -> bool:
        pushes = self._grant.pushes
        return self._grant.writable and not self._needs_a_receipt if pushes is None else bool(pushes)

    def _require_scope(self, request: Request, repo: str) -> None:
        if self._policy.covers_repo(repo):
            return
        if repo == EVERY_REPO:
            raise Refusal(
                f"Blocked {request}: it names no repo, so it cannot be held to this channel's `github_repos`. "
                "Name the repo by its present name; in a search, as repo:OWNER/NAME, with any OR in brackets."
            )
        raise Refusal(
            f"Blocked {request}: {repo} is not in this channel's github_repos. "
            f'No approval widens that; this policy line would: github_repos: ["{repo}"]'
        )

    def _require_no_publishing(self, request: Request, *, moves_refs: bool, publishes: bool) -> None:
        if self._needs_a_receipt and (moves_refs or publishes):
            raise Refusal(
                f"Blocked {request}: this channel requires a receipt (`verify.required`), so a command cannot push or "
                "open a pull request. Verify the fix, and have its receipt countersigned."
            )
        if moves_refs and self._grant.pushes is not None:
            raise Refusal(f"Blocked {request}: it would move a ref that the card did not show. {HOW_TO_PUSH}")

    async def _git_or_page(self, request: Request, path: str) -> None:
        if about := page_repo(path):
            self._require_scope(request, about)
        repo, rest = repo_at(path) or "", "/".join(path.split("/")[2:])
        if request.only_reads and "git-receive-pack" not in request.query.get("service", ()):
            return
        if request.method == "POST" and rest == "git-upload-pack":
            return
        if rest.endswith("objects/batch") and (await _json(request)).get("operation") == "download":
            return
        is_lfs = rest.startswith(("info/lfs/", "objects/", "locks"))
        if not is_lfs and rest not in ("info/refs", "git-receive-pack"):
            raise Refusal(f"Blocked {request}: commands change GitHub only through git and its API.")
        if self._grant.pushes is None:
            require_reading(request, self._grant.writable)
            self._require_no_publishing(request, moves_refs="locks" not in rest, publishes=False)
        elif rest == "git-receive-pack":
            await check_push(request, repo, self._grant.pushes)

    def _rest(self, request: Request, path: str) -> None:
        path = re.sub("/+", "/", path).strip("/")
        if (numbered := _BY_NUMBER.match(path)) and numbered[0] in self._numbered:
            repos = [self._numbered[numbered[0]]]
        elif path.startswith("search/"):
            repos = [repo for query in request.query.get("q", [""]) for repo in searched_repos(query)]
        else:
            repos = [repo] if (repo := api_repo(path)) else []
            request.on_head = partial(self._note_pages, repo) if repo else None
        for repo in repos:
            self._require_scope(request, repo)
        if request.only_reads or (request.method == "POST" and path in ("markdown", "markdown/raw")):
            return
        require_reading(request, self._grant.writable)
        if not repos:  # such as the account's own profile
            self._require_scope(request, EVERY_REPO)
        path = re.sub("/+", "/", request.plain_path()).strip("/").lower()
        if _MAKES_A_LOGIN.fullmatch(path) and "/contents/" not in path:
            raise Refusal(f"Blocked {request}: it would hand the command a new credential.")
        rest = re.sub(r"^.*?(repos/[^/]+|repositories)/[^/]+/", "", path)
        self._require_no_publishing(
            request, moves_refs=bool(_MOVES_REFS.fullmatch(rest)), publishes=bool(_PUBLISHES.fullmatch(rest))
        )

    def _note_pages(self, repo: str, headers: Mapping[str, str]) -> None:
        """GitHub links to a list's further pages by the number of the repo or the owner, and not by its name."""
        for url in re.findall(r'<([^>?]*)[^>]*>; rel="(?:next|last)"', headers.get("link", "")):
            if numbered := _BY_NUMBER.match(url.removeprefix(f"{self._github.api_url.rstrip('/')}/")):
                self._numbered[numbered[0]] = repo

    async def _graphql(self, request: Request) -> None:
        from shmobster.proxy.rules.graphql import Operation  # its parser takes a tenth of a second to load

        if request.method != "POST" or request.query:
            raise Refusal(f"Blocked {request}: send a GraphQL query as the body of a POST.")
        operation = Operation(await _json(request))
        require_reading(request, self._grant.writable or not operation.mutations)
        self._require_no_publishing(
            request,
            moves_refs=any(map(_MUTATIONS_THAT_MOVE_REFS.fullmatch, operation.mutations)),
            publishes=any(map(_MUTATIONS_THAT_PUBLISH.fullmatch, operation.mutations)),
        )
        if not self._policy.covers_repo(EVERY_REPO):
            for repo in operation.repos(self._node_ids):
                self._require_scope(request, repo)
            request.on_answer = lambda body: self._node_ids.update(operation.ids_in(body))


async def _json(request: Request) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len({key.lower() for key, _ in pairs}) < len(pairs):  # the server might read the other one
            raise ValueError
        return dict(pairs)

    try:
        parsed = json.loads(await request.body(_LARGEST_JSON_MB), object_pairs_hook=without_repeats)
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        raise Refusal(f"Blocked {request}: its body is not a plain JSON object.")
    return parsed
