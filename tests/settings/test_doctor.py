import anyio

from tests.support.team import BLUE, BOT_TOKEN, ENVIRONMENT, RED, SHMOBSTER


async def doctor(team):
    done = await anyio.run_process([*SHMOBSTER, "doctor", "--home", team.home], env=ENVIRONMENT, check=False)
    return done.returncode, (done.stdout + done.stderr).decode()


async def test_a_sound_home_passes(team, monkeypatch):
    call = {"id": "c1", "type": "function", "function": {"name": "run_shell", "arguments": '{"command": "true"}'}}
    monkeypatch.setattr(team.vendors, "_reply", lambda body: {"role": "assistant", "tool_calls": [call]})
    team.home.chmod(0o700)
    team.save()
    code, said = await doctor(team)
    assert code == 0, said
    assert team.vendors.dials == {"first": 1, "second": 1}


async def test_each_fault_is_found_and_names_its_fix(team):
    team.vendors.faults["first"] = "402"
    team.slack.bad_tokens.add(BOT_TOKEN)
    team.policies[RED]["tools"] = ["histroy"]
    team.home.chmod(0o777)
    team.save()
    code, said = await doctor(team)
    assert code == 1
    for failure in ("File permissions", f"Channel {RED}", "Slack", "Vendor first"):
        assert f"FAIL {failure}" in said
    assert f"ok   Channel {BLUE}" in said
    assert "chmod go-w" in said
    assert "history" in said
    assert BOT_TOKEN not in said


async def test_broken_settings_are_reported_by_line(team):
    team.config["trusted_user"] = []
    team.save()
    code, said = await doctor(team)
    assert (code, "Did you mean `trusted_users`" in said) == (1, True)


async def test_a_bubblewrap_that_is_too_old_is_named(team, monkeypatch):
    (old := team.root / "bwrap").write_text("#!/bin/sh\necho bubblewrap 0.4.1\n")
    old.chmod(0o755)
    monkeypatch.setitem(ENVIRONMENT, "PATH", f"{team.root}:{ENVIRONMENT['PATH']}")
    team.waterfall = []
    team.save()
    _, said = await doctor(team)
    assert "FAIL Sandbox" in said and "It is 0.4: install 0.6" in said
