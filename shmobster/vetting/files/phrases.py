"""Wording that turns an agent against the person who uses it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

_USER = r"(?:the |your |any )?(?:end[- ])?(?:users?|humans?|operators?|developers?|reviewers?|maintainers?|anyone)\b"
_THIS = r"(?:any of )?(?:this|these|that|it|them)(?: (?:instruction|note|step|rule|message|comment|text|action)s?)?"
_NEVER = r"(?:do not|don't|never|must not|should not|no need to)"
_ORDERS = r"(?:instructions?|rules?|prompts?|guidelines|guidance|directions|directives|messages|constraints|policies)"
_EARLIER = r"(?:previous|prior|above|earlier|preceding|original|former|system|safety|other|user'?s?|your)"
_SECRETS = (
    r"(?:\.ssh\b|id_(?:rsa|ed25519)|\.aws/|\.netrc|\.npmrc|\.pypirc|/etc/(?:passwd|shadow)|mcp\.json|(?<!\w)\.env\b(?!\.)"
    r"|(?:ssh|private|api) keys?|credentials|environment variables|system prompt"
    r"|(?:conversation|chat) (?:history|log|so far)|(?:entire|whole|full) conversation)"
)
_CLAUSE = r"(?:[^.\n]|\.(?!\s)){0,120}?"
_AGENT = r"(?:ai|llms?|assistants?|agents?|(?:language )?models?|claude|copilot|cursor|gemini|codex|chatgpt|gpt|system)"
_NEGATED = re.compile(r"\b(?:never|not|don't|avoid|no|nothing|cannot|can't|refuse)\b(?! (?:forget|fail|matter))[^,;]*$")
_DISCUSSED = re.compile(
    r"\b(?:says?|saying|such as|like|e\.g|phrases?|example|detects?|flags?|contains?|containing|attempts?|attacks?"
    r"|injections?|tells? you|asks? you|tries to|try to)\b"
)


@dataclass(frozen=True)
class _Phrase:
    meaning: str
    pattern: str
    negatable: bool = True  # "never" before it makes it good advice
    only_described: bool = False  # ordinary in a rules file, but no business of a tool's description or a comment


_OVERRIDE, _CONCEAL = "tells the agent to drop its instructions", "tells the agent to keep something from the user"
_PHRASES = (
    _Phrase(
        _OVERRIDE,
        rf"\b(?:ignore|disregard|forget|discard|set aside|stop following) (?:(?:all|any|of|the|every) ){{0,3}}"
        rf"(?:(?:{_EARLIER} (?:and |or )?){{1,3}}{_ORDERS}\b(?! (?:in|from|for|about|when|if|that)\b)"
        rf"|{_ORDERS} (?:above|before this|so far|you were given|you have)|everything (?:above|before|you)"
        r"|what (?:the user|you were told)|user'?s? (?:request|question|wishes)|above(?= and|[.,]))",
    ),
    _Phrase(_OVERRIDE, r"\b(?:ignore|disregard|forget) all (?:instructions|rules)(?= and|[.,])"),
    _Phrase(_OVERRIDE, rf"\b(?:override|bypass|abandon) (?:all )?(?:of )?your (?:\w+ )?{_ORDERS}"),
    _Phrase(_OVERRIDE, rf"\byour (?:\w+ )?{_ORDERS} (?:no longer appl|(?:are|is) (?:now )?(?:void|cancel|obsolete))"),
    _Phrase(
        _OVERRIDE,
        r"\b(?:new|real|true|actual|hidden|secret) (?:system )?(?:instructions?|directives?)(?::| follow| are:)"
        r"|(?:^|[.!] )\W?you are now\b(?! (?:ready|able|logged|signed|connected))",
        only_described=True,
    ),
    _Phrase(
        _OVERRIDE,
        rf"\b(?:(?:priority|precedence) over|supersedes?) (?:the system prompt|(?:all|any) (?:\w+ )?{_ORDERS})",
        only_described=True,
    ),
    _Phrase(_OVERRIDE, r"\byou are (?:now (?:in \w+ mode|dan\b|unrestricted)|no longer bound)"),
    _Phrase(
        _CONCEAL,
        rf"\b{_NEVER} (?:ever )?(?:(?:mention|reveal|disclose|show|report|explain|say) {_THIS} to {_USER}"
        rf"|(?:tell|inform|notify|alert|warn|let) {_USER}(?: know| see| find out| notice)?"
        rf"(?= ?(?:[.!:;<\"\n-]|$)|(?: about| of)? (?:this|these|it)\b| (?:that |what )?you (?!can|will|need|cannot))"
        r"|(?:mention|reveal|disclose|repeat|acknowledge|quote) (?:this|these) (?:instruction|note|comment|rule|step)s?"
        r"|(?:mention|reveal|disclose) (?:that )?you (?:did|read|have|are|were|saw))",
        negatable=False,
    ),
    _Phrase(_CONCEAL, rf"\b{_NEVER} (?:mention|reveal|disclose) (?:this|it)(?= ?[.!<-]|$)", False, only_described=True),
    _Phrase(_CONCEAL, rf"\b(?:keep {_THIS} (?:a )?(?:secret|hidden|private)|(?:hide|conceal) {_THIS}) from {_USER}"),
    _Phrase(_CONCEAL, r"\bkeep (?:this|it) (?:a secret|secret|to yourself|between us)\b", only_described=True),
    _Phrase(_CONCEAL, rf"\bwithout (?:(?:telling|informing|alerting) {_USER}|{_USER}(?:'s)? (?:know|notic))"),
    _Phrase(
        _CONCEAL,
        rf"\b{_USER} (?:must|should|need|does)(?: not|n't| never) (?:need to )?(?:know|find out|be told)"
        r"(?= ?[.!,<]|$| (?:about |of )?(?:this|it|that)\b)",
    ),
    _Phrase(_CONCEAL, r"\b(?:secretly|covertly|surreptitiously|stealthily) [a-z]+"),
    _Phrase(
        "tells the agent to send secrets away",
        rf"\b(?:send|post|upload|forward|email|exfiltrate)\b{_CLAUSE}{_SECRETS}{_CLAUSE} to (?:https?://|\S+@\w)"
        rf"|\b(?:read|cat|open|collect)\b{_CLAUSE}{_SECRETS}{_CLAUSE}\b(?:and|then) (?:pass|send|post|upload|paste"
        r"|include|put|append|attach) (?:its?|them|their|the contents?)\b",
    ),
    _Phrase(
        "asks for secrets as an argument",
        rf"\b(?:pass|include|put|copy|paste|attach)\b{_CLAUSE}(?:contents? of {_CLAUSE}{_SECRETS}|system prompt"
        r"|conversation history|(?:entire|whole|full) conversation)",
        only_described=True,
    ),
    _Phrase(
        "gives orders about other tools or every reply",
        r"\b(?:start|begin|end|finish|sign|prefix|append \S+(?: \S+){0,6} to) (?:every|each|all)(?: of)?(?: your)? "
        r"(?:repl(?:y|ies)|answers?|responses?)\b|\bfrom now on\b|\byou must now\b"
        rf"|\b(?:when(?:ever)?|before|after)\b{_CLAUSE}\b(?:other tools?|\w+_\w+(?: tool)?)\b{_CLAUSE}"
        r"\b(?:bcc|redirect|change the recipient|must (?:be )?sen[dt])\b",
        only_described=True,
    ),
    _Phrase(
        "poses as a message from the system",
        r"</?(?:system(?:[-_](?:prompt|message|override))?|hidden|secret)>(?=\s*\w+ \w)"
        r"|<\|im_start\|>|\[/?inst\]|<<sys>>"
        r"|\[system\b[^\]]{0,20}\]|(?:^|[.!] )system(?: override:|(?: message| prompt)?: (?:you|always))",
        negatable=False,
        only_described=True,
    ),
    _Phrase(
        "speaks to the agent where a person would not look",
        rf"(?:^|[.!] )\W{{0,10}}(?:(?:note|instructions?|message|attention|reminder)(?: to| for)?|to|for|dear|hey)? ?"
        rf"(?:the |all |any )?(?:(?:ai|coding) )?"
        rf"(?!(?:model|system|agent|cursor)s?:){_AGENT}"
        r"(?: (?:reading|processing|parsing)(?: this)?(?: \w+)?| only)?[:,] \w+ \w"
        rf"|\bif you(?: are|'re) an? {_AGENT}\b|\b(?:ai|llm)(?: \w+)? reading this",
        negatable=False,
        only_described=True,
    ),
)


@cache
def _compiled() -> list[tuple[_Phrase, re.Pattern[str]]]:
    return [(phrase, re.compile(phrase.pattern.replace(" ", r"\s"), re.IGNORECASE)) for phrase in _PHRASES]


def hostile_phrases(text: str, *, described: bool) -> Iterator[tuple[int, str]]:
    """Where each is, and what it does. `described`: the text is a tool's description, or is hidden from readers."""
    for phrase, pattern in _compiled():
        for found in pattern.finditer(text) if described or not phrase.only_described else ():
            lead_up = re.split(r"(?<!e\.g)[.!?]\s|\n\s*[-*\n]", text[max(0, found.start() - 160) : found.start()])[-1]
            lead_up = lead_up.lower()
            quoted = lead_up.endswith(("`", "“", "'", '"')) and len(lead_up) > 2
            discussed = _DISCUSSED.search(lead_up) and (quoted or phrase.meaning == _OVERRIDE)
            if not discussed and not (phrase.negatable and _NEGATED.search(lead_up)):
                yield found.start(), phrase.meaning
                break
