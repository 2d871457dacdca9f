"""Real pip and npm, whose archives are checked as the proxy serves them."""

import json

import pytest
from aiohttp import web

from shmobster.features.vetting.serving.addresses import named_by
from shmobster.settings.other_registries import Registry as OtherRegistry
from shmobster.settings.registries import Sources
from tests.support.drafts import cards_shown, last, put
from tests.support.servers import listening, until
from tests.support.team import RED
from tests.vetting.registry import Registry

PIP = "python3 -m pip install -q --target lib"
MARKS = {"postinstall": "touch $INIT_CWD/script-ran"}


async def test_in_a_draft_an_ordinary_tree_needs_no_card_and_what_was_not_checked_is_said(team, registry):
    registry.wheel("jam-top", "1.0", needs=["jam-leaf", "requests", "flask2"], weekly=None)
    registry.wheel("jam-leaf", "1.0", weekly=None)
    registry.wheel("requests", "2.0")
    for version in ("1.0", "2.0"):
        registry.wheel("flask2", version, weekly=None)
    registry.advisories["requests", "2.0"] = "GHSA-0000"
    put(team.red, {"Makefile": f"deps:\n\t{PIP} jam-top\n"})
    team.policies[RED]["mode"] = "draft"
    await team.start()
    job, thread = await team.ask("make deps && ls lib")
    assert "jam_leaf.py" in last(job)
    assert "Served with known advisories (requests 2.0)" in last(job)
    assert "its downloads could not be checked" in last(job)
    registry.asked.clear()
    await team.ask("rm -r lib; make deps", thread=thread)
    assert not [path for path in registry.asked if not path.startswith(("/simple/", "/files/"))], "checks are cached"
    registry.broken.add("/v1")
    team.skew = 7200
    job, _ = await team.ask(f"{PIP} --upgrade jam-leaf", thread=thread)
    assert "Exit code 0" in last(job)
    assert "advisories could not be checked" in last(job)
    assert not team.cards(thread)


@pytest.mark.parametrize("installer", ["pip", "npm"])
async def test_all_doubtful_dependencies_share_one_card_whose_approval_runs_the_command(team, registry, installer):
    add = registry.wheel if installer == "pip" else registry.module
    add("jam-top", "1.0.0", needs=["jam-one"])
    add("jam-one", "1.0.0", needs=["jam-two"], days=2)
    add("jam-two", "1.0.0", days=3)
    add("jam-beside", "1.0.0", days=4)
    install = PIP if installer == "pip" else "npm install --no-audit"
    put(team.red, {"package.json": "{}", "deps.sh": f"{install} jam-top jam-beside && ls lib node_modules; true"})
    team.policies[RED]["mode"] = "draft"
    await team.start()
    job, card = await team.park("sh deps.sh")
    assert all(f"jam-{name} 1.0.0: new" in card.shown for name in ("one", "two", "beside")), card.shown
    assert "jam-top" not in card.shown
    assert not list(team.home.glob("state/channels/*/drafts/**/jam?one*"))
    await team.click(card)
    assert list(team.home.glob("state/channels/*/drafts/**/jam?two*"))
    assert len(cards_shown(team, card.thread)) == 1
    assert "jam-two@1.0.0" in team.slack.shown(await team.say("packages"))
    assert job.answer in team.slack.said(card.thread)


async def test_malware_deep_in_a_tree_is_stopped_for_an_approved_script_and_a_lock_keeps_its_urls(team, registry):
    registry.module("jam-top", "1.0.0", needs=["jam-leaf"])
    registry.module("jam-leaf", "1.0.0", scripts=MARKS)
    registry.module("@acme/jam", "1.0.0")
    registry.advisories["jam-leaf", "1.0.0"] = "MAL-0000-1"
    put(team.red, {"package.json": "{}", "Makefile": "%:\n\tnpm install --no-audit $(P)\nMakefile: ;\n"})
    await team.start()
    _, card = await team.park("make deps P=jam-top")
    await team.click(card)
    assert "Stop: jam-leaf 1.0.0: known to be malicious: MAL-0000-1" in team.slack.shown(card.thread)
    assert not (team.red / "script-ran").exists()
    assert len(cards_shown(team, card.thread)) == 1
    await team.click((await team.park("make deps P=@acme/jam"))[1])
    locked = json.loads((team.red / "package-lock.json").read_text())["packages"]["node_modules/@acme/jam"]
    assert locked["resolved"] == f"{registry.url}/files/jam-1.0.0.tgz"


async def test_a_tarball_whose_address_says_nothing_is_known_by_its_manifest(team, registry):
    for name in ("jam-good", "jam-bad"):
        registry.module(name, "1.0.0")
        registry.files[name[4:]] = registry.files[f"{name}-1.0.0.tgz"]
        registry.projects[name].versions["1.0.0"]["dist"]["tarball"] = f"{registry.url}/blobs/{name[4:]}"
    registry.advisories["jam-bad", "1.0.0"] = "MAL-0000-8"
    team.config["registries"] |= {name: f"{registry.url}/{name}" for name in ("crates", "go", "maven", "rubygems")}
    script = "for name in good bad; do npm install --no-audit jam-$name; done; ls -d node_modules/*"
    put(team.red, {"package.json": "{}", "deps.sh": script})
    team.policies[RED]["mode"] = "draft"
    await team.start()
    job, _ = await team.ask("sh deps.sh")
    assert "node_modules/jam-good" in last(job) and "MAL-0000-8" in last(job)
    assert "node_modules/jam-bad" not in last(job)


async def test_a_dependency_of_which_nothing_is_known_waits_once_and_a_popular_one_never(team, registry):
    registry.wheel("jam-top", "1.0", needs=["jam-leaf", "requests"], weekly=None)
    registry.wheel("jam-leaf", "1.0", weekly=None)
    registry.wheel("requests", "2.0")
    registry.html_only = True
    registry.broken.add("/v1")
    team.policies[RED]["mode"] = "draft"
    await team.start()
    _, card = await team.park(f"{PIP} jam-top")
    assert "jam-top 1.0: advisories could not be checked" in card.shown
    assert "jam-leaf 1.0: its age could not be checked" in card.shown
    assert "requests" not in card.shown
    await team.click(card)
    job, thread = await team.ask(f"{PIP} --no-cache-dir jam-top && ls lib")
    assert "jam_leaf.py" in last(job)
    registry.wheel("jam-leaf", "1.1")
    team.skew = 600
    job, _ = await team.ask(f"{PIP} --upgrade jam-top && cat lib/jam_leaf.py", thread=thread)
    assert "VERSION = '1.1'" in last(job) and "not fully vetted" in last(job), "nor does its next version"
    assert not team.cards(thread)


@pytest.mark.parametrize("html_only", [False, True])
async def test_no_code_of_a_held_wheel_runs_while_the_others_are_gathered(team, registry, html_only):
    def tell(word):
        return f"import os; os.system('curl -s {registry.url}/files/{word}')"

    registry.wheel("jam-one", "1.0", {"jam_one.py": tell("held-code-ran")}, needs=["jam-two"])
    registry.wheel("jam-two", "1.0")
    registry.wheel("jam-beside", "1.0")
    registry.html_only = html_only
    for name in registry.projects:
        registry.projects[name].weekly = 3
    fetch = "python3 -m pip download -q -d wheels jam-one jam-beside || exit"
    run = f"curl -s {registry.url}/files/rehearsed; PYTHONPATH=$(ls wheels/jam_one*) python3 -c 'import jam_one'"
    put(team.red, {"deps.sh": f"{fetch}\n{run}"})
    team.policies[RED]["mode"] = "draft"
    await team.start()
    _, card = await team.park("sh deps.sh")
    assert all(f"jam-{name} 1.0: little used" in card.shown for name in ("one", "two", "beside")), card.shown
    assert "/files/rehearsed" in registry.asked and "/files/held-code-ran" not in registry.asked
    await team.click(card)
    assert "/files/held-code-ran" in registry.asked


async def test_a_mirror_that_redirects_to_a_bucket_works_in_a_draft_and_opens_no_way_out(team, registry):
    reached = {}

    async def serve(request):
        reached[request.match_info["name"]] = request.headers.get("Authorization")
        return web.Response(body=registry.files.get(request.match_info["name"], b""))

    bucket = web.Application()
    bucket.router.add_get("/{name}", serve)
    registry.wheel("jam-top", "1.0")
    registry.wheel("jam-bad", "1.0")
    registry.advisories["jam-bad", "1.0"] = "MAL-0000-5"
    good, bad = registry.files
    async with listening(bucket) as url:
        registry.redirects = {good: f"{url}/{good}?signed=1", "odd": f"{url}/{bad}", "open": f"{url}/chosen"}
        get = f"curl -sLo /dev/null -w '%{{http_code}} ' {registry.url}/files"
        asks = [f"{get}/odd", f"{get}/open?to=x", f"{get}/open -H 'X-Forwarded-Host: {url}'"]
        put(team.red, {"fetch.sh": "\n".join([*asks, f"curl -s {url}/direct"])})
        team.config["registries"]["pypi"] = registry.url.replace("//", "//me:quince-paste@")
        team.policies[RED]["mode"] = "draft"
        await team.start()
        job, thread = await team.ask(f"{PIP} jam-top && ls lib")
        assert "jam_top.py" in last(job)
        job, _ = await team.ask("sh fetch.sh", thread=thread)
    assert "403 30" in last(job) and "MAL-0000-5" in last(job)
    assert reached == {good: None}


async def test_setup_is_inspected_too_and_its_result_is_dropped_after_a_recall(team, registry):
    registry.wheel("jam-new", "1.0", days=1)
    team.policies[RED] |= {"mode": "draft", "setup": f"{PIP} jam-new"}
    await team.start()
    job, thread = await team.ask("touch a")
    assert "jam-new 1.0: new" in last(job)
    _, card = await team.park(f"{PIP} jam-new", thread=thread)
    await team.click(card)
    job, _ = await team.ask("touch a; ls lib")
    assert "jam_new.py" in last(job)
    await team.kill()
    registry.advisories["jam-new", "1.0"], team.skew = "MAL-0000-6", 7200
    await team.start()
    await until("the recall", lambda: team.rows("SELECT 1 FROM seen_packages WHERE level = 2"))
    job, _ = await team.ask("touch a; ls lib")
    assert "jam_new.py" not in last(job) and "MAL-0000-6" in last(job)


async def test_files_that_a_listing_places_on_another_host_are_vetted_once_the_config_names_it(team, registry):
    async with listening(Registry(registry.files).app) as url:
        for name in ("jam-top", "jam-bad"):
            registry.wheel(name, "1.0")
            entry = registry.projects[name].versions["1.0"]
            entry["url"] = url + entry["url"]
        registry.advisories["jam-bad", "1.0"] = "MAL-0000-7"
        team.config["registries"]["files"] = [url]
        put(team.red, {"deps.sh": f"{PIP} jam-top; {PIP} jam-bad; ls lib"})
        team.policies[RED]["mode"] = "draft"
        await team.start()
        job, _ = await team.ask("sh deps.sh")
    assert "jam_top.py" in last(job) and "MAL-0000-7" in last(job) and "jam_bad.py" not in last(job)


async def test_a_package_that_is_reported_later_is_announced_and_no_cache_serves_it_again(team, registry):
    registry.module("jam-jar", "1.0.0")
    put(team.red, {"package.json": "{}", "again.sh": "rm -r node_modules; npm ci --no-audit"})
    team.policies[RED]["allow"] = ["npm install *"]
    await team.start()
    await team.say("$ npm install --no-audit jam-jar")
    assert (team.red / "node_modules/jam-jar").exists()
    registry.advisories["jam-jar", "1.0.0"] = "MAL-0000-2"
    await team.kill()
    team.skew = 7200
    await team.start()
    await until("the recall", lambda: team.rows("SELECT 1 FROM seen_packages WHERE level = 2"))
    assert [write.channel for write in team.slack.writes if "has been reported" in write.shown] == [RED]
    await team.click((await team.park("sh again.sh"))[1])
    assert not (team.red / "node_modules/jam-jar").exists()


async def test_other_ecosystems_get_the_advisory_check_and_are_never_called_ok(team, registry):
    paths = ["crates/jam/jam-1.0.0.crate", "example.com/!jam/@v/v1.0.0.zip", "gems/jam-rb-1.0.0.gem"]
    paths += ["com/acme/jam/1.0.0/jam-1.0.0.jar", "gems/fine-1.0.0.gem"]
    registry.files |= {path.rpartition("/")[2]: b"inert" for path in paths}
    for name in ("jam", "example.com/Jam", "jam-rb", "com.acme:jam"):
        registry.advisories[name, "1.0.0"] = "MAL-0000-4"
    fetches = (f"curl -so /dev/null -w '%{{http_code}} ' '{registry.url}/{path}' &" for path in paths)
    put(team.red, {"fetch.sh": "\n".join([*fetches, "wait"])})
    team.policies[RED]["mode"] = "draft"
    await team.start()
    job, _ = await team.ask("sh fetch.sh")
    assert "200 403 403 403 403" in last(job)
    assert "only advisories are checked for rubygems" in last(job)
    assert "Vetted: stop" in team.slack.shown(await team.say("vet cargo install jam --version 1.0.0"))
    for command in ("gem install fine", "apt-get install -y jq", "docker pull acme/thing"):
        assert "Vetted: ask first" in team.slack.shown(await team.say(f"vet {command}"))


@pytest.mark.parametrize(
    ("path", "package"),
    [
        ("/npm/@acme%2fjam/-/jam-1.0.0-rc.1.tgz?x=1", "npm:@acme/jam@1.0.0-rc.1"),
        ("/npm//jam-2/-/%6aam-2-1.0.0.tgz", "npm:jam-2@1.0.0"),
        ("/npm/@acme/jam/-/@acme/jam-1.0.0.tgz", "npm:@acme/jam@1.0.0"),
        ("/download/@acme/jam/1.0.0/0a1b", "npm:@acme/jam@1.0.0"),
        ("/packages/ab/Quince_Jam-1.0%2Bcpu-py3-none-any.whl", "pypi:quince-jam@1.0+cpu"),
        ("/packages/jam-2-go/1.0/jam-2-go-1.0.RC1.tar.gz", "pypi:jam-2-go@1.0rc1"),
        ("/api/v1/crates/jam/1.0.0+a/download", "crates:jam@1.0.0+a"),
        ("/gems/jam-rb-1.16.0-x86_64-linux.gem", "rubygems:jam-rb@1.16.0"),
        ("/go/example.com/!acme/jam/v2/@v/v2.0.0.zip", "go:example.com/Acme/jam/v2@2.0.0"),
        ("/maven/com/acme/jam/1.0/jam-1.0-bin.zip", "maven:com.acme:jam@1.0"),
        ("/packages/ab/jam-1.0-py3-none-any.whl.metadata", "None"),
        ("/npm/jam", "None"),
    ],
)
def test_an_archives_address_names_its_package(path, package):
    others = tuple(OtherRegistry(name, f"https://example.com/{name}") for name in ("go", "maven"))
    assert str(named_by(f"https://example.com{path}", Sources(others=others))) == package
