"""What a failed call means: whose fault it is, and for how long the vendor should be left alone."""

import json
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
_LONGEST_DETAIL = 4000


class Failure(Enum):
    """A kind of failure in our own words, which unlike a vendor's are safe to show, and what an operator can do."""

    RATE_LIMITED = "rate limited", "Raise the account's rate limit, or add a vendor."
    AT_OWN_LIMIT = "at its `rpm` or `tpm`", "Raise that limit, or add an account."
    OUT_OF_BUDGET = "out of budget", "Add credit or raise the limit; a new `api_key` is tried at once."
    BAD_KEY = "credentials refused", "Check `api_key` (or the login), and that it may use this model."
    NO_MODEL = "model not found", "Check `model`, which reads provider/name, and `api_base`."
    SERVER_ERROR = "server error", "See the vendor's status page."
    UNREACHABLE = "unreachable", "Check `api_base` and this machine's network."
    TIMEOUT = "timed out", "Raise `timeout` if the model is only slow."
    UNREADABLE = "unreadable reply", "Check that `api_base` is the API's address."
    TOO_LONG = "request too long", "Set `context_window` to what the model takes, or choose a larger model."
    REJECTED = "request rejected", "Check that the model supports tool calls and the options set for it."
    DECLINED = "declined by the model or its content filter", "Check the account's filter settings."
    BLANK = "empty reply", "Raise `max_tokens` if the model spends it all on reasoning."
    BAD_CALL = "malformed tool call", "Choose a model that supports tool calls, and turn them on in its server."

    def __init__(self, words: str, fix: str) -> None:
        self.words, self.fix = words, fix

    @property
    def caused_by_request(self) -> bool:
        """Whether the vendor is well, and would answer another request."""
        return self in (Failure.TOO_LONG, Failure.REJECTED, Failure.DECLINED, Failure.BLANK, Failure.BAD_CALL)

    @property
    def needs_a_person(self) -> bool:
        """Whether it lasts until someone changes a setting or an account."""
        return self in (Failure.OUT_OF_BUDGET, Failure.BAD_KEY, Failure.NO_MODEL)

    @property
    def may_pass(self) -> bool:
        """Whether the same request may work a moment later."""
        return not self.needs_a_person and self not in (Failure.TOO_LONG, Failure.REJECTED, Failure.DECLINED)


class CallError(Exception):
    """One failed call to a vendor."""

    def __init__(self, failure: Failure, detail: str = "", stated_wait: float | None = None) -> None:
        super().__init__(failure.words)
        self.failure, self.stated_wait = failure, stated_wait
        self.detail = detail[:_LONGEST_DETAIL]  # the vendor's own text: it may hold a key or the conversation

    @property
    def rest(self) -> float:
        """The seconds for which the vendor is left alone."""
        if self.stated_wait is not None:
            return min(self.stated_wait, _LONGEST_REST)
        return PARK_SECONDS if self.failure is Failure.OUT_OF_BUDGET else COOL_SECONDS

    @property
    def blames_images(self) -> bool:
        """Whether the model takes no images at all, as opposed to one image being bad."""
        return bool(re.search(_NO_IMAGES, self.detail.lower()))

    @property
    def counts_tokens(self) -> bool:
        """Whether the limit that it passed is in tokens, and not in bytes."""
        return bool(re.search("token|context[_ ]", self.detail.lower()))

    @property
    def stated_window(self) -> int | None:
        """The tokens that a request and its reply may take together, if the vendor said."""
        found = re.search(_WINDOW, self.detail.lower())
        return int(found[1]) if found and self.failure is Failure.TOO_LONG and self.counts_tokens else None

    @property
    def stated_reply_limit(self) -> int | None:
        """The longest reply that may be asked for, if the vendor said."""
        found = re.search(_REPLY_LIMIT, self.detail.lower())
        return int(found[1]) if found else None

    def excerpt(self, redactor: Redactor) -> str:
        """Return the start of the vendor's text, fit for a log."""
        return " ".join(redactor.redact(strip_hidden(self.detail)).split())[:300]


_CODES = {
    Failure.OUT_OF_BUDGET: "insufficient_quota insufficient_credits billing_error usage_limit_reached budget_exceeded",
    Failure.BAD_KEY: "invalid_api_key authentication_error unauthenticated",
    Failure.NO_MODEL: "model_not_found model_decommissioned deploymentnotfound",
    Failure.TOO_LONG: "context_length_exceeded exceed_context_size_error request_too_large string_above_max_length",
    Failure.DECLINED: "content_filter content_policy_violation invalid_prompt moderation_blocked cyber_policy",
    Failure.BAD_CALL: "tool_use_failed output_parse_failed",
    Failure.SERVER_ERROR: "overloaded_error",
}
_BY_CODE = {code: failure for failure, codes in _CODES.items() for code in codes.split()}
_BY_STATUS = {400: Failure.REJECTED, 422: Failure.REJECTED, 408: Failure.TIMEOUT, 429: Failure.RATE_LIMITED}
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
    r"|maximum number of tokens|reduce the length|maximum prompt length|too many (?:input )?tokens(?!, please wait)"
)
_BAD_KEY = r"api[_ ]key[_ ](?:not valid|invalid|expired)|(?:invalid|incorrect|missing) (?:\w+ )?(?:x-)?api[_ -]key"
_NO_LOGIN = r"device-code login|default credentials were not found|unable to locate credentials"
_DECLINED = (
    r"content[_ ](?:management |filtering )?(?:policy|filter)|(?:was|been) flagged|requires moderation|exists risk"
)
_BAD_CALL = r"(?:error parsing|failed to parse) (?:tool call|input at)|tool call validation|finished with malformed"
_WINDOW = r"(?:\blimit:?|context length is|context size \(|tokens >|tokens allowed \(|\"n_ctx\":) ?(\d{4,9})\b"
_REPLY_LIMIT = r"(?:can only afford|max_\w*tokens\W* must be less than or equal to|supports at most)\W+(\d{4,9})\b"
_NO_MODEL = (
    r"provider not provided|model[_ ]not[_ ]found|(?:invalid|unknown|not a valid) model|decommissioned|model names are"
)
_NO_IMAGES = r"image\w* (?:\w+ )?(?:is|are) (?:not|only) supported|support (?:image|vision|multimodal)|not a multimodal"
_UNREACHABLE = r"connect(?:ion)? ?(?:error|call failed|refused|reset)|cannot connect|disconnected|payload is not compl"
_UNREADABLE = r"error converting to valid response|unable to get json response|invalid response object"
_ECHO = r"""(?s)(?:\\*['"]input\\*['"]:|input_value=).*"""  # a validation error quotes the request from here on
_UNIT_SECONDS = {"ms": 0.001, "d": 86_400, "h": 3600, "m": 60, "s": 1}


def diagnose(status: int | None, body: str, headers: Mapping[str, str], now: float) -> CallError:
    """Read a vendor's error: by its code if that is known, else by its status and its words."""
    detail = re.sub(_ECHO, "", body[:_LONGEST_DETAIL])
    failure = _by_code(body) or _by_words(status, detail.lower())
    waits = [wait for wait in (_stated_date(detail, now), _retry_after(headers, now), _stated_span(detail)) if wait]
    if failure is Failure.OUT_OF_BUDGET:  # a wait of seconds is boilerplate: no budget is back so soon
        waits = [wait for wait in waits if wait > COOL_SECONDS]
    return CallError(failure, detail, next((wait for wait in waits if wait > 0), None))


def diagnose_exception(error: Exception, now: float) -> CallError:
    """Read what LiteLLM raised, for a call whose response was not seen."""
    body = getattr(error, "body", None)
    text = json.dumps({"error": body}, default=str) if isinstance(body, dict) else str(error)
    headers = getattr(error, "litellm_response_headers", None) or getattr(error, "headers", None) or {}
    return diagnose(getattr(error, "status_code", None), text, headers, now)


def _by_code(body: str) -> Failure | None:
    try:
        error = json.loads(body)["error"]
        if "flagged_input" in (error.get("metadata") or {}):  # OpenRouter's moderation, whose code is only 403
            return Failure.DECLINED
        codes = [str(error.get(key)).lower() for key in ("code", "type", "status")]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    return next((_BY_CODE[code] for code in codes if code in _BY_CODE), None)


def _by_words(status: int | None, text: str) -> Failure:
    def says(pattern: str) -> bool:
        return bool(re.search(pattern, text))

    if status in (400, 403) and says(_DECLINED):
        return Failure.DECLINED
    if status in (400, 500) and says(_BAD_CALL):
        return Failure.BAD_CALL
    spent = (says(_BUDGET) and not says(_PER_MINUTE)) or (status == 429 and says(_PER_DAY))
    if status == 402 or (status in (400, 401, 403, 429) and spent):
        return Failure.OUT_OF_BUDGET
    if status == 429 and says("request too large"):  # larger than the account's limit for a whole minute
        return Failure.TOO_LONG
    if status == 413 or (status in (400, 422, 500) and says(_TOO_LONG)):
        return Failure.TOO_LONG
    if status in (401, 403) or says(_BAD_KEY) or says(_NO_LOGIN):
        return Failure.BAD_KEY
    if says(_UNREADABLE):
        return Failure.UNREADABLE
    if says(_NO_IMAGES):
        return Failure.REJECTED
    if status == 404 or says(_NO_MODEL):
        return Failure.NO_MODEL
    return _BY_STATUS.get(status or 0, Failure.UNREACHABLE if says(_UNREACHABLE) else Failure.SERVER_ERROR)


def _retry_after(headers: Mapping[str, str], now: float) -> float | None:
    value = next((value for name, value in headers.items() if name.lower() == "retry-after"), "")
    with suppress(ValueError):
        return float(value) if value[:1].isdigit() else parsedate_to_datetime(value).timestamp() - now
    return None


def _stated_date(text: str, now: float) -> float | None:
    """Read a date, as in "You will regain access on 2031-02-01 at 00:00 UTC", or `"resets_at": 1927670400`."""
    lead = r"(?i)(?:regain|reset|renew|until|again)[^\d{}]{0,40}"
    if found := re.search(lead + r"(\d{4}-\d\d-\d\d)(?:(?:T| at | )(\d\d:\d\d(?::\d\d)?)([+-]\d\d:\d\d)?)?", text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(f"{found[1]}T{found[2] or '00:00'}{found[3] or ''}")
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - now
    found = re.search(lead + r"(\d{10})(?:\d{3})?\b", text)
    return int(found[1]) - now if found else None


def _stated_span(text: str) -> float | None:
    """Read a length of time, as in "try again in 7m12s"."""
    part = r"(\d+(?:\.\d+)?) ?(ms|[dhms])[a-z]* ?"
    found = re.search(rf"(?:(?:again|retry|resets?) (?:in|after) |retrydelay\W+)((?:{part})+)", text.lower())
    return sum(float(count) * _UNIT_SECONDS[unit] for count, unit in re.findall(part, found[1])) if found else None
