"""The real targets of a gh command."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import parse_qs, urlsplit

from shmobster.gate.facts import Checkout, Facts, GitLocation
from shmobster.gate.scope import graphql
from shmobster.gate.scope.arguments import read
from shmobster.gate.scope.remotes import urls_of
from shmobster.gate.scope.targets import (
    CURRENT_REPO,
    EVERY_REPO,
    UNKNOWN_DIRECTORY,
    Address,
    Host,
    Local,
    Repo,
    Target,
    Unclear,
    api_targets,
    at_run_time,
    git_url_target,
    repo_named,
    repos_of,
    web_targets,
)
from shmobster.settings.github import GitHub
from shmobster.settings.hosts import canonical
from shmobster.shell.classification import Arguments, Word
from shmobster.shell.steps import Step

# An option that is missing here is taken for a flag, so its value is checked as if it were an operand.
_OPTIONS = (
    "-[RbFtqLSHBX]= --repo= --hostname= --body= --body-file= --title= --template= --jq= --json= --limit= --search= "
    "--head= --header= --base= --method= --field= --raw-field= --input= --cache= --preview= --notes= --notes-file= "
    "--label= --assignee= --author= --reviewer= --milestone= --project= --subject= --state= --branch= --description= "
    "--homepage= --owner= --org= --repos= --env= --app= --ref= --reason= --source= --match-head-commit= --add-topic= "
    "--team= --remove-topic= --default-branch= --visibility= --gitignore= --license= --language= --topic= --sort= "
    "--order= --remote-name= --fork-name= --upstream-remote-name= --branch-repo= --issue-repo= --target= --pattern= "
    "--dir= --name="
)
_GROUP_OPTIONS = {
    "api": "-[fp]=",
    "repo": "-[dhpglus]=",
    "issue": "-[lampsA]=",
    "release": "-n=",
    "secret": "-[oreaf]=",
    "variable": "-[oref]=",
    "ruleset": "-o=",
    "attestation": "-o=",
}
_ACTION_OPTIONS = {"close": "-c= --comment=", "reopen": "-c= --comment=", "edit": "--template", "develop": "-l"}
_ABOUT_NO_REPO = ("", "auth", "config", "alias", "help", "version", "completion")
_ACCOUNT_WIDE = ("gist", "status", "org", "project", "codespace", "cs", "ssh-key", "gpg-key")
_TAKES_REPO = re.compile("view|clone|fork|delete|archive|unarchive|edit|sync|set-default|create|new")
_QUALIFIER = re.compile(r"(?<![-\w])(repo|org|user|owner):[\"']?([^\s\"')]+)", re.I)


@dataclass(frozen=True)
class GhCall:
    """A call of gh, with its arguments read."""

    step: Step
    args: Arguments

    @classmethod
    def of(cls, step: Step) -> "GhCall | None":
        """None unless the step is a call of gh."""
        if step.name != "gh":
            return None
        # gh, unlike getopt, drops the `=` of `-R=owner/name`.
        words = [
            Word(w.text[:2] + w.text[3:]) if w.literal and re.match("-[Ro]=", w.text) else w for w in step.call.args
        ]
        first = read(words, _OPTIONS)
        own = _ACTION_OPTIONS.get(first.operand(1), "")
        return cls(step, read(words, f"{_OPTIONS} {_GROUP_OPTIONS.get(first.operand(0), '')} {own}"))

    @property
    def group(self) -> str:
        return self.args.operand(0)

    @property
    def fields(self) -> dict[str, Word]:
        given = self.args.values("-f", "-F", "--field", "--raw-field")
        return {word.text.partition("=")[0]: Word(word.text.partition("=")[2], word.literal) for word in given}

    @property
    def is_graphql(self) -> bool:
        return self.group == "api" and self.args.operand(1).rstrip("/").endswith("graphql")

    @property
    def follows_links(self) -> bool:
        return self.is_graphql and graphql.follows_links(self.fields.get("query", Word("")).text)

    @property
    def publishes(self) -> bool:
        """Whether it opens a pull request or puts commits on GitHub."""
        if self.is_graphql:
            names = "createPullRequest|createCommitOnBranch|createRef|updateRef|mergeBranch"
            return any(re.search(names, word.text) for word in self.fields.values())
        if self.group == "api":
            methods = [word.text.upper() for word in self.args.values("-X", "--method")]
            writes = methods[-1] != "GET" if methods else bool(self.fields) or self.args.has("--input")
            return writes and bool(re.search(r"/(pulls/?(\?|$)|git/|contents/|merges)", self.args.operand(1)))
        action = f"{self.group} {self.args.operand(1)}"
        return action in ("pr create", "pr new") or (self.group == "repo" and self.args.has("--push"))

    def spots(self) -> list[GitLocation]:
        """Where to look for the repo that gh falls back on."""
        if self.group in _ABOUT_NO_REPO or self._chosen():
            return []
        git_dir = self.step.env.get("GIT_DIR")
        return [GitLocation(path, ("--git-dir", git_dir.text) if git_dir else ()) for path in self.step.directories]

    def targets(self, facts: Facts, github: GitHub, command: str) -> Iterator[Target]:
        """The repos and hosts that the call is aimed at."""
        args = self.args
        if self.group in _ABOUT_NO_REPO or self.step.words[len(args.operands) :] == ["--help"]:
            return
        for host in args.values("--hostname") or filter(None, [self.step.env.get("GH_HOST")]):
            if canonical(host.text) not in (urlsplit(github.url).hostname, urlsplit(github.url).netloc):
                yield Host(canonical(host.text), 443) if host.literal else at_run_time(host)
                return
        named, falls_back = self._named(github)
        yield from named
        for word in args.values("-R", "--repo", "--branch-repo", "--issue-repo"):
            yield from (_repo(Word(name, word.literal), github) for name in word.text.split(",") if name)
        # A flag that was taken to have a value may have swallowed the repo's.
        unspaced = read([word for word in self.step.call.args if " " not in word.text], "-R= --repo=")
        swallowed = (word.text.removeprefix("=") for word in unspaced.values("-R", "--repo"))
        yield from (_repo(Word(name), github) for name in swallowed if re.fullmatch(r"[\w.:@-]+/[\w./-]+", name))
        if falls_back and not self._chosen():
            yield from self._fallback(facts, github)
        for word in args.values("-S", "--search"):
            yield from _qualified(word.text)
        if not all(word.literal for word in args.operands):
            # The shell may fill an operand from anywhere in the command.
            yield from _repos_linked(command, github)

    def _chosen(self) -> bool:
        return any(word.text for word in self.args.values("-R", "--repo"))

    def _named(self, github: GitHub) -> tuple[list[Target], bool]:
        """What the operands name, and whether gh also works on its current repo."""
        args, action, operands = self.args, self.args.operand(1), self.args.operands[2:]
        owners: list[Target] = [repos_of(word.text) for word in args.values("--owner", "--org", "-o")]
        match self.group, action:
            case "api", _:
                return self._api(github)
            case "search", _:
                found = [*owners, *_qualified(" ".join(word.text for word in operands))]
                return found or ([] if self._chosen() else [EVERY_REPO]), False
            case "repo", "list" | "ls":
                return [repos_of(args.operand(2))], False
            case "repo", _ if _TAKES_REPO.fullmatch(action):
                sources = args.values("-p", "--template") if action in ("create", "new") else []
                sources += args.values("-s", "--source") if action == "sync" else []
                names = operands[:1] if action in ("clone", "fork") else operands
                return [*owners, *(_repo(word, github) for word in (*names, *sources))], not operands
            case ("extension" | "ext" | "extensions", _):
                return [_repo(word, github) for word in operands if action == "install"], False
            case ("issue", "transfer") | ("label", "clone"):
                return [_repo(word, github) for word in operands if "/" in word.text or word is operands[-1]], True
            case "secret" | "variable" | "ruleset" | "attestation", _ if owners or args.has("-u", "--user"):
                return owners or [EVERY_REPO], False
            case group, _ if group in _ACCOUNT_WIDE:
                return owners or [EVERY_REPO], False
        urls = [_repo(word, github) for word in operands if re.match(r"https?://|[\w.-]+/[\w.-]+#\d", word.text, re.I)]
        by_url = len(urls) == len(operands) == 1 and self.step.words[2:3] == [operands[0].text]
        return urls, not (by_url and self.group in ("pr", "issue"))

    def _api(self, github: GitHub) -> tuple[list[Target], bool]:
        endpoint = self.args.operand(1)
        if "://" in endpoint:
            address = Address.parse(endpoint)
            if address is None or address.below(github.api_url) is None:
                return [address.host if address else Unclear(f"`{endpoint}` names no host")], False
            endpoint = f"{address.below(github.api_url)}?{endpoint.partition('?')[2]}"
        if self.is_graphql:
            return self._graphql()
        if len(self.args.operands) > 2:
            return [Unclear("gh api was given more than one endpoint")], False
        if endpoint.lstrip("/").startswith("search/"):
            queries = [*parse_qs(endpoint.partition("?")[2]).get("q", []), self.fields.get("q", Word("")).text]
            return list(_qualified(" ".join(queries))) or [EVERY_REPO], False
        # gh fills in its current repo; a stand-in shows whether the path still ends up there.
        found = api_targets(CURRENT_REPO.sub("_/_", endpoint))
        return ([], True) if found == [Repo("_/_")] else (found, False)

    def _graphql(self) -> tuple[list[Target], bool]:
        fields = self.fields
        query = fields.get("query", Word("", literal=False))
        if not query.literal or query.text.startswith("@") or self.args.has("--input"):
            return [Unclear("the GraphQL query is not written out in the command")], False
        return graphql.query_targets(query.text, fields)

    def _fallback(self, facts: Facts, github: GitHub) -> Iterator[Target]:
        if (chosen := self.step.env.get("GH_REPO")) and chosen.text:
            yield _repo(chosen, github)
            if self.group != "repo":  # some of its subcommands ignore GH_REPO
                return
        if self.step.lost:
            yield UNKNOWN_DIRECTORY
        for spot in self.spots():
            yield from _base_repo(facts.checkouts.get(spot, Checkout()), github)


def _base_repo(checkout: Checkout, github: GitHub) -> list[Target]:
    """gh takes the remote that `gh repo set-default` marked, else upstream, github, origin, or any other."""
    order = {"upstream": 0, "github": 1, "origin": 2}
    found: dict[str, Target] = {}
    for name in sorted(checkout.remotes, key=lambda name: (order.get(name.lower(), 3), name)):
        if isinstance(target := git_url_target(urls_of(Word(name), checkout)[0], github), Repo):
            found[name] = target
    for name, target in found.items():
        if marked := checkout.last(f"remote.{name}.gh-resolved"):
            return [target if marked == "base" else _repo(Word(marked), github)]
    return list(found.values())[:1]


def _repo(word: Word, github: GitHub) -> Target:
    """A repo as gh takes it: OWNER/REPO, HOST/OWNER/REPO or a URL."""
    text = word.text.partition("#")[0]
    if text.count("/") == 2 and ":" not in text.partition("/")[2] and "//" not in text and "@" not in text:
        text = f"https://{text}"
    if re.match("https?://", text, re.I) and (address := Address.parse(text)):
        return next(iter(web_targets(address, github) or [address.host]))
    if ":" in text and not isinstance(target := git_url_target(word, github), Local):
        return target
    return repo_named(text) if word.literal else at_run_time(word)


@lru_cache(maxsize=4)
def _repos_linked(command: str, github: GitHub) -> tuple[Repo, ...]:
    found = dict.fromkeys(_repo(Word(url), github) for url in re.findall(r"https?://[\w.:/-]+", command))
    return tuple(target for target in found if isinstance(target, Repo))


def _qualified(query: str) -> Iterator[Target]:
    for kind, value in _QUALIFIER.findall(query):
        yield repo_named(value) if kind.lower() == "repo" else repos_of(value)
