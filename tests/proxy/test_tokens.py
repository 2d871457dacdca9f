"""Credentials with `hosts`, the registries' rule, and company networks."""

import asyncio
import base64
import hashlib

import pytest
import trustme
from hypothesis import given, settings
from hypothesis import strategies as st

from shmobster.http import proxy_for
from shmobster.proxy.answers import Echoes
from shmobster.settings.config import Config
from shmobster.settings.hosts import HostRule
from tests.proxy.conftest import Site, tls_for

KEY = "quince-quince-0001"
BEARER = '-H "Authorization: Bearer $API_KEY"'


@pytest.fixture
async def api(bench, authority):
    async with Site.open(tls_for(authority, "api.test")) as site:
        site.named = f"https://api.test:{site.port}"
        bench.addresses["api.test"] = ["127.0.0.1"]
        bench.settings["hosts"] = [site.place]
        bench.settings["credentials"] = {"API_KEY": {"value": KEY, "hosts": [f"*.test:{site.port}"]}}
        yield site


async def test_the_value_goes_only_to_its_hosts_and_never_comes_in(bench, api):
    result = await bench.approved(
        f"""curl -sS {BEARER} {api.named}/one {api.named}/two > echoed
        curl -sS --noproxy '*' -u "me:$API_KEY" {api.named} | cut -c7- | base64 -d >> echoed
        curl -sS {BEARER} {api.url} > /dev/null; env > env; echo $API_KEY"""
    )
    held = result.output.strip()
    basic = "Basic " + base64.b64encode(f"me:{KEY}".encode()).decode()
    assert api.logins == [f"Bearer {KEY}", f"Bearer {KEY}", basic, f"Bearer {held}"]
    assert (bench.cwd / "echoed").read_text() == f"Bearer {held}Bearer {held}me:{held}"
    assert KEY not in (bench.cwd / "env").read_text()
    await bench.approved(f"curl -s -H 'Authorization: Bearer {held}' {api.named}")
    assert api.logins[-1] == f"Bearer {held}", "a placeholder outlived its command"


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        (f"{BEARER} -d x", "ran as a read"),
        (f"{BEARER} -H 'X-HTTP-Method-Override: DELETE'", "ran as a read"),
        (f"{BEARER} -H 'Host: other.test'", "names another server"),
        ('-A "$API_KEY"', "only to a login header"),
        ('-G -d "key=$API_KEY"', "only to a login header"),
    ],
)
async def test_a_request_that_breaks_a_rule_is_not_sent(bench, api, how, cause):
    result = await bench.isolated(f"curl -s {how} {api.named}")
    assert cause in result.output and cause in result.notes[0] and not api.hits


async def test_a_server_that_cannot_be_verified_gets_nothing(bench, authority):
    async with Site.open(tls_for(trustme.CA())) as site:
        bench.settings["credentials"] = {"API_KEY": {"value": KEY, "hosts": [site.url]}}
        [note] = (await bench.approved(f"curl -s {BEARER} {site.url}")).notes
        [plain] = (await bench.approved(f"curl -s {BEARER} http://{site.place}")).notes
    assert "failed verification" in note and "unencrypted" in plain and not site.hits


async def test_large_bodies_stream_both_ways(bench, api):
    expected = hashlib.md5(b"".join(b"%d\n" % n for n in range(1, 2_000_001))).hexdigest()
    for how in ("--data-binary @-", "-T -"):
        result = await bench.approved(f"seq 2000000 | curl -sS {BEARER} {how} {api.named}/up | md5sum")
        assert result.output.split()[0] == expected


async def test_an_upload_that_waits_for_leave_gets_a_whole_status_line(bench, api):
    result = await bench.approved(f"curl -si {BEARER} -H 'Expect: 100-continue' -d plum {api.named}/up")
    assert "HTTP/1.1 100 Continue\r\n" in result.output


async def test_node_python_and_java_trust_the_proxy(bench, api):
    bench.write(
        {
            "get.js": "fetch(process.argv[2], {headers: {Authorization: process.env.API_KEY}}).then(r => r.text())",
            "get.py": "import os, sys, urllib.request as u\n"
            "u.urlopen(u.Request(sys.argv[1], headers={'Authorization': os.environ['API_KEY']}))",
            "Get.java": """class Get { public static void main(String[] a) throws Exception {
                var c = java.net.URI.create(a[0]).toURL().openConnection();
                c.setRequestProperty("Authorization", System.getenv("API_KEY")); c.getInputStream().read(); } }""",
        }
    )
    programs = ("node get.js", "/usr/bin/python3 get.py", "java -XX:TieredStopAtLevel=1 Get.java")
    result = await bench.approved(" && ".join(f"{program} {api.named}" for program in programs))
    assert api.logins == [KEY] * 3, result


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from([KEY, KEY[:7], "q", "\n"]), max_size=8), st.integers(1, 30))
def test_an_echo_is_replaced_however_it_is_cut(parts, size):
    text, echoes = "".join(parts).encode(), Echoes({KEY: "held"})
    pieces = [text[at : at + size] for at in range(0, len(text), size)]
    assert b"".join(map(echoes.feed, [*pieces, b""])) == text.replace(KEY.encode(), b"held")


@pytest.mark.parametrize("secure", [False, True])
async def test_a_registry_is_inspected_only_read_and_logged_in_to_outside(bench, authority, secure):
    async def inspector(url, _leads_to):
        asked.append(url)
        return "plum is not cleared." if "plum" in url else None

    async with Site.open(tls_for(authority) if secure else None) as site:
        asked, url = [], site.url.replace("//", f"//mirror:{KEY}@")
        bench.config["registries"] = {"pypi": url, "npm": site.url}
        calls = f"curl -s $PIP_INDEX_URL/pear/ $PIP_INDEX_URL/plum/; curl -s -X PUT {site.url}/pear; env > env"
        result = await bench.approved(calls, registries=True, inspector=inspector)
    assert asked == [f"{site.url}/simple/pear/", f"{site.url}/simple/plum/"]
    assert site.logins == ["Basic " + base64.b64encode(f"mirror:{KEY}".encode()).decode()]
    assert result.output.startswith("Basic hiddenplum is not cleared.") and result.notes[0] == "plum is not cleared."
    assert "only read from a package registry" in result.notes[1] and KEY not in (bench.cwd / "env").read_text()


async def test_commands_go_out_through_the_machines_proxy_still_bound_by_hosts(bench, api, monkeypatch):
    async def pump(source, sink):
        while data := await source.read(1 << 16):
            sink.write(data)
        sink.close()

    async def company_proxy(reader, writer):
        heads.append(head := (await reader.readuntil(b"\r\n\r\n")).decode())
        if not head.startswith("CONNECT"):
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nplain")
            writer.close()
            return
        far = await asyncio.open_connection("127.0.0.1", int(api.port))
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pump(reader, far[1]), pump(far[0], writer), return_exceptions=True)

    heads, bench.addresses = [], {}  # only the company's proxy knows any name
    bench.settings["hosts"] = ["site.test"]
    async with await asyncio.start_server(company_proxy, "127.0.0.1", 0) as server:
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://bot:pass@127.0.0.1:{server.sockets[0].getsockname()[1]}")
        result = await bench.approved(
            f"curl -s site.test/a; curl -so /dev/null {BEARER} {api.named}; curl -sk https://site.test other.test"
        )
    assert result.output.startswith("plainpageBlocked other.test") and api.logins == [f"Bearer {KEY}", None]
    assert [head.split()[1] for head in heads] == ["http://site.test/a", f"api.test:{api.port}", "site.test:443"]
    assert all("Proxy-Authorization: Basic Ym90OnBhc3M=" in head for head in heads)


@pytest.mark.parametrize(
    ("url", "is_direct"),
    [
        ("https://a.corp.test/x", True),
        ("https://notcorp.test", False),
        ("http://10.1.2.3:9000", True),
        ("wss://one.test:8443", True),
        ("wss://one.test", False),
        ("http://localhost:11434", True),
    ],
)
def test_no_proxy_takes_domains_ranges_and_ports(monkeypatch, url, is_direct):
    monkeypatch.setenv("https_proxy", "proxy.test:3128")
    monkeypatch.setenv("http_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", ".corp.test, 10.0.0.0/8,one.test:8443")
    assert proxy_for(url) == (None if is_direct else "http://proxy.test:3128")


async def test_a_range_admits_its_addresses_and_the_listed_names_that_lead_there(bench):
    async with Site.open() as site:
        # So that the test dials only its own server.
        bench.addresses = {"10.1.2.3": ["127.0.0.1"], "db.test": ["127.0.0.1"]}
        bench.settings["hosts"] = [f"{place}:{site.port}" for place in ("10.1.0.0/16", "127.0.0.0/24", "db.test")]
        for host, reached in (("10.1.2.3", True), ("db.test", True), ("127.0.1.1", False)):
            result = await bench.approved(f"curl -s --noproxy '*' {host}:{site.port}")
            assert (result.output == "page") == reached, result


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("10.0.3.4/16:5432", HostRule("10.0.0.0/16", 5432)),
        ("10.0.0.0/255.255.0.0", HostRule("10.0.0.0/16")),
        ("[fd00::/8]:5432", HostRule("fd00::/8", 5432)),
        ("postgres://db.test/shop", HostRule("db.test", 5432)),
        ("https://api.test:8443/v1", HostRule("api.test", 8443)),
    ],
)
def test_a_range_keeps_its_mask_and_a_url_its_port(text, rule):
    assert HostRule.parse(text) == rule


@pytest.mark.parametrize("text", ["10.0.0.0/33", "10.0.0.0:5432/16", "db.test/shop:5432", "kafka://queue.test"])
def test_a_host_that_would_be_misread_is_refused(text):
    with pytest.raises(ValueError, match="write"):
        HostRule.parse(text)


def test_a_wide_range_opens_neither_the_machine_nor_link_local_addresses():
    rule = HostRule.parse("0.0.0.0/0")
    assert [rule.admits(host, 80) for host in ("10.0.0.1", "127.0.0.1", "169.254.1.1")] == [True, False, False]


@pytest.mark.parametrize(
    ("url", "api_url"),
    [
        ("https://git.corp.test/", "https://git.corp.test/api/v3"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://github.com", "https://api.github.com"),
    ],
)
def test_githubs_api_follows_from_its_url(url, api_url):
    assert Config.model_validate({"github": {"url": url}}).github.api_url == api_url
