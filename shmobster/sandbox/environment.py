"""A command's variables. None comes from the bot's own environment."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from shmobster.sandbox.files.toolchains import Toolchains
from shmobster.sandbox.git.config import git_environment
from shmobster.sandbox.job import ACCOUNT, HOME, Job
from shmobster.settings.delivery import GITHUB_TOKENS

_PLAIN = {
    "USER": ACCOUNT,
    "LOGNAME": ACCOUNT,
    "SHELL": "/bin/bash",
    "LANG": "C.UTF-8",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_EDITOR": "true",
    "GH_PROMPT_DISABLED": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "PIP_NO_INPUT": "1",
    "POETRY_NO_INTERACTION": "1",
    "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
    "UV_LINK_MODE": "copy",  # its cache is on another mount, and it would warn of that at each install
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "npm_config_update_notifier": "false",
}
# With a read-only $HOME, some tools fail for want of a cache.
_FOR_A_READ = {"XDG_CACHE_HOME": "/tmp/.cache", "npm_config_cache": "/tmp/.cache/npm", "GIT_OPTIONAL_LOCKS": "0"}
# A policy may well point these into the directory, where commands write.
_LOADS_CODE = (
    *("PATH", "HOME", "XDG_CONFIG_HOME", "BASH_ENV", "LD_PRELOAD", "LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONHOME"),
    *("NODE_PATH", "NODE_OPTIONS", "PERL5LIB", "RUBYLIB", "RUBYOPT", "GIT_CONFIG_GLOBAL"),
)


def environment(
    job: Job, toolchains: Toolchains, registries: Mapping[str, str], credentials: Mapping[str, str], home: str = HOME
) -> dict[str, str]:
    env = _PLAIN | toolchains.env | {"HOME": home, "GIT_CONFIG_GLOBAL": f"{home}/.gitconfig"}
    env["PATH"] = ":".join(toolchains.path if job.distrusts_files else (*toolchains.path, f"{home}/.local/bin"))
    if job.config.confined and not job.grant.writable:
        env |= _FOR_A_READ
    env |= _github(job, credentials) | dict(registries)
    env |= {name: value for name, value in job.policy.env.items() if not (job.distrusts_files and name in _LOADS_CODE)}
    env |= {**job.env, **credentials}
    return env | git_environment(job, env)


def _github(job: Job, credentials: Mapping[str, str]) -> dict[str, str]:
    """On any host but github.com, gh must be told the host, and reads another variable."""
    host = urlsplit(job.config.github.url).netloc
    token = next((credentials[name] for name in GITHUB_TOKENS if name in credentials), None)
    return {"GH_HOST": host, "GH_ENTERPRISE_TOKEN": token} if token and host != "github.com" else {}
