"""What a failed call means: whose fault it is, and for how long the vendor should be left alone."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum

from shmobster.redaction import Redactor
from shmobster.redaction.hidden import strip_hidden

COOL_SECONDS = 60
PARK_SECONDS = 3600
_LONGEST_REST = 32 * 86_400  # a monthly budget is back by then


class Trouble(Enum):
    """In our own words, which unlike a vendor's are safe to show. Then what an operator can do about it."""

    RATE_LIMITED = "rate limited", "Raise the account's rate limit, or add a vendor."
    OUT_OF_BUDGET = "out of budget", "Add credit or raise the limit; a new `api_key` is tried at once."
    BAD_KEY = "credentials refused", "Check `api_key` (or the login), and that it may use this model."
    NO_MODEL = "model not found", "Check `model`, which reads provider/name, and `api_base`."
    SERVER_ERROR = "server error", "See the vendor's status page."
    UNREACHABLE = "unreachable", "Check `api_base` and this machine's network."
    TIMEOUT = "timed out", "Raise `timeout` if the model is only slow."
    EMPTY = "empty or unreadable reply", "Check that `api_base` is the API's address."
    TOO_LONG = "request too long", "Set `context_window` to what the model takes."
    REJECTED = "request rejected", "Check that the model supports tool calls and the options set for it."

    def __init__(self, words: str, fix: str) -> None:
        self.words, self.fix = words, fix

    @property
    def is_the_requests(self) -> bool:
        """The vendor is well, and would answer another request."""
        return self in (Trouble.TOO_LONG, Trouble.REJECTED)

    @property
    def needs_a_person(self) -> bool:
        return self in (Trouble.OUT_OF_BUDGET, Trouble.BAD_KEY, Trouble.NO_MODEL)


class Fault(Exception):
    def __init__(self, trouble: Trouble, detail: str = "", stated_wait: float | None = None) -> None:
        super().__init__(trouble.words)
        self.trouble, self.stated_wait = trouble, stated_wait
        self.detail = detail  # the vendor's own text: it may hold a key or the conversation

    @property
    def rest(self) -> float:
        if self.stated_wait is not None:
            return min(self.stated_wait, _LONGEST_REST)
        return PARK_SECONDS if self.trouble is Trouble.OUT_OF_BUDGET else COOL_SECONDS

    @property
    def blames_images(self) -> bool:
        """The model takes no images at all, as opposed to one image being bad."""
        return bool(re.search(_NO_IMAGES, self.detail.lower()))

    @property
    def counts_tokens(self) -> bool:
        return bool(re.search("token|context[_ ]", self.detail.lower()))

    def excerpt(self, redactor: Redactor) -> str:
        return " ".join(redactor.redact(strip_hidden(self.detail)).split())[:300]


_BUDGET = (
    r"insufficient[_ ](?:quota|credits?|funds|balance)|credit balance|(?:out of|no|more|available|enough) credits"
    r"|usage[_ ]limit|spend(?:ing)?[_ ](?:limit|cap)|billing[_ ](?:hard[_ ]limit|not[_ ]active|error)|payment required"
    r"|budget[_ ](?:has been |was |is )?(?:exceeded|exhausted)|exceeded[_ ]?budget|key limit exceeded|depleted"
    r"|(?:monthly|daily|weekly) (?:\w+ )?(?:limit|quota|budget)|exceeded your current quota|quota[_ ]exhausted"
    r"|out of quota|quota[_ ]exceeded(?! for (?:\S+googleapis|quota|metric))"  # Google says this of rate limits
)
_PER_MINUTE = r"per[ _-]?(?:min|second)|\b[tr]pm\b"
_PER_DAY = r"per[ _-]?day"
_TOO_LONG = (
    r"context[_ ](?:length|window|size|limit)|(?:prompt|input|request) (?:is )?too (?:long|large)"
    r"|maximum number of tokens|reduce the length|maximum prompt length"
)
_BAD_KEY = r"api[_ ]key[_ ](?:not valid|invalid|expired)|(?:invalid|incorrect|missing) (?:\w+ )?(?:x-)?api[_ -]key"
_NO_LOGIN = r"device-code login"
_NO_MODEL = r"provider not provided|model[_ ]not[_ ]found|(?:invalid|unknown|not a valid) model|decommissioned"
_NO_IMAGES = r"image\w* (?:\w+ )?(?:is|are) (?:not|only) supported|support (?:image|vision|multimodal)|not a multimodal"
_UNREACHABLE = r"connect(?:ion)? ?(?:error|call failed|refused|reset)|cannot connect|disconnected|payload is not compl"
_UNREADABLE = r"error converting to valid response|unable to get json response|invalid response object"
_ECHO = r"""(?s)(?:\\*['"]input\\*['"]:|input_value=).*"""  # a validation error quotes the request from here on
_UNIT_SECONDS = {"ms": 0.001, "d": 86_400, "h": 3600, "m": 60, "s": 1}


def diagnose(error: Exception, now: float) -> Fault:
    detail = " ".join(re.sub(_ECHO, "", str(part or "")[:4000]) for part in (error, getattr(error, "body", None)))
    trouble = _trouble(getattr(error, "status_code", None), type(error).__name__, detail.lower())
    headers = getattr(error, "litellm_response_headers", None) or getattr(error, "headers", None) or {}
    waits = [wait for wait in (_stated_date(detail, now), _retry_after(headers, now), _stated_span(detail)) if wait]
    if trouble is Trouble.OUT_OF_BUDGET:  # a wait of seconds is boilerplate: no budget is back so soon
        waits = [wait for wait in waits if wait > COOL_SECONDS]
    return Fault(trouble, detail, next((wait for wait in waits if wait > 0), None))


def _trouble(status: int | None, kind: str, text: str) -> Trouble:
    def says(pattern: str) -> bool:
        return bool(re.search(pattern, text))

    spent = (says(_BUDGET) and not says(_PER_MINUTE)) or (status == 429 and says(_PER_DAY))
    if status == 402 or (status in (400, 401, 403, 429) and spent):
        return Trouble.OUT_OF_BUDGET
    if status == 429 and says("request too large"):  # larger than the account's limit for a whole minute
        return Trouble.TOO_LONG
    if status == 413 or kind == "ContextWindowExceededError" or (status in (400, 422, 500) and says(_TOO_LONG)):
        return Trouble.TOO_LONG
    if status in (401, 403) or says(_BAD_KEY) or says(_NO_LOGIN):
        return Trouble.BAD_KEY
    if says(_UNREADABLE):
        return Trouble.EMPTY
    if says(_NO_IMAGES):
        return Trouble.REJECTED
    if status == 404 or says(_NO_MODEL):
        return Trouble.NO_MODEL
    by_status = {400: Trouble.REJECTED, 422: Trouble.REJECTED, 408: Trouble.TIMEOUT, 429: Trouble.RATE_LIMITED}
    return by_status.get(status or 0, Trouble.UNREACHABLE if says(_UNREACHABLE) else Trouble.SERVER_ERROR)


def _retry_after(headers: Mapping[str, str], now: float) -> float | None:
    value = next((value for name, value in headers.items() if name.lower() == "retry-after"), "")
    with suppress(ValueError):
        return float(value) if value[:1].isdigit() else parsedate_to_datetime(value).timestamp() - now
    return None


def _stated_date(text: str, now: float) -> float | None:
    """As in "You will regain access on 2031-02-01 at 00:00 UTC", or `"resets_at": 1927670400`."""
    lead = r"(?i)(?:regain|reset|renew|until|again)[^\d{}]{0,40}"
    if found := re.search(lead + r"(\d{4}-\d\d-\d\d)(?:(?:T| at | )(\d\d:\d\d(?::\d\d)?)([+-]\d\d:\d\d)?)?", text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(f"{found[1]}T{found[2] or '00:00'}{found[3] or ''}")
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - now
    found = re.search(lead + r"(\d{10})(?:\d{3})?\b", text)
    return int(found[1]) - now if found else None


def _stated_span(text: str) -> float | None:
    """As in "try again in 7m12s"."""
    part = r"(\d+(?:\.\d+)?) ?(ms|[dhms])[a-z]* ?"
    found = re.search(rf"(?:(?:again|retry|resets?) (?:in|after) |retrydelay\W+)((?:{part})+)", text.lower())
    return sum(float(count) * _UNIT_SECONDS[unit] for count, unit in re.findall(part, found[1])) if found else None
