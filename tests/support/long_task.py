"""A task of 40 steps with all that could rewrite a thread's history, and how much of it a cache can serve."""

import itertools
import json
import subprocess

from tests.support.team import MEMBER, OWNER, RED


async def long_task(team):
    """Run it, and return each request that the vendor got, in order."""
    for number in range(10):
        (team.red / f"part{number}.py").write_text("".join(f"value_{number}_{n} = {n * n}\n" for n in range(150)))
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for words in (["init", "-b", "main"], ["add", "-A"], ["commit", "-m", "first"]):
        subprocess.run([*git, *words], cwd=team.red, check=True, capture_output=True)
    team.config["max_steps"] = 9
    await team.start()
    await team.say("remember: run the linter first", user=OWNER)
    reads, jobs, thread = [f"cat part{number}.py" for number in range(10)], [], None

    async def turn(*steps, text="go on", user=MEMBER):
        nonlocal thread
        job, thread = await team.ask(*steps, text=text, user=user, thread=thread)
        jobs.append(job)
        while team.rows("SELECT 1 FROM requests WHERE state = 'waiting'"):
            await team.click(team.cards(thread)[-1])

    await turn(*reads[:9], text="find the wrong value")  # to the step limit
    await team.say("remember: squares are kept in part files")
    branch = {"name": "start_branch", "arguments": {"name": "fix"}}
    await turn(branch, *reads[:4], "echo 'fixed = 1' >> part0.py", *reads[:3], text="fix the squares")
    team.skew = 86_400
    team.policies[RED] |= {"tools": ["history"], "instructions": "Be brief.", "timeout": 90}
    (skill := team.root / "skills/tidy").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: tidy\ndescription: Tidy the folder.\n---\nSort the lines.\n")
    team.config["skills"] = {"paths": [str(skill.parent)]}
    team.save()
    added = {"name": "use_added_tool", "arguments": {"name": "load_skill", "arguments": '{"name": "tidy"}'}}
    await turn(added, *reads[4:8], "touch checked", *reads[:3], user=OWNER)
    await turn(*reads[5:], "git commit -qam fix", "git log --oneline", "git status --short", "ls")
    return [request for job in jobs for request in job.requests]


def prefix_share(requests):
    """The part of all the characters sent with which the request before began too."""
    sent = [json.dumps([request.get("tools"), request["messages"]]) for request in requests]
    shared = sum(shared_length(before, after) for before, after in itertools.pairwise(sent))
    return shared / sum(map(len, sent))


def shared_length(one, other):
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
