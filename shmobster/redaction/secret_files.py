"""Which files hold secrets, by their names."""

import re
from collections.abc import Callable
from enum import Enum, auto
from fnmatch import translate

MASK = re.compile(r"REDACTED_[0-9a-f]{8}")  # what stands for a value in a masked file


class Kind(Enum):
    """How much of a file is secret."""

    VALUES = auto()  # any value may be, as in an env file
    SETTINGS = auto()  # those with a telling name or shape, as in `.npmrc`
    KEY = auto()  # a private key, which may share the file with certificates
    WHOLE = auto()  # the file is one secret


# The first kind that fits counts. A name with a slash needs that folder above it.
_NAMES = {
    Kind.WHOLE: """
        .vault-token .vault[-_]pass* vault[-_]pass vault[-_]pass.txt vault[-_]password vault[-_]password.txt
        .password .token local_secret.txt development_secret.txt *.p12 *.pfx *.jks *.keystore *.keytab
    """,
    Kind.SETTINGS: """
        .npmrc .yarnrc .yarnrc.yml .bunfig.toml .pypirc pip.conf .condarc .netrc _netrc .pgpass pgpass.conf
        .pg_service.conf .my.cnf .git-credentials .gitconfig .gitmodules *.git/config .s3cfg .boto .dockercfg
        .docker/config.json .kube/config kubeconfig kubeconfig.y*ml *.kubeconfig gh/hosts.yml .bundle/config
        .m2/settings.xml gradle.properties keystore.properties key.properties nuget.config auth.json auth.toml
        .terraformrc terraform.rc *.tfvars *.tfvars.json credentials .credentials credentials.json credentials.toml
        credentials.y*ml credentials.ini credentials.tfrc.json *[-_.]credentials.json client_secret*.json
        *service[-_]account*.json *serviceaccount*.json *-adminsdk-*.json rclone.conf .sentryclirc .htpasswd
        config/database.yml wp-config.php local_settings.py local.settings.json age/keys.txt
        .env.[jt]s .env.[cm][jt]s .env.*.[jt]s .env.*.[cm][jt]s .env.py .env*.php
    """,
    Kind.VALUES: """
        .env .env[-_.]* *.env .envrc .envrc.* .flaskenv .dev.vars .dev.vars.* .secrets .secret *.tfstate *.tfstate.*
        secrets.json secrets.y*ml secrets.toml secrets.ini secrets.properties secret.json secret.y*ml
        *[-_.]secrets.json *[-_.]secrets.y*ml *.secrets.toml secrets.*.json secrets.*.y*ml
    """,
    Kind.KEY: """
        *.pem *.key *.p8 *.ppk *.priv *.asc id_rsa* id_dsa* id_ecdsa* id_ed25519* *_rsa *_ecdsa *_ed25519 *[-_]key
    """,
}
TEMPLATE_ENDINGS = (".example", ".sample", ".template", ".dist")  # the usual ones
_SAMPLES = ("example", "sample", "template")
_FORMATS = ("tmpl", "tpl", "dist", "schema", "j2", "jinja", "jinja2", "erb", "pub", "md")
TEMPLATE_NAMES = (  # the usual ones, as globs
    *(glob for word in _SAMPLES for glob in (f"{word}[-_.]*", f"*[-_.]{word}", f"*[-_.]{word}[-_.]*")),
    *(f"*.{word}" for word in _FORMATS),
)
_TEMPLATE = re.compile(rf"(?:^|[-_.])(?:{'|'.join(_SAMPLES + _FORMATS)})(?:$|[-_.])")
_PUBLIC_STORE = re.compile(r"trust|^cacerts|^debug\.keystore$")
_PACKAGES = re.compile(r"/(?:node_modules|site-packages|dist-packages|pkg/mod|vendor/bundle|registry/src|\.cache)/")
_SUBMODULE_CONFIG = re.compile(r"/\.git/modules/.+/config$")
_TEST_WORDS = ("test", "fixture", "spec", "mock", "example", "sample", "demo")
FIXTURE_FOLDERS = (*_TEST_WORDS, *(f"{word}s" for word in _TEST_WORDS), "testing", "testdata", "e2e", "__tests__")
_FIXTURE = re.compile(rf"(?:^|[-_./])(?:{'|'.join(FIXTURE_FOLDERS)})(?:$|[-_./])")


def _any_of(patterns: list[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)) or "(?!)", re.IGNORECASE)


_EVERY = [pattern for patterns in _NAMES.values() for pattern in patterns.split()]
_BY_KIND = {
    kind: (_any_of([p for p in names.split() if "/" not in p]), _any_of([p for p in names.split() if "/" in p]))
    for kind, names in _NAMES.items()
}
_LAST_PARTS = [pattern.rpartition("/")[2] for pattern in _EVERY]
# Every name in a tree is tried. One search for all the endings is quicker than a match for each.
_AS_A_WHOLE = re.compile("|".join(translate(part) for part in _LAST_PARTS if part[0] != "*"))
_BY_ITS_END = re.compile("|".join(translate(part[1:]) for part in _LAST_PARTS if part[0] == "*"))


def names_of(*kinds: Kind) -> list[str]:
    """The patterns for the names of these kinds of file."""
    return [pattern for kind in kinds for pattern in _NAMES[kind].split()]


def could_be_secret(name: str) -> bool:
    """Whether a file's name alone leaves that open."""
    name = name.casefold()
    return bool(_AS_A_WHOLE.match(name) or _BY_ITS_END.search(name))


def kind_of(path: str) -> Kind | None:
    """The kind of secret file at a relative path. None for other files, templates and installed packages' files."""
    path = f"/{path.lower()}"
    *_, folder, name = path.split("/")
    if _TEMPLATE.search(name) or _PACKAGES.search(path):
        return None
    if _SUBMODULE_CONFIG.search(path):
        return Kind.SETTINGS
    for kind, (by_name, by_folder) in _BY_KIND.items():
        if by_name.match(name) or by_folder.match(f"{folder}/{name}"):
            return None if kind is Kind.WHOLE and _PUBLIC_STORE.search(name) else kind
    return None


def is_for_tests(path: str) -> bool:
    """Whether a relative path is that of a test's or an example's file."""
    return bool(_FIXTURE.search(path.lower()))


def must_stay_hidden(path: str, is_unmasked: Callable[[str], bool]) -> bool:
    """Whether a relative path names a secret file that is neither a fixture nor unmasked."""
    return bool(kind_of(path)) and not is_for_tests(path) and not is_unmasked(path)
