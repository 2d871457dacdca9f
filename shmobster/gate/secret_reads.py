"""Recognises reads of a secret that no mask covers: on another machine, in a bucket or in a stored copy."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise

from shmobster.redaction.secret_files import Kind, kind_of, must_stay_hidden
from shmobster.settings.patterns import covers
from shmobster.shell.classification import Effect, Invocation, Word, with_launched
from shmobster.shell.steps import enter

_SECRET_PATH = re.compile(
    r"(^|/)(g?shadow-?|environ|mem|kcore|\.\w+_history|admin\.conf|kubelet\.conf|k3s\.yaml|debian\.cnf|environment)$"
    r"|(^|[/_.-])(secrets?|credentials?|passwords?|private|user-?data|tfstate)($|[/_.-])|(^|/)(token|\.env[^/]*)$"
    r"|/\.(ssh|aws|gnupg|kube|docker)(/|$)|^/etc/(default|sysconfig|wireguard)/|^/dev/(?!null|std)",
    re.IGNORECASE,
)
# Searching or globbing is as good as naming each file, which is harmless only among logs and the kernel's figures.
_PUBLIC_TREE = re.compile(r"/(var/log|sys|proc/(net|sys|pressure)|etc/(nginx|apache2|httpd))(/.*)?")
_SHOWS_SETTINGS = re.compile(
    r"(docker|podman|nerdctl|crictl)\S* (\w+ )?(inspect\w?|config|convert)|systemctl (show|cat|show-environment)"
    r"|pm2 (jlist|describe|show|info)"
)
_PS_ENVIRONMENT = re.compile(r"[acfhjlrsuvwxSHT]*e[acfhjlrsuvwxSHT]*|.*environ.*")
_NAMES_ENVIRONMENT = re.compile(r"\benv\b|ENV|getline")
_FROM_A_FILE = re.compile(r"--?(files0-from|file|exclude-from|fromfile)\b|-[fX]$")  # errors quote its lines
_RECURSIVE = re.compile(r"-[a-zA-Z]*[rR]|--(dereference-)?rec|--dir|-d$")


def secret_reads(call: Invocation) -> Iterator[str]:
    """Why the call would show a secret, if it would."""
    if call.reveals_secrets:
        yield f"`{call.label}` reveals a secret"
    if call.effect is not Effect.READ:
        return
    if call.is_("fetches-files"):
        for word in call.args:
            if not word.may_be_flag and _may_hold_secrets(word, word.text.partition("://")[2] or word.text):
                yield f"`{call.label}` shows `{word.text}`, which may hold secrets"
    for inner in with_launched(call.launched) if call.is_("remote") else ():
        if what := next(_unmasked(inner), None):
            yield f"{what} on another machine, where secrets are not masked"


def stored_secrets(call: Invocation, unmask: Sequence[str]) -> Iterator[str]:
    """Why the call would show a secret file as git's history or an archive has it, if it would."""
    if call.effect is not Effect.READ or not call.is_("shows-copies"):
        return
    searches = call.subcommand == ("grep",) and not call.arguments.has("-e", "-f")
    for word in call.arguments.operands[searches:]:
        revision, _, path = word.text.rpartition(":")
        path = posixpath.normpath(path)
        # Most files of settings hold no secret, and are edited and compared like any other.
        is_compared = kind_of(path) is Kind.SETTINGS and call.subcommand and not revision
        if not is_compared and must_stay_hidden(path, covers(unmask)):
            yield f"`{call.label}` shows a stored copy of `{path}`, where secrets are not masked"


def _may_hold_secrets(word: Word, path: str) -> bool:
    is_open = not word.literal or "*" in path
    return _is_secret(path) or (is_open and not fnmatchcase(path, "*.log*"))


def _is_secret(path: str) -> bool:
    return bool(_SECRET_PATH.search(path) or kind_of(path.lstrip("/")))


def _unmasked(call: Invocation) -> Iterator[str]:
    if _SHOWS_SETTINGS.fullmatch(call.label) and not _picks_state(call):
        yield f"`{call.label}` shows environment variables"
    if call.name == "ps" and any(_PS_ENVIRONMENT.fullmatch(word.text) for word in call.args):
        yield "`ps e` shows each process's environment"
    if re.fullmatch(r"(go)?jq|jaq|yq|[gmn]?awk|perl", call.name) and any(
        _NAMES_ENVIRONMENT.search(w.text) for w in call.args
    ):
        yield f"`{call.name}` may show the environment"
    yield from secret_reads(call) if call.is_("fetches-files") else ()
    takes_a_file = call.name == "getent" or any(_FROM_A_FILE.match(word.text) for word in call.args)
    if call.is_wrapper or (call.is_("names-only", "inventory", "sandbox", "network") and not takes_a_file):
        return
    searches = call.name in ("rg", "ag", "ack", "ugrep", "ug", "tar", "zip") or (
        call.name.endswith(("grep", "diff")) and any(_RECURSIVE.match(word.text) for word in call.args)
    )
    words = [word for word in call.args if not word.start.startswith("-") or "=" in word.text or "/" in word.text]
    if call.name.endswith("grep") or call.name == "rg":
        words = words if call.arguments.has("-e", "-f") else words[1:]  # the first is what it looks for
    if searches and not words and not call.fed_by:
        words = [Word(".")]
    for word in words:
        path = posixpath.normpath(enter(call.directory, word.text.rpartition("=")[2]))
        is_public = _PUBLIC_TREE.fullmatch(path) and not word.is_substituted
        if _is_secret(path) or ((searches or not word.literal) and not is_public):
            yield f"`{call.name}` reads `{word.text}`"


def _picks_state(call: Invocation) -> bool:
    """Whether `docker inspect -f` or `systemctl show -p` asks only for fields that hold no settings."""
    picked = [value.text for flag, value in pairwise(call.args) if flag.text in ("-f", "--format", "-p", "--property")]
    picked += [word.text for word in call.args if word.text.startswith(("--format=", "--property="))]
    return bool(picked) and not any(re.search(r"Env|Config|Spec|\.\s*[}|]|\$", text) for text in picked)
