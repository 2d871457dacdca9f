"""Whether a value looks like a secret, and not like a word, a name in code or a placeholder."""

import re
from functools import cache, lru_cache
from itertools import pairwise

_JUDGED = 96  # bytes of a value: more would add cost and no certainty

# Each letter, and those that often follow it in English and in code.
_FOLLOWERS = (
    "a:bcdgiklmnprstuvwxy b:aeijlorsuy c:acehiklortuy d:abdeilorsuy e:abcdefglmnpqrstvwxy f:aefilortuy "
    "g:aeghilnorsu h:aeiortu i:abcdefglmnoprstvxz j:eos k:aeis l:adeilostuy m:abeilmopsuy n:acdefgiklnostuvy "
    "o:abcdfgiklmnoprstuvwx p:adehiloprstuy q:lu r:acdefgiklmnorstuvy s:acehiklopqstuwy t:acehiloprstuy "
    "u:abcdegilmnprst v:aeio w:aehinors x:eipt y:eimnops z:ae"
)
_STAND_IN = rb"""(?x)
    [xX]{5} | 0{16} | \*\*\* | \.\.\. | \xe2\x80[\xa2\xa6] | EXAMPLE | REDACTED | ^[xX*\#?_.-]+$
  | (?i: (?<![a-z0-9]) (?:your|example|placeholder|change.?(?:me|this|it)|replace|redacted|dummy|insert|sample|fake
         |todo|fixme|masked|hidden|filtered|not.?a.?real) (?![a-z0-9]) | ^your | [_-]here$ )
"""
# Whatever `_STAND_IN` finds, this finds too in the lower-case value, and several times as fast.
_HINT_OF_STAND_IN = (
    rb"xxxxx|0000|\*\*|\.\.|\xe2|example|redacted|your|place|change|dummy|insert|sample|fake|todo|fixme|masked"
    rb"|hidden|filtered|real|here"
)
_TEMPLATE = rb"\$[{(]|\{[{%]|#\{|%[({]|<%|\{[\w.\[\]!:]*\}"
_REFERENCE = rb"""(?x)
    ^\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+[0-9]?|[a-z]+(?:[A-Z][a-z]+)+|[0-9]|env:\w+)(?:$|[^\w!@\#$%^&*+=?]|\$[A-Z_]+$)
  | ^%(?:[A-Z0-9_]+%|[a-z_]+%|[sdrvq])$ | ^<[^>]*(?:>|$) | ^\[.*\]$
  | ^\{.*\}$ | ^__\w+__$ | ^@\w+@$ | ^[:@*&!][a-z_]+$
  | ^(?:~|\.\.?)?/[a-z_.][a-z0-9_.-]*(?:/|$) | ^[A-Z]:\\ | ^[a-z][a-z0-9+]*://
  | ^(?:arn|urn|vault|env|file|ssm|ref):
  | ^0x[0-9a-fA-F]{1,16}[UL]*$ | ^[\^~<>=v]*\d+(?:\.\d+)+(?:-[a-z0-9.]+)?$ | ^[a-z][a-z0-9_.-]*(?:/[a-z0-9_.-]+)+$
  | ^\d{4}-\d\d-\d\d(?:T|$) | ^\d+/\d+$ | ^ENC[\[(]
  | ^\$(?:2[abxy]|argon2\w*|[156y]|apr1|pbkdf2[\w-]*|scrypt)\$ | ^(?:pbkdf2_)?sha\d+[:$-]
  | ^\^.*[\]$+*}]$
"""
_STOCK = rb"""(?ix)
    (?: password|passwd|passphrase|pass|pwd|pw|secret|token|key|api|testing|test|user(?:name)?|admin|root|guest|demo
      | default|dummy|fake|mock|sample|example|wrong|invalid|incorrect|correct|valid|bad|good|new|old|mysql|my|some
      | any(?:thing)?|other|the|super|top|strong|secure|very|foo|bar|baz|abc|xyz|none|null|nil|true|false|yes|not|no
      | empty|unset|unused|undefined|required|optional|needed|string|value|local(?:host)?|dev(?:elopment)?|staging
      | prod(?:uction)?|app|db|postgres(?:ql)?|mariadb|redis|mongo|rabbitmq|minio|elastic|ollama|vllm|lm.?studio|sk
      | change|me|it|redacted|enabled|disabled|ignored?|prompt|stdin|x-oauth-basic|anonymous|repo|read|write|tiger
      | 1(?:2(?:3(?:4(?:5(?:6(?:78?9?0?)?)?)?)?)?)?|2|456|[-_!.@\ ] )++
"""


@cache
def _natural_pairs() -> frozenset[tuple[int, int]]:
    pairs = [entry[0] + second for entry in _FOLLOWERS.split() for second in entry[2:]]
    return frozenset((ord(form[0]), ord(form[1])) for pair in pairs for form in (pair, pair.upper(), pair.title()))


@cache
def compiled(pattern: bytes) -> re.Pattern[bytes]:
    """Patterns are built on first use, since most runs need few of them."""
    return re.compile(pattern)


def is_stand_in(value: bytes) -> bool:
    """A placeholder such as `your-key-here`, or a value that is already masked."""
    start = value[:_JUDGED]
    worth_a_look = compiled(_HINT_OF_STAND_IN).search(start.lower()) or not start.strip(b"xX*#?_.-\n")
    return bool(worth_a_look and compiled(_STAND_IN).search(start)) or value.endswith((b"EXAMPLE", b"EXAMPLEKEY"))


def is_reference(value: bytes) -> bool:
    """A variable, a template, a path or a hash: it says where a secret is, and gives none away."""
    return bool(compiled(_TEMPLATE).search(value, 0, _JUDGED) or compiled(_REFERENCE).match(value, 0, _JUDGED))


def is_stock(value: bytes) -> bool:
    """Made only of words such as `none`, `postgres` or `testpass123`, which guard nothing."""
    return bool(compiled(_STOCK).fullmatch(value))


@lru_cache(maxsize=8)  # several rules ask about one value in turn
def reads_as_words(value: bytes) -> bool:
    """Whether most of its letters follow each other as they do in English and in code."""
    value = value[:_JUDGED]
    natural = sum(map(_natural_pairs().__contains__, pairwise(value)))
    breaks = len(value) - len(value.translate(None, b"-_./: "))
    return natural > 0.6 * (len(value) - 1 - 1.5 * breaks)


def is_random(value: bytes) -> bool:
    return not reads_as_words(value) and not is_stand_in(value)


def is_password(value: bytes) -> bool:
    """For a place where only a password can stand, so that a plain word counts too."""
    return len(value) >= 4 and not (is_reference(value) or is_stand_in(value) or is_stock(value) or is_name(value))


def is_name(value: bytes) -> bool:
    """Words that name a secret, as in DB_PASSWORD or user-token."""
    value = value[:_JUDGED]
    about = rb"(?i)(?=.*(?:pass|pwd|secret|token|key|credential|auth))(?:[a-z_.:/ -]|(?<=[a-z])\d(?!\d))+"
    jumbled_case = rb"[A-Z]{2}[a-z]{1,2}(?![a-z])|[a-z][A-Z][a-z]?[A-Z][a-z]|[A-Z][a-z]+-.*\d"
    return bool(compiled(about).fullmatch(value)) and reads_as_words(value) and not compiled(jumbled_case).search(value)
