"""Recognises commands that write git's config or hooks. The sandbox stops the ones that this misses."""

import re

from shmobster.gate.scope.git import GitCall
from shmobster.shell.classification import Classification, Effect
from shmobster.shell.steps import Step

_PATH = re.compile(r"(^|[/=])\.git/(modules/\S{1,200}/)?(hooks(/|$)|config(\.worktree)?$)|(^|/)\.gitconfig$")
_COMMANDS = re.compile(r"(pre-commit|lefthook|husky) (install|uninstall|init)\b|gh (repo set-default|auth setup-git)")
_ALWAYS = ("config", "init", "remote", "submodule", "sparse-checkout", "maintenance")
_RENAMES = ("-m", "-M", "--move", "-c", "-C", "--copy")
_WITH_OPTION = {
    "branch": ("-u", "--set-upstream-to", "--unset-upstream", "-t", "--track", "--edit-description", *_RENAMES),
    "checkout": ("-t", "--track"),
    "switch": ("-t", "--track"),
    "push": ("-u", "--set-upstream"),
    "pull": ("--set-upstream",),
}


def writes_git_config(steps: list[Step], reading: Classification) -> bool:
    """Whether the text shows that the command would."""
    redirected = reading.shell_effect is not Effect.READ and any(_PATH.search(w.text) for w in reading.redirects)
    return redirected or any(_writes(step) for step in steps if step.call.effect is not Effect.READ)


def _writes(step: Step) -> bool:
    if any(map(_PATH.search, step.words)) or _COMMANDS.match(" ".join([step.name, *step.words[:2]])):
        return True
    git = GitCall.of(step)
    if git is None or git.arguments.operand(0) in ("update", "prune", "foreach"):
        return False
    installs_lfs = (git.verb, git.arguments.operand(0)) == ("lfs", "install")
    return installs_lfs or git.verb in _ALWAYS or git.arguments.has(*_WITH_OPTION.get(git.verb, ()))
