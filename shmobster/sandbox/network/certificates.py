"""Makes a command's clients trust the proxy, besides all that the machine trusts."""

import os
import shutil

from shmobster.proxy.certificates import Trust, trust_in
from shmobster.sandbox.files.paths import real, within
from shmobster.settings.policy import Policy

BUNDLE, JAVA_STORE = "/run/trusted.pem", "/run/trusted.p12"
VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "npm_config_cafile"),
    *("GIT_SSL_CAINFO", "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "DENO_CERT", "HTTPLIB2_CA_CERTS", "NIX_SSL_CERT_FILE"),
    *("CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "CONDA_SSL_VERIFY", "HEX_CACERTS_PATH"),
)
_MACHINES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem")


def policys_bundles(policy: Policy) -> dict[str, str]:
    """The variables by which a policy names authorities in its `mounts`. Those are folded into the proxy's bundle."""
    named = {name: real(policy.env[name]) for name in VARIABLES if os.path.isabs(policy.env.get(name, ""))}
    mounts = [real(path) for path in policy.mounts]
    return {
        name: path
        for name, path in named.items()
        if any(within(path, mount) for mount in mounts) and not within(path, real(policy.cwd)) and os.path.isfile(path)
    }


def load_trust(policy: Policy, path: str) -> tuple[Trust, dict[str, bytes]]:
    """What to trust, and the files that say so inside. `path` is the command's PATH. The first call is slow."""
    named = (*_MACHINES, *(os.environ.get(name, "") for name in VARIABLES), *policys_bundles(policy).values())
    trust = trust_in(sorted({real(file) for file in named if os.path.isfile(file)}))
    has_java = shutil.which("java", path=path) or "JAVA_HOME" in policy.env
    return trust, {BUNDLE: trust.bundle} | ({JAVA_STORE: trust.java_store} if has_java else {})
