"""Whether a command could show a credential that the proxy cannot hold for it, such as a database's password.

The real value is in the environment of the whole command line. So it is given with no card only when every program
there is one of its own or a plain filter, and no word can turn one on the environment or on a credential's file.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence

from shmobster.gate.facts import Facts
from shmobster.shell.classification import Classification, Effect, Invocation, Word
from shmobster.shell.steps import Step, directories_of

MAX_PATHS = 2000
_HARMLESS_VARIABLE = re.compile(
    r"TZ|LANG|LC_\w+|NO_COLOR|CLICOLOR|COLUMNS|AWS_(DEFAULT_)?"
    r"(REGION|PROFILE|OUTPUT)|PG(HOST|PORT|USER|DATABASE|CONNECT_TIMEOUT|APPNAME)"
)
_PLAIN_WRAPPERS = frozenset({"timeout", "time", "nice", "command", "env", "stdbuf"})
_GUARDED = re.compile(r"/(proc|sys|run|etc|dev(?!/null$))(/|$)")
_AUTH_HEADER = re.compile(r"(authorization|[\w-]*(?:token|key)): ?(?:\w+ )?\$(?:(\w+)|\{(\w+)\})", re.I)
# They open no file but those named, and never read a variable by name.
_PLAIN_NAMES = (
    "awk base64 cat cd column cut date echo egrep fgrep fold grep head jq ls nl paste printf pwd rev sed sleep "
    "sort tac tail tr true uniq wc"
)
_PLAIN = frozenset(_PLAIN_NAMES.split())
# Each can be told to print a variable, in more ways than are worth listing.
_READS_VARIABLES = frozenset({"awk", "sed", "jq", "yq", "env", "printenv", "gh", "git"})
_JQ = r"(?<![.\w])(env|import|include|modulemeta)\b|\bENV\b"
_GREP = r"^-[a-zA-Z0-9]*[rRd]|^--(rec|der|dir)"
_KUBECTL = (
    r"^--(kubeconfig|kuberc|server|kube-apiserver|post-renderer|from-(env-)?file|kustomize|recursive|v=|v$|profile)|"
    r"^-[Aadfipqrtw]*[svkR]|^(cp|plugin|edit|diff|kustomize|env|proxy|port-forward)$"
)
_MYSQL = r"\\(?!G)|^--(pager|plugin|default|init|print-def|help)|^-[?I]|(?i:(^|^-e|[;=\n])\s*+(system|source|pager)\s)"
_PSQL_DESCRIBES = r"([dl](?!o_)\w*\+?|conninfo|timing|x|z|s[fv]\+?)( [\w.*]+)?"
_EXPOSING = {
    "awk": r"ENVIRON|getline|ARGV|SYMTAB|PROCINFO|@|^-[^Fv]",
    "aws": r"fileb?://|^--(endp|cli-input)|^configure$",
    "curl": r"",
    "date": r"^-[a-zA-Z]*f|^--f",
    "grep": _GREP,
    "egrep": _GREP,
    "fgrep": _GREP,
    "jq": rf"^-[a-zA-Z]*[fL]|^--(from-file|library|run-tests)|{_JQ}",
    "ls": r"^-[a-zA-Z]*R|^--rec",
    "sed": r"^(?!(-[nEre]+|(\d+(,(\d+|\$))?|\$)?[pdq]|s(/[^/\\\[\n]*){2}/[gpI]*)\Z)",
    "sort": r"^--(f|c)",
    "wc": r"^--f",
    "wget": r"",
    "psql": rf"^(-\w*c|--c\w*=)?\s*+\\(?!{_PSQL_DESCRIBES}\Z)|^-[01AESHXabelnqstwxz]*f|^--fi",
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
    **dict.fromkeys(("kubectl", "oc", "helm", "stern", "flux"), _KUBECTL),
}
_TRACING = r"^--(debug|trace|verbos|log-http|print-curl|output-curl)|^-(output-curl-string|debug)"
# A change is allowed only by a policy's pattern, which may be wider than its author meant.
_SAFE_CHANGES = {
    "aws": r"(?!(.* )?(--rec|(sync|package|deploy|ssh|start-session)\b))",
    "psql": r"(.* )?(-[a-zA-Z]*c|--command)",
    "mysql": r"(.* )?(-e|--execute)",
    "mariadb": r"(.* )?(-e|--execute)",
    "helm": r"(rollback|uninstall)\b",
    "kubectl": r"(?!(.* )?config\b)",
}


def exposure(
    steps: Sequence[Step], held: Sequence[Sequence[str]], names: Sequence[str], reading: Classification, facts: Facts
) -> str | None:
    """How the credentials in `names` could be shown. `held` has, for each step, those that are meant for it."""
    risks = (_risk(step, own, names, reading) for step, own in zip(steps, held, strict=True))
    return next(filter(None, risks), None) or _path_risk(steps, reading, facts)


def sent_as_header(step: Step, reading: Classification, names: Sequence[str]) -> bool:
    """Whether a lone curl only sends the credential as a header. Its output then goes straight to the redactor."""
    if step.call.program != "curl" or step.call.env or step.call.wrappers or reading.redirects or len(names) != 1:
        return False
    sent, words = False, iter(step.call.args)
    for word in words:
        if word.text in ("-H", "--header"):
            header = next(words, Word(""))
            found = _AUTH_HEADER.fullmatch(header.text)
            if found and names[0] in found.groups()[1:]:
                sent = True
            elif found or not re.fullmatch(r"[Aa]ccept: [\w/.+*-]+", header.text):
                return False
        elif not word.literal or not re.fullmatch(r"-[sSf]+|--(silent|show-error|fail)|https?://.*", word.text):
            return False
    return sent


def _risk(step: Step, own: Sequence[str], names: Sequence[str], reading: Classification) -> str | None:
    call = step.call
    if not reading.understood:
        return "its syntax is not fully understood"
    if wrapper := next((name for name in call.wrappers if name not in _PLAIN_WRAPPERS), None):
        return f"{wrapper} would have it too"
    if call.is_wrapper and call.program in _PLAIN_WRAPPERS:
        return None
    if own and _runs_other_code(call):
        return f"{step.name} runs other code"
    if len(own) < len(names) and (own or not _is_plain(call)):
        return f"{call.program} would have it too (on its own, each program needs no card)"
    if not own and reading.effect is not Effect.READ and not _opens_nothing(step):
        return f"{call.program} could open a file that the same command makes"
    for name, value in call.env:
        pager = name.endswith("PAGER") and value.text in ("", "cat")
        if not value.literal or not (pager or _HARMLESS_VARIABLE.fullmatch(name)):
            return f"it sets {name}"
    if loose := next((word for word in (*call.args, *reading.redirects) if not _is_settled(word)), None):
        return f"`{loose.text}` is only decided when it runs"
    if reading.variables or step.lost:
        return "part of it is only decided when it runs"
    if word := _exposing_word(call):
        return f"{call.program} is given `{word}`"
    return None


def _opens_nothing(step: Step) -> bool:
    return step.name in ("cd", "echo", "true") or all(word.startswith("-") for word in step.words)


def _path_risk(steps: Sequence[Step], reading: Classification, facts: Facts) -> str | None:
    paths = paths_at_risk(steps, reading)
    if len(paths) > MAX_PATHS:
        return "it has too many words to check"
    for path in paths:
        if path not in facts.real_paths or _GUARDED.match(facts.real_paths[path]):
            return f"`{path.removeprefix('./')}` may lead to where it is kept"
    return None


def paths_at_risk(steps: Sequence[Step], reading: Classification) -> tuple[str, ...]:
    """Whatever the command might open as a file. Past the limit, one more than that."""
    words = {word.text for word in reading.redirects}
    words |= {word for step in steps if step.name not in ("echo", "printf", "tr") for word in step.words}
    directories = directories_of(steps)
    pieces = sorted({piece for word in words for piece in _pieces(word) if 0 < len(piece) < 4096})[: MAX_PATHS + 1]
    paths = dict.fromkeys(posixpath.join(directory, piece) for directory in directories for piece in pieces)
    return tuple(paths)[: MAX_PATHS + 1]


def _pieces(word: str) -> Iterator[str]:
    """Each part of a word that a program could take for a path: `-fFILE`, `--file=FILE`, `key=@FILE`, `A,B`."""
    yield word
    if len(word) < 8192:
        yield from (word[found.end() :] for found in list(re.finditer("[=@<]", word))[:4])
        yield from re.split("[=@,]", word)
        if cluster := re.match(r"-[A-Za-z0-9]{1,24}", word):
            yield from (word[start:] for start in range(2, cluster.end() + 1))


def _runs_other_code(call: Invocation) -> bool:
    """A program with no rule does not count: naming it in `programs` is the operator's word for it."""
    is_known_to = call.is_("runs-code", "interpreter") or bool(call.traits.ecosystem) or "/" in call.program
    return is_known_to or call.name in _READS_VARIABLES


def _is_settled(word: Word) -> bool:
    return word.literal and not word.text.startswith("~")


def _is_plain(call: Invocation) -> bool:
    return call.program in _PLAIN and call.effect is Effect.READ and not call.network


def _exposing_word(call: Invocation) -> str | None:
    """An argument with which this program could show a credential."""
    words = [word.text for word in call.args]
    if call.effect is not Effect.READ and not re.match(_SAFE_CHANGES.get(call.program, ""), " ".join(words)):
        return " ".join(words[:2])
    pattern = "|".join([_TRACING, *([_EXPOSING[call.program]] if call.program in _EXPOSING else [])])
    return next((word for word in words if re.search(pattern, word)), None)
