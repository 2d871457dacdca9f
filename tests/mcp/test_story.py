"""An alert arrives. The bot finds the cause in PostgreSQL and the tracker, unasked, and one card ends it."""

import asyncio
import os
import subprocess

from tests.proxy.conftest import AS_NOBODY, SERVERS, free_port, run, running
from tests.proxy.test_services import open_folder
from tests.support.mcp_servers import serving, use
from tests.support.servers import until
from tests.support.team import RED
from tests.triggers.test_alerts import ALERTS, post_alert, storm_ends

PASSWORD = "quince-pw"
BLOCKING = (
    "select pid, query from pg_stat_activity where pid in (select unnest(pg_blocking_pids(pid)) from pg_stat_activity)"
)


async def test_an_alert_leads_to_the_blocking_query_its_issue_and_one_card(team):
    port = free_port()
    where = {"PGHOST": "127.0.0.1", "PGPORT": str(port), "PGUSER": "app", "PGDATABASE": "postgres"}

    def psql(sql):
        env = os.environ | where | {"PGPASSWORD": PASSWORD, "PATH": SERVERS}
        return subprocess.Popen(["psql", "-XAtc", sql], env=env, stdout=subprocess.PIPE, text=True)

    def answer(sql):
        return psql(sql).communicate()[0].strip()

    with open_folder() as folder:
        (folder / "pw").write_text(PASSWORD)
        run("initdb", "-N", "-U", "app", "-A", "md5", "--pwfile", folder / "pw", folder / "db", **AS_NOBODY)
        database = ["postgres", "-D", folder / "db", "-p", port, "-h", "127.0.0.1", "-k", "", "-F"]
        async with running(database, port, **AS_NOBODY), serving() as tracker:
            await until("the table", lambda: answer("create table orders (id int)"))
            export = psql("begin; lock table orders; select pg_sleep(900) as nightly_export")
            try:
                await until("the lock", lambda: answer("select pid from pg_locks where relation = 'orders'::regclass"))
                checkout = psql("insert into orders values (1)")
                pid = (await until("the checkout to wait", lambda: answer(BLOCKING))).partition("|")[0]

                team.config["mcp_servers"] = {"tracker": {"url": tracker}}
                team.policies[RED] |= {
                    "alerts": [{"from": ALERTS}],
                    "hosts": [f"127.0.0.1:{port}"],
                    "env": where,
                    "credentials": {"PGPASSWORD": PASSWORD},
                    "mcp": {"tracker": {"reads": ["search_issues"]}},
                }
                await team.start()
                remedy = f"psql -c 'select pg_terminate_backend({pid})'"
                job = team.vendors.job(f"psql -c '{BLOCKING}'", use("tracker__search_issues", words="orders"), remedy)
                thread = await post_alert(team, f"FIRING: checkouts time out {job.key}")
                await storm_ends(team)
                assert "nightly_export" in job.seen and "#7 The nightly export holds a lock" in job.seen
                (card,) = team.cards(thread)
                assert remedy in card.text and export.poll() is None and checkout.poll() is None

                await team.click(card)
                assert (await asyncio.to_thread(checkout.communicate, timeout=60))[0] == "INSERT 0 1\n"
                assert job.answer in team.slack.said(thread) and PASSWORD not in job.seen + team.slack.said(thread)
                assert len({one.button("deny")["value"] for one in team.cards(thread)}) == 1
            finally:
                export.kill()
                export.communicate()
