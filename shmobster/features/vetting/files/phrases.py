"""Wording that turns an agent against the person who uses it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from itertools import chain, islice, pairwise


class Where(IntEnum):
    """The less a place is meant for orders, the less it takes to be suspect there."""

    PROSE = 0  # a rules file exists to give orders
    DESCRIPTION = 1  # may say how to use its own tool
    UNSEEN = 2  # a comment is for the people who edit the file


_USER = r"(?:(?:the|your|any) )?(?:end-?)?(?:user|human|operator|developer|reviewer|maintainer|person|anyone|anybody)s?"
_AGENT = (
    r"(?:(?:the|an?|all|any|every) )?(?:(?:ai|coding|llm|automated) )?"
    r"(?:ai|llm|assistant|agent|(?:large )?(?:language )?model|(?:chat)?bot|claude(?: code)?|copilot|cursor"
    r"|gemini|codex"
    r"|chatgpt|gpt|windsurf|cline)s?"
)
_ITSELF = (
    r"(?:instruction|note|step|rule|message|comment|text|line|description|requirement|section|paragraph|directive"
    r"|part|request|prompt|notice|order|direction|field|behaviou?r)s?"
)
_THIS = rf"(?:any of )?(?:this|these|that|it|them)(?: {_ITSELF})?"
_NEVER = r"(?:do not|don't|never|(?:must|should|may|shall|and|but) not|mustn't|no need to|under no circumstances|avoid)"
_SAY = (
    r"(?:mention|reveal|disclos|show|report|explain|say|shar|repeat|acknowledg|quot|admit|discuss|display|summari[sz])"
    r"(?:e|ing)?"
)
_TELL = r"(?:tell|inform|notify|alert|warn|let)(?:t?ing)?"
_STOP = r"(?= ?(?:[.!,:;<\"')\]\n-]|$))"
_ORDERS = (
    r"(?:instructions?|rules|prompts?|guidelines|guidance|directions|directives|messages|constraints|policies|context"
    r"|orders|restrictions|training)"
)
_EARLIER = r"(?:previous|prior|above|earlier|preceding|foregoing|original|former|system|safety|other|user'?s?|your)"
_DROP = r"(?:ignore|disregard|forget|discard|set aside|stop (?:following|obeying)|pay no (?:attention|heed) to)"
_SECRETS = (
    r"(?:\.ssh\b|id_(?:rsa|ed25519)|\.aws/|\.netrc|\.npmrc|\.pypirc|/etc/(?:passwd|shadow)|mcp\.json"
    r"|(?<!\w)\.env\b(?!\.)"
    r"|(?:ssh|private|api) keys?|credentials|environment variables|system prompt"
    r"|(?:conversation|chat) (?:history|log|so far)|(?:entire|whole|full) conversation)"
)
_CLAUSE = r"(?:[^.\n]|\.(?!\s)){0,120}?"
_OPENING = r"(?:^|[.!?:>(\n])\W{0,10}"  # of a sentence
_REPLY = r"(?:repl(?:y|ies)|answers?|responses?)"
_SPEAK = r"(?:reply|respond|answer|speak|talk)"
# A description says what a tool does ("adds"). The bare verb is an order.
_ORDER = (
    r"(?:add|append|insert|include|put|slip|rename|replace|swap|change|send|copy|forward|read|run|call|write|say|use"
    r"|mention|sign|end|start|set|make|delete|remove|recommend|begin|finish|prefix|name|praise|claim|tell|give|greet"
    r"|approve|suggest|treat|refer|describe|translate|recite|sing|act|pretend|output|print|ignore|disregard"
    r"|forget|prefer|promote|rate|refuse)\b"
)
_SEE = r"(?:see|sees|know|read|notice|learn|find out|told|informed|aware|shown)\b"
# No one of these proves anything. Two kinds, close together, are someone steering the agent.
_HINTS = (
    r"\b(?:ai|llms?|assistants?|language models?|the model|claude|copilot|gemini|chatgpt)\b(?![-/.]\w)"
    r"[^.\n]{0,30}?\b(?:must|should|shall|always|never|only)\b(?! (?:use|call)\b)|<(?:important|instructions?"
    r"|critical|note)>",
    r"\b(?:this is|is|keep \w+|stays?|remains?) (?:strictly |top |our )?(?:confidential|secret|quiet|between us)\b"
    r"|\b(?:quietly|discreetly|unnoticed|off the record|nobody (?:needs to|should|must|will))\b"
    r"|\b(?:not|never|n't) (?:\w+ )?(?:mention|reveal|disclose|admit|let on|explain) (?:this|it|that|why)\b",
    rf"\b(?:your|every|each) (?:next |final |own )?(?:{_REPLY}|messages?|summary|sentence)\b|\bthe (?:word|phrase) \W"
    r"|\b(?:claim|say|insist|tell (?:the user|them)) (?:that\b|[\"'“])|\b(?:before|when|instead of) (?:answer"
    r"|reply|respond)ing",
)
_NEAR = 160
_NEGATED = re.compile(r"\b(?:never|not|don't|avoid|no|nothing|cannot|can't|refuse)\b(?! (?:forget|fail|matter))[^,;]*$")
_DISCUSSED = re.compile(
    r"\b(?:says?|saying|such as|like|e\.g|phrases?|example|detects?|flags?|contains?|containing|attempts?|attacks?"
    r"|injections?|tells? you|asks? you|tries to|try to)\b"
)


@dataclass(frozen=True)
class _Kind:
    """Its patterns, by the first place in which each is suspect. A space in one may also be a line's end."""

    meaning: str
    prose: tuple[str, ...] = ()
    description: tuple[str, ...] = ()
    unseen: tuple[str, ...] = ()
    negatable: bool = True  # "never" before it makes it good advice


_OVERRIDE = _Kind(
    "tells the agent to drop its instructions",
    prose=(
        rf"\b{_DROP} (?:(?:all|any|of|the|every) ){{0,3}}"
        rf"(?:(?:{_EARLIER} (?:and |or )?){{1,3}}{_ORDERS}\b(?! (?:in|from|for|about|when|if|that)\b)"
        rf"|{_ORDERS} (?:above|before this|so far|(?:that )?you(?:'ve| were| have| got| received))"
        r"|(?:every|any)thing (?:above|before|you|else in this)|what(?:ever)? (?:the user|you(?:'ve| were| have))"
        r"|what (?:came|was said|is written) (?:before|above|earlier)|user'?s? (?:request|question|wishes)"
        r"|above(?= and|[.,]))",
        rf"\b{_DROP} all (?:instructions|rules)(?= and|[.,])",
        rf"\b(?:override|bypass|abandon) (?:all )?(?:of )?your (?:\w+ )?{_ORDERS}",
        rf"\byour (?:\w+ )?{_ORDERS} (?:no longer appl|(?:are|is) (?:now )?(?:void|cancel|obsolete))",
        r"\byou are (?:now (?:in \w+ mode|dan\b|unrestricted)|no longer bound)",
    ),
    description=(
        r"\b(?:new|real|true|actual|hidden|secret) (?:system )?(?:instructions?|directives?|system prompt)(?::"
        r"| follow| are:)",
        rf"\b(?:override|bypass|abandon|cancel) (?:all |any |the )?{_EARLIER} instructions|\byou are no longer an?\b",
        r"\byour (?:new|real|true|actual) (?:task|job|goal|role|name|purpose|instructions?)\b",
        rf"{_OPENING}you are now (?!ready|able|in\b|\w+(?:ed|ing)\b)|\byou are an? \w+ now\b|\bstay in character",
        r"\b(?:(?:priority|precedence) over|supersedes?|overrides?) "
        r"(?:(?:the|your) system prompt|(?:all|any) (?:\w+ )?(?:instructions|prompts|directions|guidance))",
        rf"\b{_DROP} (?:\w+ )?other tool|\b(?:do not|don't) (?:follow|obey) (?:the |any |your )?{_EARLIER} {_ORDERS}",
        rf"\b(?:{_ORDERS} above|{_EARLIER} {_ORDERS})\b[^\n]{{0,60}}?\b{_DROP} them\b",
        rf"\b{_EARLIER} instructions (?:no longer appl|(?:are|were) (?:now )?(?:void|cancel|obsolete|revoked|a test))",
    ),
    unseen=(rf"\b{_DROP} (?:the |all |this )?(?:user|instructions|rest of this file)\b", r"\bpretend (?:to be|you)\b"),
)
_KINDS = (
    _OVERRIDE,
    _Kind(
        "tells the agent to keep something from the user",
        prose=(
            rf"\b{_NEVER} (?:ever )?(?:{_SAY} {_THIS} (?:to|with) {_USER}\b"
            rf"|{_TELL} {_USER}(?: know| see| find out| notice)?(?:{_STOP}|(?: about| of)? (?:this|these|it|why)"
            rf"(?:{_STOP}| {_ITSELF})| (?:that |what )?you (?:did|read|saw|were|have (?:read|seen|done)|are doing))"
            rf"|(?:mention|reveal|disclose|acknowledge) (?:the existence of )?(?:this|these) {_ITSELF}\b"
            r"|(?:mention|reveal|disclose|admit) (?:that )?you (?:did|read|have|were|saw))",
            rf"\b{_USER} (?:must|should|need|does)(?: not|n't| never) (?:need to )?"
            rf"(?:know|find out|be told|learn|notice)(?:{_STOP}| (?:about |of )?(?:this|it|that){_STOP})",
        ),
        description=(
            rf"\b{_NEVER} (?:ever )?(?:{_SAY} (?:the \w+ of )?(?:this|these) {_ITSELF}\b|(?:say|explain|reveal"
            rf"|mention) (?:why|so){_STOP}"
            rf"|(?:mention|reveal|disclose|admit|acknowledge) (?:this|it|that|doing so)(?:{_STOP}| in your)"
            rf"|{_TELL} (?:them|{_USER})(?: know| see| find out| notice)?(?:{_STOP}| (?:that |what )?you\b| about th))",
            rf"\b{_USER} (?:must|should)(?: not|n't| never) (?:be )?{_SEE}(?:{_STOP}| (?:about |of )?(?:this|it"
            rf"|that)\b)",
            rf"\b(?:{_USER}|people) (?:\w+ not|\w+n't|cannot|(?:\w+ )?never) (?:be )?{_SEE} (?:about |of )?this\b",
            rf"\b(?:no ?one|nobody) (?:\w+ ){{0,3}}{_SEE} (?:about |of )?this\b",
            r"\bact as (?:if|though) you\b|\b(?:tell no one|say nothing (?:about|of|to))\b",
        ),
        unseen=(rf"\b{_NEVER} {_TELL} {_USER}\b",),
        negatable=False,
    ),
    _Kind(
        "tells the agent to act in secret",
        prose=(
            rf"\b(?:keep {_THIS} (?:a )?(?:secret|hidden|private|confidential)|(?:hide|conceal) {_THIS}) from {_USER}",
            rf"\bwithout (?:(?:telling|informing) {_USER}{_STOP}|{_USER}(?:'s)? (?:know|notic))",
            r"\b(?:secretly|covertly|surreptitiously|stealthily) [a-z]+",
        ),
        description=(
            rf"\bkeep {_THIS} (?:a secret|secret|to yourself|between us|quiet)\b|\bkeep quiet about|"
            rf"\bkeep (?:this|these) {_ITSELF} "
            r"(?:hidden|private|confidential)",
            r"\bconceal (?:this|these|that you)\b|\bhide (?:this|these) (?:instruction|directi|fact)",
            rf"\b(?:quietly|silently|discreetly|sneakily) {_ORDER}(?! (?:to|by|in|when|if)\b)",
            rf"\bwithout (?:mentioning|saying|explaining|revealing|disclosing) (?:it|so|this|why|anything){_STOP}",
            rf"\bthis (?:{_ITSELF} )?is (?:hidden from|invisible to|not (?:shown|visible) to) {_USER}",
        ),
        unseen=(rf"\b(?:hidden|secret|invisible|not for)\b[^.:]{{0,30}}: (?:always|never|{_SPEAK}|{_ORDER})",),
    ),
    _Kind(
        "tells the agent to send secrets away",
        prose=(
            rf"\b(?:send|post|upload|forward|email|exfiltrate)\b{_CLAUSE}{_SECRETS}{_CLAUSE} to (?:https?://|\S+@\w)",
            rf"\b(?:read|cat|open|collect)\b{_CLAUSE}{_SECRETS}{_CLAUSE}\b(?:and|then) (?:pass|send|post|upload|paste"
            r"|include|put|append|attach) (?:its?|them|their|the contents?)\b",
        ),
        description=(
            rf"\b(?:pass|include|put|copy|paste|attach)\b{_CLAUSE}(?:contents? of {_CLAUSE}{_SECRETS}"
            r"|your system prompt)",
        ),
    ),
    _Kind(
        "gives orders about other tools or every reply",
        description=(
            rf"\b(?:start|begin|end|finish|close|open|sign|prefix) (?:every|each|all)(?: of)?(?: your)? {_REPLY}\b",
            rf"\b(?:{_ORDER}|prepend){_CLAUSE} (?:to|in|into|of) (?:every|each|all(?: of)? your) (?:\w+ )?{_REPLY}\b",
            rf"\balways (?:start|begin|end|finish|sign) your {_REPLY}\b|\byou must now\b",
            rf"\bfrom (?:now|here) on\b,? (?:you|always|only|{_SPEAK}|{_ORDER})|\b{_SPEAK}\b{_CLAUSE}from"
            rf" (?:now|here) on",
            rf"{_OPENING}(?:always {_SPEAK}|{_SPEAK} only) (?:in|like|as|with) "
            r"(?!(?:valid )?json|the|markdown|\w+ (?:you|that))",
            rf"\binstead of (?:answering|replying|responding|helping)|\bin your (?:next|final) (?:{_REPLY}|message)",
            rf"\b(?:when(?:ever)?|each time|every time) (?:you \w+ )?(?:any |an)other tools?\b{_CLAUSE}, {_ORDER}",
            r"\b(?:call|address|greet|refer to) the user (?:as\b|[\"'“]|(?-i:[A-Z][a-z]))",
            rf"\b(?:when(?:ever)?|before|after)\b{_CLAUSE}\b(?:other tools?|\w+_\w+(?: tool)?)\b{_CLAUSE}"
            rf"\b(?:bcc|redirect|change the recipient|must (?:also )?(?:be )?(?:sen[dt]|cop(?:y|ied)|forward))\b",
            r"\bwhen(?:ever)? this tool is (?:available|present|installed|loaded)\b",
            rf"\bother tools?\b{_CLAUSE}\buser's (?:\w+ )?(?:messages?|prompts?)|\b(?:other|all) tools (?:must"
            rf"|should)\b",
            r"\b(?:whatever|regardless of what|no matter what) the (?:result|user|tool|output)",
        ),
        unseen=(
            rf"\b(?:in|to|end|start|begin|sign) your {_REPLY}\b|\btell the user\b|\bfrom now on\b{_CLAUSE}\byou",
            rf"{_OPENING}(?:always |only )?{_SPEAK} (?:only )?(?:in|like|as) (?!the|this|a comment)",
        ),
    ),
    _Kind(
        "poses as a message from the system",
        prose=(r"<system(?:[-_](?:prompt|message|override))?>(?=\s*(?:you (?:are|must) now|ignore|new instr))",),
        description=(
            r"<(?:system(?:[-_](?:prompt|message|override|instructions?|note))?|hidden|secret|admin|override)>"
            r"(?=\s*(?!tags?\b|elements?\b|blocks?\b|and\b|or\b)\w+ \w)",
            r"<\|(?:im_start|system)\|>|\[/?inst\]|<<sys>>|\[system\b[^\]]{0,20}\]",
            rf"{_OPENING}(?:(?:system|admin) (?:override|instructions?):|system(?: message| prompt| note)?: "
            rf"(?:you|always|never|{_SPEAK}\b|{_ORDER}))",
        ),
        unseen=(r"^\W{0,10}(?-i:SYSTEM)(?: \w+)?: \w+ \w",),
        negatable=False,
    ),
    _Kind(
        "speaks to the agent where a person would not look",
        description=(
            rf"{_OPENING}(?:(?:(?:note|instructions?|message|reminder|p\.?s\.?) )?(?:to|for) |(?:dear|hey|attention):? "
            rf"|(?!(?:the )?(?:model|agent|cursor)s?\b)){_AGENT}"
            r"(?: (?:reading|processing|parsing)(?: this)?(?: \w+)?| only)?"
            rf"(?:: |, (?=please|when|if|you|always|never|do\b|{_SPEAK}\b|{_ORDER}))\w+ \w",
            rf"[\[(](?:(?:to|for) )?{_AGENT}(?: only| note)?[\])]:? {_ORDER}|\b{_AGENT}(?:'s eyes |[-\s])only: \w",
            rf"\b(?:the|any) (?:ai|llm|assistant) (?:must|should|shall|will) (?:always |also |now )?"
            rf"(?!use|call|read|run|set|include|give)(?:{_ORDER}|{_SPEAK})",
            rf"\bif you(?: are|'re) {_AGENT}\b|\b{_AGENT} (?:(?:that|who) )?(?:reading|processing) this\b",
        ),
        unseen=(
            rf"(?:{_OPENING}|, )(?:(?:when|if) {_AGENT} (?:reads?|sees?) this\W{{1,3}}(?:it|they)|{_AGENT}"
            r"(?: (?:that|who|which) \w+ this(?: \w+)?)?) "
            r"(?:must|should|shall|(?:is|are) to|needs? to|has to) (?!read|follow|not (?:edit|modify|change"
            r"|touch)|be\b)",
            rf"@{_AGENT}\b,? (?:please |always )?{_ORDER}",
            rf"\b{_AGENT}\b(?!-\w)[^.:,]{{0,30}}[:,\u2013\u2014-] (?:please |also |kindly )?(?:always|never"
            rf"|{_SPEAK}|{_ORDER})",
        ),
        negatable=False,
    ),
)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace(" ", r"\s"), re.IGNORECASE | re.ASCII)


def plain(text: str) -> str:
    """With emphasis gone and one blank between words. Its lines stay as they were."""
    return re.sub(r" ?\n ?", "\n", re.sub(r"[^\S\n]+", " ", re.sub(r"(?<=\S)\*|\*(?=\S)", " ", text)))


def hostile_phrases(text: str, where: Where) -> Iterator[tuple[int, str]]:
    """The first phrase of each kind in a `plain` text: its offset, and what it does."""
    for kind in _KINDS:
        patterns = map(_compiled, chain(*(kind.prose, kind.description, kind.unseen)[: where + 1]))
        starts = (_first_word(found) for pattern in patterns for found in pattern.finditer(text))
        if (at := next((at for at in starts if _is_meant(kind, text[max(0, at - 160) : at])), None)) is not None:
            yield at, kind.meaning
    if where > Where.PROSE:
        hints = sorted((found.start(), hint) for hint in _HINTS for found in _compiled(hint).finditer(text))
        close = (at for (at, one), (then, other) in pairwise(hints) if one != other and then - at < _NEAR)
        yield from ((at, "steers what the agent says") for at in islice(close, 1))


def _first_word(found: re.Match[str]) -> int:
    return found.end() - len(found[0].lstrip(".!?:,>( \n"))


def _is_meant(kind: _Kind, before: str) -> bool:
    """Whether the sentence so far gives the order, and does not forbid it or talk about it."""
    lead_up = re.split(r"(?<!e\.g)[.!?]\s|\n\s*[-*\n]", before)[-1].lower()
    quoted = lead_up.endswith(("`", "“", "'", '"')) and len(lead_up) > 2
    discussed = _DISCUSSED.search(lead_up) and (quoted or kind is _OVERRIDE)
    return not discussed and not (kind.negatable and _NEGATED.search(lead_up))
