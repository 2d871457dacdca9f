"""What would make a program show its environment, or hand it to other code."""

import re

from shmobster.shell.classification import Effect, Invocation, Word

# They open no file but those named, and never read a variable by name.
_PLAIN_NAMES = (
    "awk base64 cat cd column cut date echo egrep fgrep fold git grep head jq ls nl paste printf pwd rev sed sleep "
    "sort tac tail tr true uniq wc"
)
_PLAIN = frozenset(_PLAIN_NAMES.split())
_RUNS_OTHER_CODE = re.compile(
    r"(ba|da|z|k|fi)?sh|(python|ruby|perl|php|lua|pypy)[\d.]*|node|deno|bun|java|dotnet|go|cargo|[gmn]?awk|sed|jq|yq|"
    r"env|printenv|make|just|task|rake|npm|npx|pnpm|yarn|uvx?|pip[\d.]*|poetry|pytest|tox|nox|mvn|gradle|bundle|"
    r"terraform|tofu|terragrunt|pulumi|cdk|ansible.*|docker|podman|.*/.*"
)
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
    "gh": r"^--(hostname|editor|web)|^--$",
    "git": r"^-c|^--(con|exe|upl|rece|temp|no-index|git-dir|work-tree|recurs|ext-diff|textconv|show-sig)|::",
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
    "gh": r"(pr|issue|run|workflow|release|label|api|cache)\b",
    "git": r"(-C \S+ )*(fetch|pull|push|ls-remote|clone(?!.* -[a-z]*[uc])|remote (show|update|prune))\b",
    "psql": r"(.* )?(-[a-zA-Z]*c|--command)",
    "mysql": r"(.* )?(-e|--execute)",
    "mariadb": r"(.* )?(-e|--execute)",
    "helm": r"(rollback|uninstall)\b",
    "kubectl": r"(?!(.* )?config\b)",
}
_DATE = r"""\$\(date( (-u|-d|--date|'[\w :+-]+'|"[\w :+-]+"))* ['"]?\+(%[sYmdHMSFT][-:TZ\d]*)+['"]?\)"""
_TIME = re.compile(rf"(--[\w-]+=)?({_DATE}|\$\(\((?:{_DATE}|[\d +*/-])+\)\))\d*")
_UNQUOTED_QUERY = re.compile(r"[\w/][\w/.:-]*/[\w.-]+\?\w+=[\w,.%+:-]*")


def is_settled(word: Word) -> bool:
    """Literal, or so nearly that it can become neither a flag nor a program: a time, or a URL with a bare `?`."""
    if word.text.startswith("~"):
        return False
    return word.literal or bool(_TIME.fullmatch(word.text) or _UNQUOTED_QUERY.fullmatch(word.text))


def is_plain(call: Invocation) -> bool:
    return call.program in _PLAIN and call.effect is Effect.READ and not call.network


def runs_other_code(program: str) -> bool:
    return bool(_RUNS_OTHER_CODE.fullmatch(program))


def exposing_word(call: Invocation) -> str | None:
    """An argument with which this program could show a credential."""
    words = [word.text for word in call.args]
    if call.effect is not Effect.READ and not re.match(_SAFE_CHANGES.get(call.program, ""), " ".join(words)):
        return " ".join(words[:2])
    if call.program == "gh" and any(re.match(r"-\w*q|--jq", word) for word in words):
        # It has jq built in. Which word is the program depends on its other flags, so all are tried.
        spelt = (word for word in words if re.search(rf"{_JQ}|^-\w*q(env|import|include)", word))
        if found := next(spelt, None):
            return found
    pattern = "|".join([_TRACING, *([_EXPOSING[call.program]] if call.program in _EXPOSING else [])])
    return next((word for word in words if re.search(pattern, word)), None)
