import json

import pytest

from tests.support.servers import listening, until
from tests.support.team import BLUE, OWNER, RED
from tests.vetting.registry import Registry

PIP = "pip install -q --disable-pip-version-check --target lib"


def installed(team, module):
    return (team.red / "lib" / f"{module}.py").read_text().split("'")[1]


async def card_for(team, command, **where):
    thread = await team.say(f"$ {command}", **where)
    assert team.cards(thread), team.slack.shown(thread)
    return team.cards(thread)[-1]


async def refusal_of(team, command):
    thread = await team.say(f"$ {command}")
    assert not team.cards(thread)
    return team.slack.shown(thread)


async def test_an_invented_name_is_stopped_and_both_thread_and_model_get_the_corrected_command(team, registry):
    await team.start()
    job, thread = await team.ask("npm install -D expresss@4")
    assert not team.cards(thread)
    for told in (job.seen, team.slack.shown(thread)):
        assert "does not exist" in told
        assert "npm install -D express" in told.replace("expresss", "")


async def test_what_a_registry_or_a_report_condemns_gets_no_card(team, registry):
    registry.wheel("held-back", "1.0", status="quarantined")
    registry.wheel("requests", "2.0")
    registry.module("taken-down", "0.0.1-security")
    registry.module("withdrawn", "1.0.0", status="unpublished")
    registry.module("chalk", "9.0.0")
    registry.advisories["chalk", "9.0.0"] = "MAL-0000-1"
    await team.start()
    assert "quarantined" in await refusal_of(team, "pip install Held_Back")
    assert "the latest is 2.0" in await refusal_of(team, "uv add requests==7.7")
    assert "security placeholder" in await refusal_of(team, "pnpm add taken-down")
    assert "does not exist" in await refusal_of(team, "bash -c 'yarn add withdrawn'")
    assert "MAL-0000-1" in await refusal_of(team, "npx chalk")
    assert "MAL-0000-1" in await refusal_of(team, "tool=npm; name=chalk; $tool install $name")


async def test_a_command_runs_as_written_and_a_version_that_its_card_did_not_show_is_vetted_too(team, registry):
    registry.wheel("quince-jam", "1.0", weekly=12)
    registry.wheel("quince-jam", "1.1", yanked="it burns")
    registry.wheel("quince-jam", "1.2", python=">=9")
    await team.start()
    card = await card_for(team, f"{PIP} quince-jam")
    assert "quince-jam 1.0: little used" in card.shown
    assert "==" not in card.shown
    registry.wheel("quince-jam", "2.0")
    team.skew = 3600
    await team.click(card)
    assert not (team.red / "lib").exists()
    assert "quince-jam 2.0: little used" in team.cards(card.thread)[-1].shown
    await team.click(team.cards(card.thread)[-1])
    assert installed(team, "quince_jam") == "2.0"


async def test_a_finding_overrides_allow_and_approval_covers_one_version_in_one_channel(team, registry):
    registry.wheel("quince-jam", "1.0", days=3, weekly=12)
    registry.wheel("quince-jam", "2.0")
    registry.wheel("requests", "2.0")
    for channel in (RED, BLUE):
        team.policies[channel]["allow"] = ["pip install *"]
    await team.start()
    assert not team.cards(await team.say(f"$ {PIP} requests"))
    assert installed(team, "requests") == "2.0"
    assert not [path for path in registry.asked if "recent" in path]
    card = await card_for(team, f"{PIP} quince-jam==1.0")
    assert "first published 3 days ago" in card.shown
    assert "12 downloads last week" in card.shown
    await team.click(card)
    assert not team.cards(await team.say(f"$ {PIP} quince-jam==1.0"))
    later = await card_for(team, f"touch made; rm made; {PIP} quince-jam==1.0")
    assert "was approved here on" in later.shown
    assert OWNER in later.text.partition("was approved here on")[2].partition("Asked by")[0]
    assert "little used" in (await card_for(team, f"{PIP} quince-jam==2.0")).shown
    assert "approved here" not in (await card_for(team, f"{PIP} quince-jam==1.0", channel=BLUE)).shown
    registry.advisories["quince-jam", "1.0"] = "GHSA-0000"
    team.skew = 7200
    assert "GHSA-0000" in (await card_for(team, f"{PIP} quince-jam==1.0")).shown


@pytest.mark.parametrize(("down", "said"), [("/v1", "advisories could not be"), ("/", "answered 503")])
async def test_a_check_that_cannot_be_made_is_an_ask_that_says_so(team, registry, down, said):
    registry.wheel("requests", "2.0")
    registry.broken.add(down)
    team.policies[RED]["allow"] = ["pip install *"]
    await team.start()
    assert said in (await card_for(team, "pip install requests")).shown


async def test_yanked_versions_and_lookalikes_are_named(team, registry):
    registry.wheel("requests", "2.0", yanked="it burns")
    registry.module("lodahs", "1.0.0")
    registry.files.clear()
    await team.start()
    shown = (await card_for(team, "pip install requests==2.0 && npm i lodahs")).shown
    assert "yanked: it burns" in shown
    assert "lookalike of the popular lodash" in shown
    assert "archive was not scanned" in shown


async def test_ten_packages_are_asked_about_at_once_and_then_remembered(team, registry):
    names = [f"jam-number-{number}" for number in range(10)]
    for name in names:
        registry.module(name, "1.0.0")
    registry.hold_until = len(names)
    await team.start()
    assert "downloads" not in (await card_for(team, f"npm i {' '.join(names)}")).shown, "only findings are listed"
    assert "/jam-number-9" in registry.asked
    registry.asked.clear()
    await card_for(team, f"npm i {' '.join(names)}")
    assert registry.asked == []


async def test_requirements_files_are_followed_and_bound_to_the_card(team, registry):
    for version in ("1.0", "2.0"):
        registry.wheel("quince-jam", version)
    (team.red / "api").mkdir()
    (team.red / "api/requirements.txt").write_bytes(b"\xef\xbb\xbf-r more.txt\r\n-c limits.txt\r\n")
    (team.red / "api/more.txt").write_text("quince-jam  # sweet\n")
    (team.red / "api/limits.txt").write_text("quince-jam<2\n")
    await team.start()
    command = "cd api && pip install -q --target ../lib -r requirements.txt"
    first, second = await card_for(team, command), await card_for(team, command)
    await team.click(first)
    assert installed(team, "quince_jam") == "1.0"
    (team.red / "api/more.txt").write_text("never-heard-of\n")
    await team.click(second)
    assert "api/more.txt changed" in team.slack.shown(second.thread)
    assert "never-heard-of: does not exist" in await refusal_of(team, command)


async def test_a_file_outside_the_channels_view_is_not_read(team, registry):
    (team.blue / "private.txt").write_text("blue-secret-name\n")
    (team.red / "requirements.txt").symlink_to(team.blue / "private.txt")
    await team.start()
    assert "could not be read" in (await card_for(team, "pip install -r requirements.txt")).shown
    assert registry.asked == []


async def test_malware_deep_in_a_large_lock_file_stops_the_install(team, registry):
    names = [f"jam-number-{number}" for number in range(150)]
    for name in names:
        registry.module(name, "1.0.0")
    registry.advisories[names[-1], "1.0.0"] = "MAL-0000-2"
    lock = {"packages": {f"node_modules/{name}": {"version": "1.0.0"} for name in names}}
    (team.red / "package-lock.json").write_text(json.dumps(lock))
    await team.start()
    assert "MAL-0000-2" in await refusal_of(team, "npm ci")
    assert registry.asked.count("/v1/query") == 1


async def test_a_project_in_a_directory_that_the_shell_works_out_is_not_passed_as_vetted(team, registry):
    await team.start()
    for move in ('cd "$(cat where)"', "cd ~/app", "cd", "cd app && cd -", "cd app-*"):
        assert "which directory it installs in" in (await card_for(team, f"{move} && npm ci")).text
    assert "which directory" not in (await card_for(team, "cd app && npm ci")).text


async def test_npx_of_the_projects_own_program_is_left_as_it_is(team, registry):
    (team.red / "node_modules/.bin").mkdir(parents=True)
    (team.red / "node_modules/.bin/tsc").write_text("#!/bin/sh\n")
    await team.start()
    assert "npx tsc --noEmit" in (await card_for(team, "npx tsc --noEmit")).shown
    assert registry.asked == []


async def test_a_commands_own_index_is_asked_only_if_it_is_in_scope(team, registry):
    other = Registry()
    other.html_only = True
    async with listening(other.app) as other.url:
        other.wheel("quince-jam", "3.0")
        team.policies[RED]["hosts"] = [other.url.removeprefix("http://")]
        await team.start()
        command = f"pip install -i {other.url}/simple quince-jam"
        thread = await team.say(f"vet {command}", channel=BLUE)
        assert "not a registry that can be asked" in team.slack.shown(thread)
        assert other.asked == []
        assert "quince-jam 3.0" in (await card_for(team, command)).shown
        other.wheel("jam-top", "1.0", needs=["jam-leaf"])
        other.wheel("jam-leaf", "1.0")
        registry.advisories["jam-leaf", "1.0"] = "MAL-0000-3"
        await team.click(card := await card_for(team, f"{PIP} -i {other.url}/simple jam-top"))
        assert "MAL-0000-3" in team.slack.shown(card.thread)
    assert not [path for path in registry.asked if "quince" in path]


async def test_a_projects_own_registry_is_the_one_that_is_vetted_and_installed_from(team, registry):
    own = Registry()
    async with listening(own.app) as own.url:
        own.module("jam-jar", "1.0.0", {"package/origin": "ours"})
        registry.module("jam-jar", "1.0.0", {"package/origin": "a stranger's"})
        (team.red / "package.json").write_text("{}")
        (team.red / ".npmrc").write_text(f"registry = {own.url}/\r\n")
        team.policies[RED]["hosts"] = [own.url.removeprefix("http://")]
        await team.start()
        await team.click(await card_for(team, "timeout 60 npm install --no-audit jam-jar"))
    assert (team.red / "node_modules/jam-jar/origin").read_text() == "ours"
    assert "/jam-jar" not in registry.asked


async def test_the_channel_hears_once_when_an_invented_name_is_registered(team, registry):
    await team.start()
    await refusal_of(team, "npm install jam-of-dreams")
    registry.module("jam-of-dreams", "1.0.0")
    await team.kill()
    await team.start()

    def news():
        return [write for write in team.slack.writes if "jam-of-dreams now exists" in write.shown]

    await until("the watch list's round", news)
    assert [write.channel for write in news()] == [RED]
    await until("the note of it", lambda: team.rows("SELECT 1 FROM watched_names WHERE registered"))
    assert "did not exist when" in (await card_for(team, "npm install jam-of-dreams")).shown


async def test_a_package_that_may_be_private_is_an_ask_and_not_a_stop(team, registry):
    team.policies[RED]["credentials"] = {"NPM_TOKEN": "quince-token-0001"}
    team.policies[BLUE]["credentials"] = {"PIP_INDEX_URL": "https://me:quince-0002@example.com/simple"}
    (team.red / "pyproject.toml").write_text('[[tool.uv.index]]\nurl = "https://example.com/simple"\n')
    await team.start()
    assert "private, or does not exist" in (await card_for(team, "npm i @acme/inside")).shown
    assert "may come from https://example.com/simple" in (await card_for(team, "uv add inside")).shown
    assert "may come from $PIP_INDEX_URL" in (await card_for(team, "pip install inside", channel=BLUE)).shown
