"""Asks the real gate about a command, under a policy given as keywords."""

from functools import cache

from shmobster.conversation.incoming import Person
from shmobster.gate.commands import CommandGate
from shmobster.gate.facts import Checkout, Facts
from shmobster.gate.verdict import Decision, Drafting
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy
from tests.support.git_server import git

RUN, PARK, REFUSE = Decision
TRUSTED, MEMBER = Person("UTRUSTED"), Person("UMEMBER")


def settings(config=None, **policy):
    return (
        Config.model_validate({"trusted_users": [TRUSTED.id]} | (config or {})),
        Policy.model_validate({"id": "C1", "cwd": "/srv/hidden-place"} | policy),
    )


@cache
def _gate(config):
    return CommandGate(Config.model_validate_json(config))


def judge(command, *, config=None, asker=MEMBER, needs="nothing", git=None, **policy):
    """`git` is the config of the repository, wherever the command looks. No path is a link."""
    config, policy = settings(config, **policy)
    gate = _gate(config.model_dump_json())
    analysis = gate.analyse(command, policy)
    asked, entries = gate.questions(analysis, policy), tuple((git or {}).items())
    checkouts = dict.fromkeys(asked.spots, Checkout(entries, branch="main", own=entries))
    paths = {path: path if path.startswith("/") else f"/workspace/{path}" for path in asked.paths}
    return gate.judge(analysis, policy, asker, Facts(checkouts, paths), needs, Drafting.of(config, policy))


def make_repo(folder, **remotes):
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-q", "-b", "main")
    for name, url in remotes.items():
        git(folder, "remote", "add", name, url)
