"""What an approved command gets, from the card to the run."""

from tests.support.team import OWNER, RED, request_id

PASSWORD, TOKEN = "quince-password", "quince-github-token"


async def test_a_real_value_goes_only_where_the_card_says(team):
    async def seen(command, option=""):
        thread = await team.say(f"$ {command}")
        [card] = team.cards(thread)
        await team.say(f"approve {request_id(card)} {option}", user=OWNER, thread=thread)
        return card.text, (team.red / "seen").read_text(), team.slack.said(thread)

    team.policies[RED] |= {"github_repos": ["acme/shop"], "credentials": {"PGPASSWORD": PASSWORD, "GH_TOKEN": TOKEN}}
    (team.red / "test.sh").write_text("env > seen; false\n")
    (team.red / "migrate.sh").write_text('test "$PGPASSWORD" && env > seen\n')
    await team.start()
    card, env, said = await seen("sh test.sh")
    assert PASSWORD not in env and "GH_TOKEN=placeholder" in env and "with PGPASSWORD" in card
    assert "It ran without PGPASSWORD" in said
    card, env, _ = await seen("sh migrate.sh")
    assert PASSWORD in env and TOKEN not in env and "PGPASSWORD because migrate.sh mentions it" in card
    assert PASSWORD in (await seen("sh test.sh", "with PGPASSWORD"))[1]
