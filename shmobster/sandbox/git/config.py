"""Git's settings: which of a repository's are harmless, and which the sandbox imposes."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from functools import lru_cache
from urllib.parse import urlsplit

from shmobster.sandbox.files.paths import read_regular, real
from shmobster.sandbox.git.secret_diffs import AS_BINARY
from shmobster.sandbox.job import Job
from shmobster.settings.delivery import GITHUB_TOKENS

Settings = tuple[tuple[str, str], ...]

OWN_HOOKS = "/etc/git/hooks"  # inside the sandbox
_LARGEST_CONFIG = 1 << 20
_HARMLESS = re.compile(
    r"""core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|worktree
             |autocrlf|eol|sparsecheckout|sparsecheckoutcone)
      | extensions\.\w+ | user\.(name|email) | push\.(default|autosetupremote) | pull\.(rebase|ff) | fetch\.prune
      | remote\..+\.(url|pushurl|fetch|tagopt|mirror|gh-resolved|promisor|partialclonefilter)
      | branch\..+\.(remote|pushremote|merge|rebase) | submodule\..+\.(url|active) | init\.defaultbranch
      | lfs\.(repositoryformatversion|.+\.(access|locksverify)) | filter\.lfs\.required""",
    re.VERBOSE,
)
_LFS_FILTER = {
    ("filter.lfs.clean", "git-lfs clean -- %f"),
    ("filter.lfs.smudge", "git-lfs smudge -- %f"),
    ("filter.lfs.process", "git-lfs filter-process"),
}


def read_settings(path: str) -> Settings:
    """Those in this one file. Includes are listed, not followed."""
    return _parse(read_regular(real(path), _LARGEST_CONFIG) or b"")


@lru_cache(maxsize=1024)
def _parse(content: bytes) -> Settings:
    if not content or not (git := shutil.which("git")):
        return ()
    command = [git, "config", "--file", "-", "--no-includes", "--list", "-z"]
    listed = subprocess.run(command, input=content, capture_output=True, cwd="/", env={}).stdout
    return listed_settings(os.fsdecode(listed))


def listed_settings(listed: str) -> Settings:
    """From the output of `git config --list -z`."""
    entries = (entry.partition("\n") for entry in listed.split("\0") if entry)
    return tuple((key, value if has_value else "true") for key, has_value, value in entries)


def harmless(settings: Settings) -> Settings:
    """Those that can neither start a program nor redirect a connection."""
    return tuple(one for one in settings if _HARMLESS.fullmatch(one[0]) or one in _LFS_FILTER)


def render(settings: Settings) -> bytes:
    lines = []
    for key, value in settings:
        section, *middle, name = key.split(".")
        lines.append(f"[{section} {_quoted('.'.join(middle))}]" if middle else f"[{section}]")
        lines.append(f"\t{name} = {_quoted(value)}")
    return os.fsencode("\n".join([*lines, ""]))


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def git_environment(job: Job, env: Mapping[str, str]) -> dict[str, str]:
    """Settings given this way win over every file. They are added to any that `env` gives."""
    settings: list[tuple[str, str]] = []
    added = {"GIT_TERMINAL_PROMPT": "0"}
    if job.distrusts_files:
        settings += [("core.hooksPath", OWN_HOOKS), ("core.fsmonitor", "false"), ("credential.helper", "")]
        added |= {"GIT_ALLOW_PROTOCOL": "https:http", "GIT_ASKPASS": "", "GIT_SSH_COMMAND": "false"}
    if job.config.confined:  # a git that was not built for /usr looks elsewhere
        added["GIT_CONFIG_SYSTEM"] = "/etc/gitconfig"
    if job.config.confined and not job.grant.writable:  # to compare a file, LFS first stores it
        settings += [("lfs.storage", "/tmp/.lfs")]
    if job.config.confined and job.is_masked and not job.own_script:
        settings += [AS_BINARY]
    if job.grant.writable and not job.grant.git_config:  # or git would say that it had recorded the upstream
        settings += [("branch.autoSetupMerge", "false")]
    if job.grant.network and job.policy.github_repos:
        url = job.config.github.url.rstrip("/")
        settings += _over_https(url, job.policy.github_repos)
        if token := next((name for name in GITHUB_TOKENS if name in job.grant.credentials), None):
            answer = f'!f() {{ test "$1" != get || printf "username=x-access-token\\npassword=%s\\n" "${token}"; }}; f'
            # The empty one drops other helpers, such as `store`, which would write the token down.
            settings += [(f"credential.{url}.helper", ""), (f"credential.{url}.helper", answer)]
    given = env.get("GIT_CONFIG_COUNT", "")
    for index, (key, value) in enumerate(settings, int(given) if given.isdecimal() else 0):
        added |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        added["GIT_CONFIG_COUNT"] = str(index + 1)
    return added


def _over_https(url: str, repos: Iterable[str]) -> Iterable[tuple[str, str]]:
    host = urlsplit(url).hostname
    starts = [(host, "")]  # SSH to it cannot work in any case, and git's prefixes are case-sensitive
    if host != "github.com":
        starts += [("github.com", re.split(r"[*?[]", repo)[0]) for repo in repos]
    for name, start in starts:
        for spelling in (f"git@{name}:", f"git@{name}:/", f"ssh://git@{name}/", f"ssh://git@{name}:22/"):
            yield f"url.{url}/{start}.insteadOf", spelling + start
