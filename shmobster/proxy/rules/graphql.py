"""What an operation of GitHub's GraphQL API reaches.

A query must enter through a repo that it names. Where a field leads out of that repo, to a person or to another repo,
only names and like details may be asked for. A node's id says nothing of its repo, so an operation may use only the ids
that the same command has been given.
"""

import json
import re
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Any

import graphql

from shmobster.proxy.request import Refusal
from shmobster.settings.github import EVERY_REPO, owned_by, repo_at, searched_repos

_MOST_TOKENS = _MOST_FIELDS = 5000
_ABOUT_NO_REPO = re.compile(r"__\w+|rateLimit|meta|licenses?|codes?OfConduct")
_OWNERS = ("organization", "user", "repositoryOwner")
_PEOPLE = re.compile(
    r"viewer|\w*([oO]wner|[aA]uthor|[aA]ctor|[uU]ser|[aA]ssignee|[rR]eviewer|[oO]rganization|[tT]eam)s?|\w+By|"
    r"creator|editor|committer|enqueuer|pusher|sender|participants|stargazers|watchers|collaborators|members|mentions|"
    r"(en|dis)abler|signer|dismisser|onBehalfOf"
)
_OTHER_REPOS = re.compile(
    r"(?!repositoryTopics)\w*[rR]epositor(y|ies)\w*|parent|forks|source|subject|closer|canonical|duplicate\w*|content|headRef|"
    r"closingIssuesReferences|closedByPullRequestsReferences|tracked\w+|blockedBy|blocking|relatesTo|"
    r"(sub|blocking|blocked)Issues?|(associated|matching)PullRequests|project\w*|recentProjects|closable|subscribable"
)
# All that may be entered once the repo has been left.
_DETAILS = re.compile(
    r"nodes?|edges|pageInfo|owner|user|organization|repository|defaultBranchRef|teams?|projects?(V2)?|column|"
    r"fieldValueByName|primaryLanguage|licenseInfo"
)
_CONTENT = re.compile(r"body\w*|text|readme|tempCloneToken")
# A person's own lists, in case a field that is not known here leads to one.
_OF_A_PERSON = re.compile(
    r"gists?|(gist|issue|commit|repositoryDiscussion)Comments|contributionsCollection|pinn(ed|able)Items|itemShowcase"
)
_HOLDS_IDS = re.compile(r"(?!clientMutationId)(ids?|\w+Ids?)")
_IDS_OF_NO_REPO = re.compile(r"(assignee|actor|user|team|bot|project(V2)?)Ids")  # whom to ask, where to list it


@dataclass(frozen=True)
class _Field:
    name: str
    key: str  # in the answer
    arguments: dict[str, Any]
    fields: tuple["_Field", ...]

    @property
    def leads_out(self) -> bool:
        return bool(self.fields and (_PEOPLE.fullmatch(self.name) or _OTHER_REPOS.fullmatch(self.name)))


class Operation:
    """The body of one request. Raises Refusal if it cannot be read."""

    def __init__(self, body: Mapping[str, Any]) -> None:
        self._count, self._fields, self.mutations = 0, list[_Field](), list[str]()
        try:
            definitions = graphql.parse(body["query"], no_location=True, max_tokens=_MOST_TOKENS).definitions
            fragments = [one for one in definitions if isinstance(one, graphql.FragmentDefinitionNode)]
            self._fragments = {one.name.value: one.selection_set for one in fragments}
            if len(self._fragments) < len(fragments):
                raise ValueError("two fragments have one name")
            for one in definitions:
                if isinstance(one, graphql.OperationDefinitionNode):
                    self._add(one, body.get("variables") or {})
        except (graphql.GraphQLError, KeyError, TypeError, ValueError, RecursionError) as error:
            cause = str(error).splitlines()[0][:200]
            raise Refusal(f"Blocked a GraphQL request that the proxy could not read: {cause}") from error

    def _add(self, operation: graphql.OperationDefinitionNode, given: dict[str, Any]) -> None:
        defaults = {
            one.variable.name.value: graphql.value_from_ast_untyped(one.default_value)
            for one in operation.variable_definitions or ()
            if one.default_value
        }
        fields = tuple(self._flatten(operation.selection_set, defaults | given))
        self._fields += fields
        if operation.operation is not graphql.OperationType.QUERY:
            self.mutations += [field.name for field in fields]

    def _flatten(self, selections: graphql.SelectionSetNode | None, variables: dict[str, Any]) -> Iterator[_Field]:
        """The fields, with fragments written out and variables filled in."""
        for one in selections.selections if selections else ():
            self._count += 1
            if self._count > _MOST_FIELDS:
                raise ValueError(f"it has more than {_MOST_FIELDS} fields")
            if isinstance(one, graphql.FieldNode):
                given = {a.name.value: graphql.value_from_ast_untyped(a.value, variables) for a in one.arguments or ()}
                inner = tuple(self._flatten(one.selection_set, variables))
                yield _Field(one.name.value, (one.alias or one.name).value, given, inner)
            elif isinstance(one, graphql.InlineFragmentNode):
                yield from self._flatten(one.selection_set, variables)
            elif isinstance(one, graphql.FragmentSpreadNode):
                yield from self._flatten(self._fragments[one.name.value], variables)

    def repos(self, known_ids: Set[str]) -> Iterator[str]:
        """The repos, or patterns of repos, that it reaches."""
        for field in self._fields:
            given = field.arguments
            if field.name in self.mutations or field.name in ("node", "nodes"):
                yield from _by_id(field, known_ids)
            elif field.name == "repository":
                name = f"{given.get('owner')}/{given.get('name')}"
                yield (name.count("/") == 1 and repo_at(name)) or EVERY_REPO
            elif field.name == "search":
                yield from searched_repos(str(given.get("query")))
            elif field.name in (*_OWNERS, "viewer"):
                if _beyond_details(field):
                    yield owned_by(str(given.get("login", "")))
                    _require_staying(field, lists=("repositories", "repository") if "login" in given else ())
                continue
            elif _ABOUT_NO_REPO.fullmatch(field.name):
                continue
            else:
                yield EVERY_REPO
            _require_staying(field, lists=("repository",) if field.name in self.mutations else ())

    def ids_in(self, answer: bytes) -> set[str]:
        """The ids in its answer that belong to the repos that it was allowed."""
        try:
            data = json.loads(answer)["data"]
        except (ValueError, KeyError, TypeError):
            return set()
        inside = [field for field in self._fields if field.name not in (*_OWNERS, "viewer")]
        return {found for field in inside for found in _ids(field, data)}


def _by_id(field: _Field, known_ids: Set[str]) -> Iterator[str]:
    named = list(_named(field.arguments))
    ids = [value for key, value in named if _HOLDS_IDS.fullmatch(key) and not _IDS_OF_NO_REPO.fullmatch(key)]
    if field.name == "addProjectV2ItemById":  # what is listed there must be the channel's; a project is in no repo
        ids = [value for key, value in named if key == "contentId"]
    repos = [repo_at(value) or EVERY_REPO for key, value in named if key == "repositoryNameWithOwner"]
    if unknown := next((one for one in ids if one not in known_ids), None):
        raise Refusal(
            f"Blocked the GraphQL field {field.name}: the id {unknown[:60]} cannot be held to this channel's "
            "`github_repos`. Look it up through its repo in the same command, or use the REST API."
        )
    yield from repos if repos or ids else [EVERY_REPO]


def _named(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each plain value among the arguments, with the name that it is under."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _named(inner, name)
    elif isinstance(value, list):
        for inner in value:
            yield from _named(inner, key)
    elif value and value is not graphql.Undefined:
        yield key, str(value)


def _require_staying(field: _Field, lists: tuple[str, ...] = (), *, in_timeline: bool = False) -> None:
    """Refuse a field that leads out of the repo and on to more than details. `lists` may be followed here."""
    for inner in field.fields:
        # A timeline also has the commits that mention it, whatever their repo.
        leaves = (inner.leads_out and inner.name not in lists) or (in_timeline and inner.name == "commit")
        far = None
        if _OF_A_PERSON.fullmatch(inner.name) and inner.fields and field.name != "repository":
            far = inner.name
        elif leaves:
            far = inner.name if _picks_a_repo(inner) else _beyond_details(inner)
        if far:
            raise Refusal(
                f"Blocked a GraphQL query: `{inner.name}` leads out of this channel's `github_repos`, and it goes on "
                f"to `{far}`. Ask for that through repository(owner:, name:)."
            )
        if not leaves:
            _require_staying(inner, in_timeline=in_timeline or inner.name.startswith("timeline"))


def _picks_a_repo(field: _Field) -> bool:
    return field.name.lower().endswith("repositories") or (field.name == "repository" and bool(field.arguments))


def _beyond_details(field: _Field) -> str | None:
    """The first field below this one that asks for more than names and counts."""
    for inner in field.fields:
        only_counts = all(one.name == "totalCount" for one in inner.fields)
        if _CONTENT.fullmatch(inner.name) or not (only_counts or _DETAILS.fullmatch(inner.name)):
            return inner.name
        if far := inner.name if _picks_a_repo(inner) and not only_counts else _beyond_details(inner):
            return far
    return None


def _ids(field: _Field, parent: Any) -> Iterator[str]:
    if isinstance(parent, list):
        for item in parent:
            yield from _ids(field, item)
    elif isinstance(parent, dict) and (value := parent.get(field.key)):
        if field.name == "id" and isinstance(value, str):
            yield value
        for inner in field.fields:
            if not inner.leads_out:
                yield from _ids(inner, value)
