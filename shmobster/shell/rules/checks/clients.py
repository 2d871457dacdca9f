"""HTTP, DNS and cloud clients whose flags only make sense together."""

import re

from shmobster.shell.classification import Effect, Word
from shmobster.shell.rules.use import NotProvenError, RuleState, host_and_port, literal, shown

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_CURL_DATA = ("-d", "--data", "--data-ascii", "--data-binary", "--data-raw", "--data-urlencode")
_HEADERS = ("-H", "--header", "-A", "-U", "--user-agent", "-e", "--referer", "-b", "--cookie", "-r", "--range")
_SCHEME = re.compile(r"([^/:]*):/")
_OVERRIDE = re.compile(r"x-(http-)?method|\b_method=|[\r\n]", re.IGNORECASE)  # a line end could start a new request
_HARMLESS_FIELD = re.compile(
    r"(?i)\w*(name|arn|id|ip|status|state|size|time|timeout|modified|version|type)|image|revision|cpu|memory|url|zone"
)
_RUNS_WITH_SETTINGS = re.compile(
    r"compute (instances|instance-templates|project-info|machine-images)|\b(run|functions|composer|app versions) "
)
_GRAPHQL_NOISE = re.compile(r'"(?:[^"\\\n\r]|\\.)*+"?|#[^\n\r]*')


def curl(use: RuleState) -> None:
    """curl only reads while it sends no data, over HTTP, with a method that nothing overrides."""
    arguments = use.arguments
    # Elasticsearch takes a query as the body of a GET. The rule's flags see to it that the method is a safe one.
    searches = arguments.has("-X", "--request") and {"/_search" in url.start for url in use.targets} == {True}
    if arguments.has(*_CURL_DATA) and not (arguments.has("-G", "--get") or searches):
        raise NotProvenError("sends data", Effect.MUTATE)
    for url in [*arguments.operands, *arguments.values("--url")]:
        _check_url(url)
    headers(use)
    for query in arguments.values("--url-query", *_CURL_DATA):
        _check_header(Word(" ".join(query.text.lstrip("@").split())))
    for form in arguments.values("-w", "--write-out"):
        if "%output" in literal(form, "a format") or form.text.startswith("@"):
            raise NotProvenError("can write a file with `--write-out`")


def headers(use: RuleState) -> None:
    """No header may change the request's method."""
    for header in use.arguments.values(*_HEADERS, "--oauth2-bearer"):
        _check_header(header)


def _check_url(url: Word) -> None:
    """Other schemes, such as gopher and dict, can send any bytes at all."""
    scheme = _SCHEME.match(url.start) or _SCHEME.match(url.text)
    # curl expands `{…}` and `[…]` itself, guesses the scheme from a host's name, and reads `@file` as a list to save.
    guessed = re.match(r"@|[^/.]*[{[]|(dict|ldap|imap|smtp|pop3)\.", url.start, re.IGNORECASE)
    unfinished = not url.literal and re.fullmatch(r"(?!http|localhost)\w+:?", url.start)
    is_other = scheme and scheme[1].lower() not in ("http", "https", "file", "ftp")
    if guessed or unfinished or is_other or url.text.startswith(("{", "[")):
        raise NotProvenError(f"is given {shown(url.text)}, which is not an HTTP address")
    _check_header(url)


def _check_header(header: Word) -> None:
    if _OVERRIDE.search(header.text) or header.text.startswith("@"):
        raise NotProvenError(f"could change the request's method with {shown(header.text)}")


def httpie(use: RuleState) -> None:
    """HTTPie only reads with a safe method, and no item that becomes a body."""
    words = use.arguments.operands
    if words and words[0].literal and words[0].text.isalpha() and len(words) > 1:
        if words[0].text.upper() not in _SAFE_METHODS:
            raise NotProvenError(f"sends a {words[0].text.upper()[:12]} request", Effect.MUTATE)
        words = words[1:]
    elif not use.arguments.has("-I", "--ignore-stdin"):
        raise NotProvenError("sends a POST request when its input is not a terminal; name the method, as in `GET`")
    if not words or not words[0].is_one_word or not re.search(r"[.:/]", words[0].start):
        raise NotProvenError("is not given a clear address")
    use.targets.append(words[0])
    for item in words:
        _check_header(item)
    for item in words[1:]:
        if not (item.is_one_word and re.match(r"[\w.-]+(==|:[^=@])", item.start)):
            raise NotProvenError(f"sends data with {shown(item.text)}", Effect.MUTATE)


def gh_api(use: RuleState) -> None:
    """`gh api` only reads with a safe method, or with a GraphQL query."""
    arguments = use.arguments
    fields = arguments.values("-f", "--raw-field", "-F", "--field")
    for header in arguments.values("-H", "--header"):
        _check_header(header)
    if arguments.operands == [Word("graphql")]:
        for field in fields:
            if not field.is_one_word or "=" not in field.start or field.start.startswith("query"):
                _check_graphql(literal(field, "a query").partition("=")[2])
        return
    methods = [literal(word, "a method").upper() for word in arguments.values("-X", "--method")]
    for method in methods:
        if method not in _SAFE_METHODS:
            raise NotProvenError(f"sends a {method[:12]} request", Effect.MUTATE)
    if fields and not methods:
        raise NotProvenError("sends a POST request, as it does with fields and no `-X GET`", Effect.MUTATE)


def _check_graphql(query: str) -> None:
    if query.startswith("@") or '"""' in query:
        raise NotProvenError("is given a query that the gate cannot read")
    if re.search(r"\b(mutation|subscription)\b", _GRAPHQL_NOISE.sub(" ", query)):
        raise NotProvenError("sends a GraphQL mutation", Effect.MUTATE)


def s3_copy(use: RuleState) -> None:
    """`aws s3 cp` is a read when it copies from a bucket to standard output."""
    operands = use.arguments.operands
    if (
        len(operands) != 2
        or not (operands[0].is_one_word and operands[0].start.startswith("s3://"))
        or operands[1] != Word("-")
    ):
        raise NotProvenError("copies files", Effect.MUTATE)


def kubectl_get(use: RuleState) -> None:
    """Asking for secrets reveals them, and so may asking in full for a kind that is not known."""
    arguments = use.arguments
    formats = [word.text for word in arguments.values("-o", "--output", "--template")]
    named = [word for index, word in enumerate(arguments.operands) if not index or "/" in word.text]
    named += arguments.values("--raw")
    may_be_secret = any(re.search(r"(^|[,/])secrets?\b", word.text.lower()) for word in named)
    hidden = any(not word.literal and "/" not in word.prefix for word in named)
    if may_be_secret or ((hidden or arguments.has("-f", "--filename", "-k")) and set(formats) - {"name", "wide"}):
        use.tags |= {"secret"}


def whole_record(use: RuleState) -> None:
    """A record that usually holds secrets reveals them, unless the call picks only harmless fields from it."""
    picked = use.arguments.values("--query", "--format")[-1:]
    # Each name that no `.` follows is a field that is printed.
    fields = re.findall(r"(\w++)(?![\[\]*\d]*+[.:(])", picked[0].text) if picked and picked[0].literal else []
    if not (fields and all(map(_HARMLESS_FIELD.fullmatch, fields))) or re.search(r"[@`]|(?<!\[)\*", picked[0].text):
        use.tags |= {"secret"}


def gcloud_describe(use: RuleState) -> None:
    """A machine's record holds its start-up script, and a service's its environment variables."""
    if _RUNS_WITH_SETTINGS.search(" ".join(use.subcommand)):
        whole_record(use)


def dns(use: RuleState) -> None:
    """A look-up reaches the server that it names, and not the name that it asks about."""
    use.targets += [word.after(1) for word in use.arguments.operands if word.start.startswith("@")]


def netcat(use: RuleState) -> None:
    """Notes the host and port that it tries."""
    if len(use.arguments.operands) == 2:
        use.targets.append(host_and_port(*use.arguments.operands))


def silent(use: RuleState) -> None:
    """A raw connection, or a program that takes keystrokes, only reads while it is given no input."""
    if use.stdin.text is None or use.stdin.text.strip() not in ("", "Q"):
        raise NotProvenError("acts on its input")
