"""Credentials that their issuers mark with a prefix."""

import re
from collections.abc import Iterable

from shmobster.redaction.heuristics import compiled, is_random, is_stand_in
from shmobster.redaction.shape import Shape, Span

# A token may follow a JSON escape, a URL escape or a terminal colour with no break.
_START = rb"(?:\b|_|\\[nrt]|%[0-9A-F]{2}|\[[0-9;]*[mK])"
_WORD, _DASHED, _HEX = r"[A-Za-z0-9]", r"[\w-]", r"[0-9a-f]"
_DOTTED, _BASE64 = r"[\w-](?:\.?[\w-])", r"[\w+/=-]"
_ALONE = r"(?![\w+]|/[\w+/]{40})"  # else it is a stretch of some longer encoded data

# Prefixes, and what follows them.
_FORMATS: tuple[tuple[str, str], ...] = (
    (r"gh[pousr]_", _DOTTED + "{19,}"),  # GitHub
    (r"github_pat_", r"\w{22,}"),
    (r"gl(?:pat|ptt|rt|rtr|dt|ft|cbt|soat|oas|imt|agent|ffct|wt)-", _DOTTED + "{19,}"),  # GitLab
    (r"GR1348941", _DASHED + "{20,}"),
    (r"(?:xoxe\.)?xox[abcdeoprs]-|xapp-|xwfp-", r"[\w%+/=-]{16,}"),  # Slack
    (r"sk-(?:ant|proj|svcacct|admin|or|lf|None)-", _DASHED + "{20,}"),  # Anthropic, OpenAI, OpenRouter, Langfuse
    (r"sk-", _DASHED + "{20,}"),
    (r"[sr]k_(?:live|test|prod)_|whsec_", r"[A-Za-z0-9+/=]{16,}"),  # Stripe, Clerk, Svix
    (r"gsk_|xai-|pplx-|r8_|hf_|api_org_|fw_|csk-|esecret_|tgp_v1_|pcsk_|jina_", _DASHED + "{24,}"),  # model hosts
    (r"sk_", _WORD + "{32,}"),
    (r"nvapi-|tvly-|lsv2_(?:pt|sk)_|ls__|llx-|wandb_v1_", _DASHED + "{24,}"),
    (r"A[KS]IA|ABIA|ACCA", "[A-Z0-9]{16}" + _ALONE),  # AWS
    (r"ABSK[A-Z]|bedrock-api-key-|IQoJb3JpZ2lu|F[wQ]oGZXIvYXdz", _BASE64 + "{80,}"),
    (r"AIza", _DASHED + "{35}" + _ALONE),  # Google
    (r"AIzaSy|GOCSPX-", _DASHED + "{24,}"),
    (r"ya29\.|1//0|AQ\.Ab", _DOTTED + "{30,}"),
    (r"LTAI", _WORD + "{12,20}" + _ALONE),  # Alibaba
    (r"AKID", _WORD + "{32}" + _ALONE),  # Tencent
    (r"[\w~.]{3}[78]Q~", r"[\w~.-]{30,36}[\w~-]"),  # Microsoft Entra
    (r"do[opr]_v1_", _HEX + "{40,}"),  # DigitalOcean
    (r"dapi|dose", _HEX + r"{32}(?:-\d)?" + _ALONE),  # Databricks
    (r"hv[sbr]\.", _DASHED + "{20,}"),  # Vault
    (r"[A-Za-z0-9]{14}\.atlasv1\.", _BASE64 + "{40,}"),  # Terraform
    (r"dp\.(?:pt|st|ct|sa|said|scim|audit)\.", _DOTTED + "{30,}"),  # Doppler
    (r"ops_eyJ|sntrys_|fm[12][ar]?_|glc_|eyJrIjoi|sk\.eyJ", _BASE64 + r"(?:\.?[\w+/=-]){32,}"),
    (r"AGE-SECRET-KEY-1", "[A-Z0-9]{50,}"),
    (r"npm_", _WORD + "{30,}"),
    (r"pypi-Ag", _DASHED + "{40,}"),
    (r"rubygems_|CLOJARS_|sntry[ua]_|sbp_|shp(?:at|ca|pa|ss)_|shippo_(?:live|test)_|bkua_|pul-", _HEX + "{32,}"),
    (r"oy2", "[a-z0-9]{43}" + _ALONE),  # NuGet
    (r"AKCp|cmVmdGtu", _WORD + "{50,80}" + _ALONE),  # Artifactory
    (r"dckr_(?:pat|oat)_|glsa_|figd_|lin_(?:api|oauth)_|ntn_|CFPAT-|CCIPAT_|nf[pcoub]_|HRKU-", _DASHED + "{20,}"),
    (r"secret_", _WORD + "{43}" + _ALONE),  # Notion
    (r"pscale_(?:tkn|pw|oauth)_|tskey-|sb_secret_|fo1_|vc[pkiar]_|cf(?:ut|at|k)_|sgp_|ph[xs]_", _DOTTED + "{24,}"),
    (r"sq0(?:atp|csp)-|sq[upa]_|pnu_|rnd_|napi_|xau_|rdme_|tfp_|duffel_(?:live|test)_|dvc_", _DASHED + "{22,}"),
    (r"AVNS_|npg_", _DASHED + "{12,}"),  # Aiven, Neon
    (r"re_", _WORD + "{8}_" + _WORD + "{24}" + _ALONE),  # Resend
    (r"SG\.", _DASHED + r"{16,32}\." + _DASHED + "{16,}"),  # SendGrid
    (r"key-", _HEX + "{32}" + _ALONE),  # Mailgun
    (r"x(?:key|smtp)sib-|PMAK-|pat-(?:na|eu)\d-|NR(?:AK|II|IQ|AA|RA)-|p8e-|FLWSECK[_-]", _DASHED + "{24,}"),
    (r"SK", _HEX + "{32}" + _ALONE),  # Twilio
    (r"ATATT3|ATCTT3|ATBB|BBDC-", r"[\w=-]{28,}" + _ALONE),  # Atlassian
    (r"EAA[A-Z]", _WORD + "{90,400}" + _ALONE),  # Meta
    (r"EAAA[El]", _DASHED + "{59}(?![\\w+/=\\r\\n-])"),  # Square
    (r"EZ[AT]K", _WORD + "{54}" + _ALONE),  # EasyPost
    (r"sl\.", _DOTTED + "{100,}"),  # Dropbox
    (r"dt0[cs]\d\d\.", _DOTTED + "{60,}"),  # Dynatrace
    (r"pat[A-Za-z0-9]{14}\.", _HEX + "{64}"),  # Airtable
    (r"sha256~", _DASHED + "{43}"),  # OpenShift
    (r"access_token\$(?:production|sandbox)\$", r"[\w$]{40,}"),  # Braintree
    (r"(?:bot)?\d{8,10}:AA", _DASHED + "{30,}"),  # Telegram
    (
        r"apify_api_|ory_(?:pat|at|rt|st)_|dd[po]_|e2b_|hc[ax][il]k_|pdl_(?:live|sdbx)_apikey_|tr_(?:dev|prod)_",
        r"\w{20,}",
    ),
    (r"xa[ap]t-|waka_|sdk-", _HEX + "{8}(?:-" + _HEX + "{4}){3}-" + _HEX + "{12}"),  # Axiom, WakaTime, LaunchDarkly
    (r"fc-", _HEX + "{32}" + _ALONE),  # Firecrawl
    (r"cio", _WORD + "{32}" + _ALONE),  # Cargo
    (r"AAAA[\w-]{7}:APA91b", _DASHED + "{100,}"),  # Firebase
    (r"SWMTKN-1-|AstraCS:|K10[0-9a-f]{64}::", r"[\w:-]{24,}"),  # Docker Swarm, Astra, k3s
    (r"v[234]\.local\.|k[34]\.secret\.", _DASHED + "{40,}"),  # PASETO
)
_PREFIXES = "|".join(prefix for prefix, _ in _FORMATS).encode()
_TOKENS = "|".join(f"(?:{prefix})((?>{body}))" for prefix, body in _FORMATS).encode()

_DISCORD = rb"[MNO][A-Za-z0-9]{23,27}\.[\w-]{6}\."
_WEBHOOKS = (
    rb"https?://(?:hooks\.slack(?:-gov)?\.com/(?:services|workflows|triggers|actions|commands)/"
    rb"|(?:\w+\.)?discord(?:app)?\.com/api/(?:v\d+/)?webhooks/|[\w-]+\.webhook\.office\.com/webhook"
    rb"|outlook\.office(?:365)?\.com/webhook/|hooks\.zapier\.com/hooks/catch/|maker\.ifttt\.com/trigger/"
    rb"|open\.(?:feishu\.cn|larksuite\.com)/open-apis/bot/v2/hook/|api\.netlify\.com/build_hooks/)"
)


def _whole_token(found: re.Match[bytes]) -> Iterable[Span]:
    body = next(group for group in found.groups()[1:] if group)
    prefix = found[1][: -len(body)]
    weak = prefix.isalnum() or len(prefix) <= 3 or len(body) > 1000
    worded = compiled(rb"(?:[a-z]{1,12}\d{0,4}[_-]|\d{1,4}[_-]){4}").match(body)
    unbroken = body.isalnum() and (not body.isalpha() or prefix == b"AKIA")  # no name, even if it reads like one
    made = not is_stand_in(body) if unbroken else is_random(body)
    return [found.span(1)] if made and not worded and not (weak and _amid_data(found)) else []


def _amid_data(found: re.Match[bytes]) -> bool:
    """Any few letters turn up in a large image or a file of hashes."""
    before = found.string[max(0, found.start(1) - 42) : found.start(1)]
    encoded = compiled(rb"(?:[\w+/-]{8,}[+/_-]|[A-Za-z0-9+/]{40}\r?\n)\Z").search(before)
    if encoded and not (encoded[0].islower() or encoded[0].isupper()) and is_random(encoded[0]):
        return not encoded[0].endswith(b"\n") or found[1].isalnum()
    return bool(compiled(rb"(?:sha\d+[=-]|h1:)[\w+/-]*\Z").search(before))


def _webhook(found: re.Match[bytes]) -> Iterable[Span]:
    last = found[1].rstrip(b"/").rpartition(b"/")[2]
    return [found.span()] if len(last) >= 6 and is_random(last) else []


SHAPES = (
    Shape(
        _START + b"(?:" + _PREFIXES + rb")[\w%+/=.~-]{12}", _START + b"(" + _TOKENS + b")", _whole_token, opaque=True
    ),
    Shape(  # JWT and JWE
        _START + rb"eyJ[\w-]{10}",
        _START + rb"(eyJ[\w-]{10,4096}+\.[\w-]{0,65536}+(?:\.[\w-]{10,}+){1,3})",
        opaque=True,
    ),
    Shape(_WEBHOOKS, _WEBHOOKS + rb"([\w/@-]{12,400})", _webhook),
    Shape(_START + rb"[0-9a-f]{32}-us\d", _START + rb"([0-9a-f]{32}-us\d\d?)\b"),  # Mailchimp
    Shape(_START + _DISCORD + rb"[\w-]{8}", _START + b"(" + _DISCORD + rb"[\w-]{27,100})"),
    Shape(  # an AWS secret key has no prefix, but its id is often beside it
        rb"A[KS]IA[A-Z0-9]{16}",
        rb"""A[KS]IA[A-Z0-9]{16}["',:;|\s]{1,12}([A-Za-z0-9+/]{40})(?![\w+/=])""",
    ),
)
