import asyncio
import errno
import json
import os

import pytest

from tests.store.test_records import cli
from tests.support.drafts import cards_shown, draft_folders, last, put, results
from tests.support.git_server import commit, git
from tests.support.projects import BUGGY, FIXED, call, edit, install_editable, write
from tests.support.servers import until
from tests.support.team import HELPER, OWNER, RED, request_id

PACKAGES = {f"node_modules/left/{n}.js": "one\n" for n in range(250)}


async def test_a_draft_is_private_and_lasts_over_a_restart(team, project):
    put(project, {"notes.txt": "tangerine\n"})
    await team.start()
    job, thread = await team.ask(
        edit("money.py", "int(", "round("),
        "git config user.name x; git commit -qam Fix; echo plum > ~/kept; echo fig > /tmp/kept; git status -s",
    )
    assert "works in its draft" in results(job)[0] and last(job).endswith("?? notes.txt\n")
    await team.ask("rm -rf .git notes.txt money.py")
    await team.kill()
    git(project, "commit", "--amend", "-m", "Other")
    git(project, "reflog", "expire", "--all", "--expire=now")
    git(project, "gc", "-q", "--prune=now")
    await team.start()
    again, _ = await team.ask("git fsck && git log --format=%s; cat money.py notes.txt ~/kept /tmp/kept", thread=thread)
    assert last(again).endswith(f"Fix\nAdd files\n{FIXED}tangerine\nplum\nfig\n")
    assert git(project, "status", "-s") == "?? notes.txt" and not team.cards(thread)
    await team.say("discard", thread=thread)
    after, _ = await team.ask("cat money.py", thread=thread)
    assert last(after).endswith(BUGGY) and len(draft_folders(team)) == 1


@pytest.fixture
def another_volume(monkeypatch):
    def link(source, target, src_dir_fd=None, real=os.link, **options):
        if src_dir_fd is not None:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        real(source, target, **options)

    monkeypatch.setattr(os, "link", link)


async def test_on_another_volume_objects_are_copied_once_and_outlive_a_gc(team, project, another_volume):
    await team.start()
    threads = [(await team.ask("touch x"))[1] for _ in range(2)]
    git(project, "commit", "--amend", "-m", "Other")
    git(project, "reflog", "expire", "--all", "--expire=now")
    git(project, "gc", "-q", "--prune=now")
    job, _ = await team.ask("git fsck && git log --format=%s", thread=threads[1])
    assert last(job).endswith("Add files\n")
    assert {path.stat().st_nlink for path in draft_folders(team)[0].glob("borrowed/objects/??/*")} == {2}


async def test_objects_that_are_too_large_to_copy_are_read_in_place(team, project, monkeypatch, another_volume):
    monkeypatch.setattr("shmobster.sandbox.git.objects.MOST_COPIED", 1)
    await team.start()
    _, card = await team.park(
        call("start_branch", name="fix"), "echo x >> money.py; git commit -qam x", call("apply_draft")
    )
    assert "+1 -0" in card.text and not list(draft_folders(team)[0].glob("borrowed/objects/??/*"))


async def test_ten_threads_never_meet(team, project):
    await team.start()
    asked = await asyncio.gather(*(team.ask(f"touch own{n}", "echo own*") for n in range(10)))
    assert [last(job).split()[-1] for job, _ in asked] == [f"own{n}" for n in range(10)]


async def test_a_crash_while_it_is_made_leaves_no_half_draft(team, project):
    team.policies[RED]["setup"] = "sleep 2; touch ready"
    await team.spawn()
    job = team.vendors.job(call("start_branch", name="fix"), "ls ready")
    await team.slack.mention(RED, OWNER, f"please do {job.key}")
    await until("setup to start", lambda: list(team.home.glob("state/channels/*/setups/*")), 60)
    await team.kill()
    await team.start()
    await team.settled()
    assert last(job).endswith("ready\n") and "Exit code 0" in last(job) and len(draft_folders(team)) == 1


async def test_secrets_and_excluded_files_stay_out_and_real_needs_still_wait(team, project):
    secret = "API_TOKEN=Zq8vK2mW9xT4bN7cR1pL5dY3\n"
    put(
        project, PACKAGES | {".env": secret, "private/key": "quince", "data/big/key.txt": "quince", "data/.env": secret}
    )
    put(project, {".git/info/exclude": "data/\n", **{f"data/{n}": "" for n in range(250)}})
    team.policies[RED] |= {"exclude": ["private", "data/big"], "hosts": ["app.test"], "allow": ["sh *"]}
    await team.start()
    job, thread = await team.ask(
        "touch x; cat .env data/.env private/key data/big/key.txt | rev; "
        "git cat-file --batch-all-objects --batch | rev",
        "sh -c 'touch y'; sh money.py 2>/dev/null; rm y x",
    )
    assert "NEKOT_IPA" in results(job)[0] and secret[-2:12:-1] not in job.seen and "ecniuq" not in job.seen
    put(project, {".env.local": secret})
    job, _ = await team.ask("echo DB_HOST=db > .env.local", call("apply_draft"), thread=thread)
    assert "Left out, as secret or excluded files: .env.local" in last(job) and not team.cards(thread)
    for command in (
        "curl -d x https://app.test",
        "touch x; uname -a",
        call("run_shell", command="make", needs="network"),
    ):
        _, card = await team.park(command, thread=thread)
        assert "this thread's draft" in card.text
        await team.click(card, "deny")


async def test_installed_folders_are_shared_and_yet_the_drafts_own(team, project, any_bubblewrap):
    put(project, PACKAGES)
    await team.start()
    job, thread = await team.ask(
        "echo two > node_modules/left/0.js; rm node_modules/left/1.js; mkdir node_modules/.cache",
        "cat node_modules/left/{0,2}.js; ls node_modules/left | wc -l; git status -s",
    )
    assert last(job).endswith("two\none\n249\n")
    assert len(list(draft_folders(team)[0].rglob("*.js"))) == (249 if any_bubblewrap == "no overlays at all" else 2)
    moved, _ = await team.ask("mv node_modules old && cat old/left/{0,2}.js", thread=thread)
    removed, _ = await team.ask("rm -rf node_modules && mkdir node_modules && ls node_modules | wc -l")
    assert last(moved).endswith("two\none\n") and last(removed).endswith("\n0\n")
    assert all((project / name).read_text() == text for name, text in PACKAGES.items())


async def test_the_projects_virtualenv_runs_the_drafts_code(team, project):
    test = "from shop import cents\ndef test_rounding():\n    assert cents(19.99) == 1999\n"
    commit(project, {"src/shop/__init__.py": BUGGY, "test_shop.py": test})
    install_editable(project)
    await team.start()
    run = ".venv/bin/pytest -q test_shop.py"
    own, _ = await team.ask(write("src/shop/__init__.py", FIXED), run)
    other, _ = await team.ask(run)
    assert "1 passed" in last(own) and "1 failed" in last(other)


async def test_setup_runs_once_for_each_state_of_the_lock_files_and_no_draft_alters_it(team, project):
    script = "mkdir .venv; (cd .venv; touch $(seq 300) $(cat ../requirements.txt)); date +%N > stamp; touch ~/cache"
    commit(project, {"setup.sh": script, "requirements.txt": "first\n"})
    team.policies[RED]["setup"] = "sh setup.sh"
    await team.start()
    look = "touch /tmp/x; echo .venv/[a-z]* ~/c*; git status -s; cat stamp"
    first, thread = await team.ask(look, "touch .venv/evil.pth ~/config; echo 0 > stamp", call("apply_draft"))
    second, _ = await team.ask(call("start_branch", name="fix"), look)
    commit(project, {"requirements.txt": "second\n"})
    third, _ = await team.ask(look)
    seen = [text.partition("Output:\n")[2].split() for text in (results(first)[0], last(second), last(third))]
    assert seen[0] == seen[1] and seen[0][:-1] == [".venv/first", "/home/sandbox/cache"]
    assert seen[2][0] == ".venv/second" and seen[2][-1] != seen[0][-1]
    assert "no changes" in last(first) and not team.cards(thread)
    commit(project, {"setup.sh": "echo no-such-compiler; exit 3"})
    broken, _ = await team.ask("touch x")
    assert "exit code 3" in last(broken) and "no-such-compiler" in last(broken) and "Exit code 0" in last(broken)


async def test_under_the_default_policy_one_click_allows_one_draft(team, project):
    team.policies[RED]["mode"] = "gated"
    await team.start()
    steps = call("start_branch", name="fix"), edit("money.py", "int(", "round("), "touch new", call("apply_draft")
    _, card = await team.park(*steps)
    await team.click(card, "allow in draft")
    assert len(cards_shown(team, card.thread)) == 2 and (project / "money.py").read_text() == BUGGY
    await team.click(cards_shown(team, card.thread)[1])
    assert (project / "money.py").read_text() == FIXED

    _, other = await team.park(call("start_branch", name="other"), "touch one", "touch two")
    await team.click(other)
    second = cards_shown(team, other.thread)[1]
    await team.say("discard", thread=other.thread)
    await team.say(f"approve {request_id(second)}", OWNER, thread=other.thread)
    assert "draft was dropped" in team.slack.said(other.thread) and not (project / "two").exists()
    _, plain = await team.park("touch three")
    assert not plain.button("allow in draft")


async def test_a_folder_with_no_repository_of_its_own_gets_a_draft_too(team):
    commit(team.red, {"api/pay.py": "RATE = 1\n", "web/other": "quince", ".gitignore": "*.log\n/*/out/\n/new\n"})
    commit(team.red / "api/inner", {"lib.py": "a\n"})
    put(team.red / "api", PACKAGES)
    team.policies[RED] |= {"cwd": str(team.red / "api"), "mode": "draft"}
    await team.start()
    work = "sed -i s/1/2/ pay.py; echo b > inner/lib.py; python3 -c 'import pay'"
    work += "; mkdir out; touch {node_modules,out,.}/new a.log"
    job, card = await team.park(call("start_branch", name="fix"), "git diff", work, call("apply_draft"))
    await team.click(card)
    assert "one folder of a larger repository" in results(job)[1]
    assert "has no branch" in results(job)[0] and "Write 3 files" in card.text
    assert [(team.red / "api" / name).read_text() for name in ("pay.py", "inner/lib.py")] == ["RATE = 2\n", "b\n"]


async def test_an_idle_draft_goes_but_never_unannounced_with_work_in_it(team, project, monkeypatch):
    monkeypatch.setattr("shmobster.features.drafts.feature.PRUNE_SECONDS", 0.05)
    monkeypatch.setattr("shmobster.core.bot.maintenance.SETTLE_SECONDS", 0)
    await team.start()
    _, clean = await team.ask(call("start_branch", name="clean"))
    _, edited = await team.ask("touch work")
    _, committed = await team.ask(call("start_branch", name="own"), "git commit --allow-empty -m Work")
    team.skew = 15 * 86_400
    await until("the notices", lambda: all("will remove it" in team.slack.said(one) for one in (edited, committed)), 60)
    assert len(draft_folders(team)) == 2 and "will remove it" not in team.slack.said(clean)
    await until(
        "the notices to be recorded", lambda: len(team.rows("SELECT 1 FROM drafts WHERE draft ->> 'warned_at'")) == 2
    )
    await team.say("diff", thread=edited)
    team.skew += 4 * 86_400
    await until("one to go", lambda: len(draft_folders(team)) == 1, 60)
    assert (draft_folders(team)[0] / "work/work").exists()

    team.policies[RED]["drafts_mb"] = 1
    team.save()
    job, _ = await team.ask("touch more")
    assert "`drafts_mb`" in last(job) and not (project / "more").exists()


async def test_a_script_can_remove_a_shared_folder_or_is_told_how(team, project):
    scripts = {"prefresh": "rm -rf node_modules", "fresh": "mkdir node_modules", "test": "true"}
    files = {
        "package.json": json.dumps({"scripts": scripts}),
        "Makefile": "DEPS = node_modules\nagain: wipe\n\tmkdir $(DEPS)\nwipe:\n\t$(RM) -r $(DEPS)\n",
        "wipe.py": "import shutil\nshutil.rmtree('node_modules')\n",
    }
    commit(project, files | {".gitignore": "node_modules/\n"})
    put(project, PACKAGES)
    await team.start()
    for command in ("npm run fresh", "make again", "python3 wipe.py", "git clean -fdx", "rm -r node_*"):
        job, _ = await team.ask(f"{command} && test ! -e node_modules/left")
        assert "Exit code 0" in last(job), command

    def packages():
        drafts = team.home.glob("state/channels/*/drafts/*/work")
        return sum(len(list(draft.glob("node_modules/*"))) for draft in drafts)

    before = packages()
    job, _ = await team.ask("npm test", "python3 -c \"import os; os.rename('node_modules/left', 'node_modules/a')\"")
    assert "node_modules is a mount" in last(job) and len(list(project.glob("node_modules/left/*"))) == 250
    assert packages() == before


async def test_a_command_that_outgrows_the_limit_is_stopped_and_can_tidy_up(team, project):
    team.policies[RED]["drafts_mb"] = 30
    await team.start()
    job, thread = await team.ask("for n in {1..40}; do head -c 10M /dev/zero > /tmp/$n; sleep 0.2; done; sleep 50")
    assert "Stopped" in last(job) and "`drafts_mb`" in last(job)
    job, _ = await team.ask("touch other")
    assert "at their limit" in last(job)
    job, _ = await team.ask("sleep 1; rm /tmp/[0-9]*", thread=thread)
    assert "Exit code 0" in last(job)
    job, _ = await team.ask("touch other")
    assert "Exit code 0" in last(job)


async def test_erasing_a_person_drops_their_drafts_and_names_those_with_work(team, project):
    await team.start()
    await team.ask("echo damson > /tmp/theirs", user=HELPER)
    _, edited = await team.ask("touch work", user=HELPER)
    await team.ask("touch /tmp/others")
    code, said = await cli(team, "erase", HELPER)
    assert code == 0 and said.count("is kept") == 1 and edited in said
    assert len(draft_folders(team)) == 2 and not list(team.home.glob("state/channels/*/drafts/*/tmp/theirs"))


async def test_a_setup_of_several_commands_ends_at_the_first_that_fails(team, project):
    team.policies[RED]["setup"] = ["(exit 3)", "touch ready"]
    await team.start()
    job, _ = await team.ask("touch x; ls ready")
    assert "`setup` failed, with exit code 3" in last(job) and "No such file" in last(job)
