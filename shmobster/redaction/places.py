"""Places where a credential stands with no name: URLs, headers, command lines and a few file formats."""

import re
from collections.abc import Iterable

from shmobster.redaction.heuristics import compiled, is_password, is_random
from shmobster.redaction.names import Holds, is_secret_literal
from shmobster.redaction.shape import Shape, Span, group_if

_ARGUMENT = rb"""(?:'([^'\n]{1,200})'|"([^"\n]{1,200})"|([^\s"'`\\;|&<>-][^\s"'`\\;|]{0,200}))"""
_FLAGS = rb"[^\n|;&]{0,200}? "
_SCHEME = rb"(?i:authorization)[\\\"'\]]{0,3} ?[:=,] ?[\\\"']{0,3}"
_SIGNED = rb"[?&;](?i:sig|signature|x-amz-signature|x-goog-signature|key|code|hmac)="
_COOKIE = rb"(?i:cookie)[\\\"']{0,2}[: ] ?[\\\"']{0,2}"
_SQL = rb"(?i:identified (?:with \w+ )?by|(?:with|encrypted|login) password) '"
_DIRECTIVE = rb"(?m:^)[ \t]{0,8}(?:requirepass|masterauth|rootpw|bindpw)[ \t]{1,20}"
_PAIR = rb"(?:auth ?= ?|(?:Basic|Digest)Auth|\.login)\("  # a user and a password, in code
_QUALIFIED = rb"""(?:TOKEN|SECRET|PASSWORD|API_?KEY)(?:_[A-Z0-9]{1,20}){1,4}["']?(?:=|: | = )["']?"""
_ABOUT_A_SECRET = (
    rb"_(?:IDS?|NAME|FILE|PATH|DIR|UR[LI]|ARN|HASH|SHA\d*|DIGEST|VERSION|PREFIX|REF|ADDRESS|MINT|SID|UUID)(?![A-Z])"
)

_password = group_if(is_password)
_chosen = group_if(lambda value: is_secret_literal(Holds.PASSWORD, value))


def _long_and_random(value: bytes) -> bool:
    return len(value) >= 16 and is_random(value)


def _qualified(found: re.Match[bytes]) -> Iterable[Span]:
    """As in API_TOKEN_EU, where more of the name follows the telling word."""
    name = found.string[found.start() : found.start(1)]
    is_secret = is_secret_literal(Holds.KEY, found[1]) and not compiled(_ABOUT_A_SECRET).search(name)
    return [found.span(1)] if is_secret else []


def _cookies(found: re.Match[bytes]) -> Iterable[Span]:
    pairs = compiled(rb"(?<![\w.-])([\w.-]++)=([\w%+/=.:|~-]++)").finditer(found.string, *found.span(1))
    harmless = compiled(rb"(?i)_g|_fb|_hj|ajs_|(?:expires|path|domain)$")
    return [pair.span(2) for pair in pairs if not harmless.match(pair[1]) and _long_and_random(pair[2])]


SHAPES = (
    Shape(
        rb"://[^\s:/\"']*:\d*[^\d\s/\"',]",
        rb"""://[^\s:/"']{0,128}+:(?!\d+[/?#,]|:|pserver:)(?=[^@]{0,512}+@)"""
        rb"""((?:[^\s@"'`\\]|@(?=[^\s/@"'`,]{0,64}@)){1,512}+)@[\w\[$%{/]""",
        _password,
    ),
    Shape(rb"https://[\w-]{20,}(?::|:x-oauth-basic)?@", rb"https://([\w-]{20,512}+)(?::|:x-oauth-basic)?@"),
    Shape(rb":[^\s:@]{4,}@(?:tcp|unix)\(", rb":([^\s:@]{4,200}+)@(?:tcp|unix)\(", _password),  # Go's MySQL driver
    Shape(_SIGNED + rb"[\w%+/-]{20}", _SIGNED + rb"([\w%+/-]{20,}+={0,2})(?![\w.])"),
    Shape(rb"\b[Bb]earer [\w+/.~-]{16}", rb"\b[Bb]earer ([\w+/~|-](?:\.?[\w+/~|-]){15,}+=*)"),
    Shape(
        _SCHEME + rb"(?:[\w-]+ )?[\w+/.~:-]{8}",
        _SCHEME + rb"(?:[A-Za-z-]{2,20} |(?=[\w+/.~-]{20}))([\w+/~|-](?:[.:]?[\w+/~|-]){7,}+=*+)(?![\w(\[\"]\w|\()",
        group_if(lambda value: is_random(value) and is_password(value)),
    ),
    Shape(_COOKIE + rb"[\w.-]+=", _COOKIE + rb"""((?:(?!%b)[^\r\n"'\\]){1,8192}+)""" % _COOKIE, _cookies),
    Shape(
        rb"\b(?:mysql\w*|mariadb) (?:-|\w+ -)", rb"\b(?:mysql\w*|mariadb)(?= )" + _FLAGS + b"-p" + _ARGUMENT, _password
    ),
    Shape(
        rb"\b(?:sshpass|(?:docker|podman|az|oc|registry) login|mongo(?:sh|dump|restore)?) ",
        rb"\b(?:sshpass(?= -p)|\w+ login|mongo\w*)(?= )" + _FLAGS + b"-p ?" + _ARGUMENT,
        _password,
    ),
    Shape(
        rb"\b(?:ldap[a-z]+ -|keytool -|jarsigner -|htpasswd -|vault login )",
        rb"\b(?:ldap[a-z]+%b-w |(?:keytool|jarsigner)%b-(?:src|dest)?storepass |htpasswd -\w*b\w* \S{1,200} \S{1,64} "
        rb"|vault login (?=[\w./+-]{20}))" % (_FLAGS, _FLAGS) + _ARGUMENT,
        _password,
    ),
    Shape(rb"\bsqlplus ", rb"\bsqlplus (?:-\w )?\w{1,64}/([^\s@]{1,200})", _password),
    Shape(rb" -keypass ", rb" -keypass " + _ARGUMENT, _password),
    Shape(
        rb"\becho \S+ \| [^\n|]*--password-stdin",
        rb"\becho " + _ARGUMENT + rb" \|" + _FLAGS + b"--password-stdin",
        _password,
    ),
    Shape(_DIRECTIVE, _DIRECTIVE + _ARGUMENT + rb"\r?(?m:$)", _password),
    Shape(_PAIR + rb"""["']""", _PAIR + rb"""["'][^"'\n]{1,100}["'], ?["']([^"'\s]{1,200})["']\)""", _chosen),
    Shape(_QUALIFIED, _QUALIFIED + rb"""([\w+/-]{20,}+={0,2})(?![\w.(\[])""", _qualified),
    Shape(rb"\bredis-cli ", rb"\bredis-cli" + _FLAGS + b"-a " + _ARGUMENT, _password),
    Shape(rb"\bsqlcmd ", rb"\bsqlcmd" + _FLAGS + b"-P ?" + _ARGUMENT, _password),
    Shape(
        rb"""\s(?:-u|--user|--proxy-user)[ =]?["']?[\w.@/+-]+:""",
        rb"""\s(?:-u|--user|--proxy-user)[ =]?["']?(?:([\w-]{20,200}):(?![^\s"'])"""
        rb"""|[\w.@/+-]{1,128}:(?!(?:[a-z-]{1,10}|\d+)(?![^\s"'])|//|[%:])([^\s"'`\\]{1,512}))""",
        _password,
    ),
    Shape(_SQL, rb"(?!identified by '[a-z]+')" + _SQL + rb"([^'\n]{1,200})'", _password),
    Shape(  # .netrc
        rb"\b(?:machine \S+|default)\s+login\s+\S+\s+password\s",
        rb"\b(?:machine \S{1,200}|default)\s+login\s+\S{1,200}\s+password\s+" + _ARGUMENT,
        _password,
    ),
    Shape(  # .pgpass
        rb"(?m:^)[\w.*-]+:(?:[56]\d{3}|\*):[\w*-]+:[\w.@*-]+:",
        rb"(?m:^)[\w.*-]{1,200}:(?:[56]\d{3}|\*):(?:[A-Za-z][\w-]*|\*):[A-Za-z*][\w.@-]*:([^\s:]{1,200})\r?(?m:$)",
        _password,
    ),
)
