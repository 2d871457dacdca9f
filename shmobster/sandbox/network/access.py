"""Puts together one job's way out: its hosts, the rules on the wire, and what tells its clients of the proxy."""

from collections.abc import Sequence
from dataclasses import dataclass

import anyio.to_thread

from shmobster.proxy.certificates import JAVA_PASSWORD
from shmobster.proxy.dialler import Resolver
from shmobster.proxy.request import Rule
from shmobster.proxy.rules.registries import Registries
from shmobster.proxy.server import Proxy
from shmobster.sandbox.job import Job
from shmobster.sandbox.network.certificates import BUNDLE, JAVA_STORE, VARIABLES, load_trust, policys_bundles
from shmobster.sandbox.network.egress import PROXY_ADDRESS, PROXY_PORT, Egress
from shmobster.settings.hosts import Hosts
from shmobster.settings.registries import Sources, address


@dataclass(frozen=True)
class Access:
    """A job's network, and the variables and files that it needs to use it."""

    egress: Egress
    env: dict[str, str]
    files: dict[str, bytes]


async def open_access(job: Job, sources: Sources, rules: Sequence[Rule], resolver: Resolver, path: str) -> Access:
    """The network of a job that was granted one. `rules` add its credentials, and `path` is its PATH."""
    grant = job.grant
    # Without the grant, a registry is reached only if the policy lists it. It is then inspected, but gets no login.
    given = sources if grant.registries else Sources()
    hosts = job.config.hosts_for(job.policy, given.hosts) if grant.network else Hosts.only(given.hosts)
    watched = (*sources.hosts, *map(address, job.own_registries))
    registries = Registries(watched, given.logins, job.inspector, hosts, writes=grant.writable)
    trust, files = await anyio.to_thread.run_sync(load_trust, job.policy, path)
    egress = Egress(Proxy(hosts, resolver, [*rules, registries], trust))
    return Access(egress, _variables(job, JAVA_STORE in files), files | {"/etc/hosts": egress.hosts_file})


def _variables(job: Job, has_java: bool) -> dict[str, str]:
    """What points clients at the proxy and its certificate, except where the policy has chosen otherwise."""
    # Loopback is the sandbox's own, so that a test can reach a server that it started. Listed ports are forwarded.
    url = f"http://{PROXY_ADDRESS}:{PROXY_PORT}"
    env = {"http_proxy": url, "https_proxy": url, "no_proxy": "localhost,127.0.0.1,::1"}
    env |= {name.upper(): value for name, value in env.items()}
    env = {name: value for name, value in env.items() if name not in job.policy.env}
    folded = policys_bundles(job.policy)
    env |= {name: BUNDLE for name in VARIABLES if name in folded or name not in job.policy.env}
    if has_java:
        options = [f"-D{kind}.proxyHost={PROXY_ADDRESS} -D{kind}.proxyPort={PROXY_PORT}" for kind in ("http", "https")]
        options += [f"-Djavax.net.ssl.trustStore={JAVA_STORE} -Djavax.net.ssl.trustStorePassword={JAVA_PASSWORD}"]
        env["JAVA_TOOL_OPTIONS"] = " ".join([*options, job.policy.env.get("JAVA_TOOL_OPTIONS", "")]).strip()
    return env
