"""Signs a command's requests to AWS again, with keys that it never holds."""

import hashlib
import re
import secrets
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import parse_qs, unquote

import anyio.to_thread

from shmobster.proxy.request import Refusal, Request, Rule, require_reading
from shmobster.proxy.rules.tokens import require_tls
from shmobster.settings.hosts import HostRule, is_aws

_LARGEST_BODY_MB = 80  # a function's code, as base64, is the largest that is hashed whole
_SIGNATURE = re.compile(r"AWS4-HMAC-SHA256 Credential=\w+/\d+/([\w-]+)/([\w.-]+)/aws4_request, ?SignedHeaders=([^, ]+)")
_READS = re.compile(
    r"(Batch|Admin)?(Get|List|Describe|Head|Lookup|Search|Query|Scan|Select|Filter|Check|Validate|Estimate|Simulate|"
    r"Preview|View|Retrieve|Discover)([A-Z]\w*)?|TransactGetItems|Decrypt|DecodeAuthorizationMessage|"
    r"Test(MetricFilter|EventPattern|DNSAnswer)"
)
_NOT_SIGNED = ("date", "accept-encoding")  # botocore would replace the first, and the proxy the second
_LOG_QUERIES = ("StartQuery", "StopQuery", "StartLiveTail")
_MAKES_KEYS = re.compile(
    r"AssumeRo\w+|Get(Session|Federation|WebIdentity|DelegatedAccess)Token|CreateAccessKey|CreateServiceSpecificCredential"
)
_WITH_REAL_KEYS = "An approver can hand over the real keys with `approve ID with AWS_SECRET_ACCESS_KEY`."


@dataclass(frozen=True)
class Keys:
    """What signs a request."""

    access_key: str
    secret_key: str = field(repr=False)
    token: str | None = field(default=None, repr=False)


class Aws(Rule):
    """`keys` is awaited for each request, so that temporary ones are renewed under a long command."""

    def __init__(self, keys: Callable[[], Awaitable[Keys]], endpoints: Iterable[str], *, may_change: bool) -> None:
        self.stand_in = Keys(f"PLACEHOLDER{secrets.token_hex(5).upper()}", "placeholder")
        self._keys, self._endpoints, self._may_change = keys, tuple(endpoints), may_change
        self._places = [HostRule.parse(url) for url in self._endpoints]

    def watches(self, host: str, port: int) -> bool:
        return is_aws(host, port) or any(place.admits(host, port) for place in self._places)

    async def apply(self, request: Request) -> None:
        if self.stand_in.access_key in request.target:
            raise Refusal(f"Blocked {request}: its address was signed with a placeholder. {_WITH_REAL_KEYS}")
        if self.stand_in.access_key not in (given := request.header("authorization")):
            return
        payload, found = request.header("x-amz-content-sha256"), _SIGNATURE.match(given)
        if not found or payload.startswith("STREAMING-AWS4"):
            raise Refusal(f"Blocked {request}: the proxy cannot redo this kind of signature. {_WITH_REAL_KEYS}")
        region, service, signed = found.groups()
        require_tls(request, "the AWS signature", [*self._endpoints, "https://*"])
        if service != "s3" or not payload:  # S3 checks the body against the header, so its uploads can stream
            payload = hashlib.sha256(await request.body(_LARGEST_BODY_MB)).hexdigest()
        named = _operations(request, service)
        if any(map(_MAKES_KEYS.fullmatch, named)):
            raise Refusal(f"Blocked AWS's {named[0]}: it would hand the command new keys. {_WITH_REAL_KEYS}")
        require_reading(request, self._may_change or await _is_read(request, service, named))
        keys = await self._keys()
        _sign(request, keys, region, service, signed.split(";"), payload)
        if not (service == "s3" and request.path.strip("/")):  # an object must arrive as it is stored
            request.hidden |= {keys.access_key: self.stand_in.access_key, keys.token or "": "placeholder"}


def _operations(request: Request, service: str) -> list[str]:
    """Every name that the request gives for its operation. Services that go by method and path give none."""
    if service == "s3":
        return []
    names = [*request.query.get("Action", ()), *re.findall(r"^/service/[^/]+/operation/(\w+)", request.path)]
    if "x-www-form-urlencoded" in request.header("content-type"):
        names += parse_qs(request.start.decode("latin-1")).get("Action", ())
    return names + [target.rpartition(".")[2] for target in request.header("x-amz-target").split(",") if target]


async def _is_read(request: Request, service: str, named: list[str]) -> bool:
    if not all(_READS.fullmatch(name) or (service == "logs" and name in _LOG_QUERIES) for name in named):
        return False
    if request.only_reads:
        return True
    if request.method != "POST":
        return False
    if service == "s3":
        return set(request.query) == {"select", "select-type"}
    if re.fullmatch(r"/|/service/[^/]+/operation/\w+", request.path) and named:
        return True
    # Elsewhere the path decides, whatever else the request claims to be.
    posts = await anyio.to_thread.run_sync(_posts, service, request.origin.host)
    operations = [operation for path, operation in posts if path.fullmatch(request.path)]
    return bool(operations) and all(map(_READS.fullmatch, operations))


@lru_cache(maxsize=64)
def _posts(service: str, host: str) -> list[tuple[re.Pattern[str], str]]:
    """The path and name of each operation that the service takes by POST, from botocore's model of it."""
    import botocore.loaders

    loader, posts = botocore.loaders.create_loader(), []
    for name in {service, *host.split(".")[:2]}.intersection(loader.list_available_services("service-2")):
        for operation, model in loader.load_service_model(name, "service-2")["operations"].items():
            path = re.escape(model["http"]["requestUri"].partition("?")[0])
            pattern = re.sub(r"\\\{[^}]*\}", lambda part: ".+" if "+" in part[0] else "[^/]+", path)
            posts += [(re.compile(pattern), operation)] if model["http"]["method"] == "POST" else []
    return posts


def _sign(request: Request, keys: Keys, region: str, service: str, signed: list[str], payload: str) -> None:
    from botocore.auth import S3SigV4Auth, SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    class Signer(S3SigV4Auth if service.startswith("s3") else SigV4Auth):  # type: ignore[misc]
        """Takes the body's hash as given, since the body may not have arrived."""

        def payload(self, _request: object) -> str:
            return payload

    headers = {name: request.header(name) for name in signed if request.header(name) and name not in _NOT_SIGNED}
    params = [
        tuple(map(unquote, pair.partition("=")[::2])) for pair in request.target.partition("?")[2].split("&") if pair
    ]
    outgoing = AWSRequest(request.method, request.url.partition("?")[0], headers, params=params)
    Signer(Credentials(keys.access_key, keys.secret_key, keys.token), service, region).add_auth(outgoing)
    for name in ("Authorization", "X-Amz-Date", "X-Amz-Security-Token", "X-Amz-Content-SHA256"):
        request.set_header(name, outgoing.headers.get(name))
