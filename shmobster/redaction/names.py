"""What a name says that it holds, and whether a value is a secret of that kind."""

from enum import Enum, auto
from functools import lru_cache

from shmobster.redaction.heuristics import (
    compiled,
    is_password,
    is_random,
    is_reference,
    is_stand_in,
    reads_as_words,
)


class Holds(Enum):
    PASSWORD = auto()  # a person may have chosen it
    KEY = auto()  # a machine made it


NAME_SUFFIX = (
    rb"(?:[_.-]?(?:base|value|data|string|b64|base64|hex|prod|production|staging|dev|test|live|old|new|v?\d\d?))?"
)
_NOT_SECRET = (
    rb"(?:^|_)(?:public|pub|publishable|site|next|page|pagination|continuation|cursor|sync|idempotency|cache|sort|"
    rb"partition|primary|foreign|object|s3|row|(?<!pagerduty_)(?<!pd_)routing|dedup|host|gpg|kms|"
    rb"hashed|encrypted|max|min|has|is|use|marker|lock|task|change|request|project|issue)_(?:\w+_)?(?:key|token)$"
    rb"|(?:^|_)(?:hashed|encrypted|existing|has|is|use|show|by|first|second|last|render|low|high|proxy)_?pass$"
    rb"|(?:^|_)(?:hashed|existing|has|is|use|show|image_pull)_(?:password|secret)$"
)
_KEY_KINDS = (
    rb"(?:api|access|secret|private|priv|account|auth|signing|sign|encryption|crypto|master|licen[sc]e|app|application|"
    rb"client|consumer|subscription|session|shared|preshared|service|admin|hmac|jwt|aes|deploy|write|ingest|"
    rb"integration|functions|role|server|storage|unseal|fernet|webhook)_?key$"
)


@lru_cache(maxsize=4096)
def held_by(name: bytes) -> Holds | None:
    """What kind of secret a name such as `dbPassword` or `X-Api-Key` says that it holds."""
    words = compiled(rb"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+").sub(b"_", name).lower().strip(b"_")
    words = compiled(NAME_SUFFIX + b"$").sub(b"", words, count=1)
    if compiled(_NOT_SECRET).search(words):
        return None
    if compiled(rb"(?:pass(?:word|wd|phrase|code)|secret|(?:^|_|db|ssh)(?:pass|pwd|pw|psk))$").search(words):
        return Holds.PASSWORD
    keyish = rb"(?:token|sessionid|session_id|sessid|dockerconfigjson|(?:^|_)(?:auth|credentials?|creds|pat|pepper))$|"
    if compiled(keyish + _KEY_KINDS).search(words) or (name.isupper() and words.endswith(b"_key")):
        return Holds.KEY
    return None


def is_secret_literal(holds: Holds, value: bytes) -> bool:
    """For a value that is surely data, such as a string in quotes."""
    if holds is Holds.KEY:
        return _is_key(value) or _is_symbol_key(value)
    if len(value) < 6 or b" " in value or value.startswith(b")") or (not value.isascii() and not has_digit(value)):
        return False
    passphrase = compiled(rb"[a-z]{14,}|[a-z]{3,}(?:-[a-z]{3,}){3,}").fullmatch(value)
    chosen = passphrase or has_digit(value) or compiled(rb"\w[!@#$%^&*+?~]").search(value)
    return bool(chosen or (len(value) >= 10 and is_jumble(value))) and is_password(value)


def _is_key(value: bytes) -> bool:
    if len(value) < 10 or not compiled(rb"[\w+/.~:|%$!@#*-]+=*").fullmatch(value) or is_reference(value):
        return False
    if compiled(rb"0x[0-9a-fA-F]{40}|[\d.:TZ+-]{1,30}|pk_(?:live|test)_\w+|[\w/.-]+\.[a-z]{2,4}").fullmatch(value):
        return False  # an address on a blockchain, a number or a time, a publishable key, a file
    if len(value) < 16:
        return has_digit(value) and value.isalnum() and is_random(value) and is_password(value)
    if reads_as_words(value):  # perhaps a wordy prefix on a random tail
        value = compiled(rb"[-_.:]").split(value)[-1]
        return len(value) >= 12 and has_digit(value) and is_random(value)
    return is_jumble(value) and not is_stand_in(value) and is_password(value)


def _is_symbol_key(value: bytes) -> bool:
    """As Django makes them."""
    shaped = compiled(rb"(?=.*\d)(?=.*[!@#&])[\w!@#$%^&*()=+-]{32,128}").fullmatch(value)
    return bool(shaped) and is_random(value.removeprefix(b"django-insecure-"))


def is_jumble(value: bytes) -> bool:
    """Not words, nor the abbreviations that code is full of."""
    abbreviated = rb"(?:[a-z]{1,12}\d{0,3}[_./:-]+)+[a-z]{1,12}\d{0,3}|(?:[A-Z]{1,12}\d{0,3}_+)+[A-Z]{1,12}\d{0,3}"
    app_password = rb"[a-z]{4}(?:-[a-z]{4}){3}"
    value = value[:96]
    coded = compiled(abbreviated).fullmatch(value) and not compiled(app_password).fullmatch(value)
    return not coded and not reads_as_words(value)


def has_digit(value: bytes) -> bool:
    """Other than those in `utf8`, `Base64` and their like."""
    technical = (
        rb"(?i)(?:utf-?|u?int|base|sha-?|aes|md|pkcs|x|oauth|float|ipv|ec)(?:2|4|5|8|12|16|32|64|128|256|509|512)"
    )
    return bool(compiled(rb"\d").search(compiled(technical).sub(b"", value[:96])))


def is_plain_identifier(name: str, value: str) -> bool:
    """Whether a credential only says who or where, as a database's user does, in words that other text may use too."""
    says_who = rb"(?i)(?:user(?:_?name)?|login|role|owner|host(?:name)?|database|db|name|schema|region|project|org)$"
    in_words = compiled(rb"[A-Za-z][A-Za-z_.-]{0,39}\d{0,2}").fullmatch(value.encode(errors="replace"))
    return bool(in_words and compiled(says_who).search(name.encode())) and not held_by(name.encode())
