"""An attached secret file gets the same masks as one in the directory."""

from tests.agent.test_attachments import attach


async def test_an_attached_secret_file_is_masked_as_one_in_the_directory_is(team):
    await team.start()
    files = [attach(team, ".env", b"DB=plum and quince\n"), attach(team, "again", b"DB=fig and pear\n")]
    files[1]["name"] = ".env"
    job, thread = await team.ask("cut -d= -f2 /attachments/.env /attachments/*/.env | tr a-z A-Z", files=files)
    assert "DB=REDACTED" in job.seen and job.requests[-1]["messages"][-1]["content"].count("REDACTED") == 2
    assert not any(value in job.seen.lower() for value in ("plum and", "fig and"))
    _, card = await team.park("cat /attachments/.env /attachments/*/.env > settings", thread=thread)
    await team.click(card)
    assert sorted((team.red / "settings").read_text().splitlines()) == ["DB=fig and pear", "DB=plum and quince"]
