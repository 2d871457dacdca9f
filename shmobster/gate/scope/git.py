"""The real targets of a git command."""

import re
import shlex
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from shmobster.gate.facts import Checkout, Facts, GitLocation
from shmobster.gate.scope.arguments import read
from shmobster.gate.scope.remotes import default_remotes, submodule_url, ungrouped, urls_of
from shmobster.gate.scope.targets import UNKNOWN_DIRECTORY, Local, Target, Unclear, at_run_time, git_url_target
from shmobster.settings.github import GitHub
from shmobster.shell.classification import Arguments, Effect, Word
from shmobster.shell.steps import Step

_LOCATING = ("-C", "-c", "--git-dir", "--work-tree")
_GLOBAL = "-[Cc]= --git-dir= --work-tree= --namespace= --config-env= --super-prefix= --attr-source="
_REDIRECTS_CONFIG = re.compile(r"GIT_CONFIG(?!_NOSYSTEM).*|GIT_COMMON_DIR|HOME|XDG_CONFIG_HOME")
_URL_KEY = re.compile(
    r"(remote\..+\.(push)?url|submodule\..+\.url|branch\..+\.(push)?remote|remote\.pushdefault)", re.I
)
_REWRITE_KEY = re.compile(r"url\.(.+)\.(push)?insteadof", re.I)

# Commands that stay on disk, so that no config need be read for them. Any other name may be an alias.
_LOCAL_NAMES = (
    "add am annotate apply bisect blame branch bundle cat-file check-attr check-ignore checkout cherry cherry-pick "
    "clean commit count-objects describe diff diff-files diff-index diff-tree for-each-ref format-patch fsck gc grep "
    "help init log ls-files ls-tree merge merge-base mv name-rev notes range-diff rebase reflog reset restore "
    "rev-list rev-parse revert rm shortlog show show-branch show-ref sparse-checkout stash status switch symbolic-ref "
    "tag update-index update-ref var verify-commit version whatchanged worktree"
)
_LOCAL = frozenset(_LOCAL_NAMES.split())
_FETCH = (
    "--all --recurse-submodules -o= --depth= --deepen= --shallow-since= --shallow-exclude= --refmap= --upload-pack= "
    "--filter= --server-option= --negotiation-tip= --submodule-prefix= --set-upstream"
)
_OPTIONS = {
    "fetch": f"{_FETCH} --multiple -j= --jobs=",
    "pull": f"{_FETCH} -[sX]= --strategy= --strategy-option= --cleanup=",
    "commit": "-[mFCct]= -[Su][=] --message= --file= --author= --date= --fixup= --squash= --trailer= --cleanup= "
    "--reuse-message= --reedit-message= --template= --all --amend --include",
    "checkout": "-[bB]= --orphan= --detach",
    "switch": "-[cC]= --create= --force-create= --orphan= --detach",
    "tag": "-[mFu]= --message= --file= --annotate --delete",
    "merge": "-[mFsX]= --message= --strategy= --strategy-option=",
    "stash": "-m= --message=",
    "push": "--all --tags --delete --force --force-with-lease --follow-tags --mirror --prune --branches "
    "--set-upstream -o= --push-option= --repo= --receive-pack= --exec= --recurse-submodules=",
    "ls-remote": "-o= --upload-pack= --exec= --sort= --server-option=",
    "clone": "-[obucj]= --origin= --branch= --upload-pack= --config= --jobs= --depth= --template= --reference= "
    "--reference-if-able= --separate-git-dir= --shallow-since= --shallow-exclude= --filter= --server-option= "
    "--bundle-uri= --revision= --ref-format=",
    "remote": "-[tm]= --track= --master=",
    "submodule": "-[bj]= --branch= --name= --reference= --depth= --jobs= --filter=",
    "subtree": "-[Pmb]= --prefix= --message= --branch= --annotate= --onto=",
    "archive": "-o= --output= --remote= --format= --prefix= --exec= --add-file=",
    "config": "-[ft]= --file= --type= --default= --blob=",
    "send-pack": "--receive-pack= --exec= --remote= --push-option=",
}


@dataclass(frozen=True)
class GitCall:
    """A call of git, split at its subcommand."""

    step: Step
    options: tuple[tuple[str, Word], ...]  # git's own
    subcommand: Word
    rest: tuple[Word, ...]

    @classmethod
    def of(cls, step: Step) -> "GitCall | None":
        """None unless the step is a call of git with a subcommand."""
        if step.name != "git":
            return None
        args = read(step.call.args, _GLOBAL, ordered=True)
        options = tuple((option.name, option.value or Word("")) for option in args.options)
        return cls(step, options, args.operands[0], tuple(args.operands[1:])) if args.operands else None

    @property
    def verb(self) -> str:
        return self.subcommand.text

    @cached_property
    def arguments(self) -> Arguments:
        return read(self.rest, _OPTIONS.get(self.verb, ""), abbreviates=True)

    @property
    def pushes(self) -> bool:
        nested = self.verb in ("subtree", "lfs", "submodule") and any("push" in w.text.split() for w in self.rest)
        return nested or self.verb in ("push", "send-pack", "http-push")

    @property
    def stays_local(self) -> bool:
        """True if the text alone shows that no remote is contacted."""
        action = self.arguments.operand(0)
        match self.verb:
            case "remote":
                return action not in ("show", "update", "prune", "set-head") or self.arguments.has("-n")
            case "submodule":
                return action not in ("add", "update", "foreach")
            case "archive":
                return not self.arguments.has("--remote")
            case "ls-remote":
                return self.arguments.has("--get-url")
        return self.verb in _LOCAL or self.verb == "config"

    def spots(self) -> list[GitLocation]:
        """Each place where the call may look for its repository."""
        options = [part for name, value in self.options if name in _LOCATING for part in (name, value.text)]
        options += ["--bare"] if any(name == "--bare" for name, _ in self.options) else []
        if git_dir := self.step.env.get("GIT_DIR"):
            options = ["--git-dir", git_dir.text, *options]
        return [GitLocation(directory, tuple(options)) for directory in self.step.directories]

    def doubt(self) -> Unclear | None:
        """Why the config that this call would use cannot be read in advance."""
        for name, word in (*self.options, *self.step.env.items()):
            if name == "--config-env" or _REDIRECTS_CONFIG.fullmatch(name):
                return Unclear(f"{name} changes git's config")
            if not word.literal and name in (*_LOCATING, "GIT_DIR") and not word.text.startswith(("user.", "http.")):
                return at_run_time(word)
        return UNKNOWN_DIRECTORY if self.step.lost else None

    def expanded(self, checkout: Checkout) -> "GitCall":
        """With aliases replaced. A shell alias stands for the first networked git command in it."""
        call = self
        for _ in range(8):
            alias = checkout.last(f"alias.{call.verb.lower()}")
            if not alias or call.verb in _OPTIONS or call.verb in _LOCAL:
                break
            if alias.startswith("!"):
                inner = re.search(r"\bgit\s+((?:push|pull|fetch|clone)\b[^;&|]*)", alias)
                alias = inner[1] if inner else "status"
            try:
                words = (*map(Word, shlex.split(alias)), *call.rest)
            except ValueError:
                break
            inside = GitCall.of(replace(call.step, call=replace(call.step.call, args=words)))
            call = replace(inside, step=call.step, options=call.options) if inside else call
        return call


def names_in_play(steps: Iterable[Step]) -> set[str]:
    """Branches and remotes that the command may make the default before it uses the default."""
    calls = filter(None, map(GitCall.of, steps))
    moves = (call for call in calls if call.verb in ("checkout", "switch", "branch", "config", "remote"))
    words = {
        word.text.rpartition("=")[2] for call in moves if call.step.call.effect is not Effect.READ for word in call.rest
    }
    return words | {word.partition("/")[0] for word in words}


def git_targets(call: GitCall, facts: Facts, github: GitHub, named: Collection[str]) -> Iterator[Target]:
    """The repos and hosts that the call contacts, or writes into the config."""
    if call.stays_local:
        configured = (git_url_target(url, github) for url in _configured_urls(call))
        yield from (target for target in configured if not isinstance(target, Local))
        return
    for spot in call.spots():
        checkout = facts.checkouts.get(spot, Checkout())
        real = call.expanded(checkout)
        places = [] if real.stays_local else list(_places(real, checkout, named))
        doubt = real.doubt()
        if doubt and places and not (real.verb == "clone" and real.step.lost):
            yield doubt
        for place in places:
            yield from (git_url_target(url, github) for url in urls_of(place, checkout, pushing=real.pushes))
    for url in _configured_urls(call):
        yield git_url_target(url, github)


def _places(call: GitCall, checkout: Checkout, named: Collection[str]) -> Iterator[Word]:
    """The remotes or URLs that the call contacts."""
    args = call.arguments
    operands = args.operands
    usual = default_remotes(checkout, named, pushing=call.pushes)
    match call.verb, args.operand(0):
        case "fetch" | "pull", _ if args.has("--all"):
            yield from map(Word, checkout.remotes)
        case "fetch" | "pull", _:
            several = args.has("--multiple") or (call.verb == "fetch" and args.has("-m"))
            yield from ungrouped(operands if several else operands[:1], checkout) or usual
        case "push" | "ls-remote" | "send-pack" | "fetch-pack" | "http-push", _:
            yield from operands[:1] or args.values("--repo") or usual
        case "clone", _:
            yield from (*operands[:1], *args.values("--bundle-uri"))
        case "archive", _:
            yield from args.values("--remote")
        case "remote", "update":
            yield from ungrouped(operands[1:], checkout) or map(Word, checkout.remotes)
        case ("remote", "set-head") | ("request-pull", _):
            yield from operands[1:2]
        case "remote", _:
            yield from operands[1:]
        case "submodule", "add":
            yield from (submodule_url(url, usual, checkout) for url in operands[1:2])
        case ("subtree", "add" | "pull" | "push") if len(operands) > 2:
            yield operands[1]
        case "lfs", "fetch" | "pull" | "push":
            yield from operands[1:2] or usual
        case _ if not call.subcommand.literal:
            yield call.subcommand
    if call.verb in _OPTIONS:  # an option that is not known here may have shifted the operands
        yield from (word for word in operands if re.match(r"\w+://|\w+@[\w.-]+:", word.text))
    if _enters_submodules(call, checkout):
        urls = (*(url for _, url in checkout.section("submodule", "url")), *checkout.submodule_urls)
        yield from (submodule_url(Word(url), usual, checkout) for url in urls)


def _enters_submodules(call: GitCall, checkout: Checkout) -> bool:
    if call.verb == "submodule":
        return call.arguments.operand(0) != "add"
    asked = [o.value.text if o.value else "yes" for o in call.arguments.options if o.name == "--recurse-submodules"]
    setting = asked[-1] if asked else checkout.last("submodule.recurse") or "no"
    return call.verb in ("fetch", "pull", "push") and setting.lower() not in ("no", "false", "off", "0", "check")


def _configured_urls(call: GitCall) -> Iterator[Word]:
    """URLs that the call writes into the config, where a later command would use them."""
    args = call.arguments
    settings = [(word.text.partition("="), word.literal) for word in args.values("-c", "--config")]
    pairs = [(key, Word(value, literal)) for (key, _, value), literal in settings] if call.verb == "clone" else []
    if call.verb == "config":
        pairs += zip((word.text for word in args.operands), args.operands[1:], strict=False)
    if call.verb in ("remote", "submodule") and args.operand(0) in ("add", "set-url") and not args.has("--delete"):
        yield from args.operands[2:3]
    for key, value in pairs:
        if _URL_KEY.fullmatch(key) and not args.has("--unset", "--unset-all", "--get", "--get-all"):
            yield value
        elif (rewrite := _REWRITE_KEY.fullmatch(key)) and not re.fullmatch(r"\w+://[^/]+/?|[^/]+:", rewrite[1]):
            yield Word(rewrite[1])
