"""Checks for what flags cannot describe: the languages inside arguments, and programs that start others.

A rule names one with `check:`. It returns if the use is a read, and raises NotProvenError if not.
"""

from collections.abc import Callable, Mapping
from types import MappingProxyType

from shmobster.shell.rules.checks import awk, builtins, clients, databases, find, perl, sed, wrappers
from shmobster.shell.rules.use import RuleState

# These run before the flags are read, and rewrite the words.
REWRITES = frozenset({"fd", "tar"})

CHECKS: Mapping[str, Callable[[RuleState], None]] = MappingProxyType(
    {
        "awk": awk.check,
        "bigquery": databases.bigquery,
        "cat": builtins.cat,
        "clickhouse": databases.clickhouse,
        "command": wrappers.command,
        "container-exec": wrappers.container_exec,
        "curl": clients.curl,
        "dns": clients.dns,
        "echo": builtins.echo,
        "env": wrappers.env,
        "eval": wrappers.evaluate,
        "fd": find.fd,
        "find": find.check,
        "gcloud-describe": clients.gcloud_describe,
        "gh-api": clients.gh_api,
        "headers": clients.headers,
        "httpie": clients.httpie,
        "kubectl-get": clients.kubectl_get,
        "mongo": databases.mongo,
        "mysql": databases.mysql,
        "nc": clients.netcat,
        "prints-nothing": builtins.nothing,
        "perl": perl.check,
        "printf": builtins.printf,
        "psql": databases.psql,
        "python": wrappers.python,
        "redis": databases.redis,
        "s3-copy": clients.s3_copy,
        "sed": sed.check,
        "sets-variables": builtins.sets_variables,
        "shell": wrappers.shell,
        "silent": clients.silent,
        "sql": databases.generic_sql,
        "sqlite": databases.sqlite,
        "ssh": wrappers.ssh,
        "tar": wrappers.tar,
        "test": builtins.test,
        "watch": wrappers.watch,
        "whole-record": clients.whole_record,
        "xargs": wrappers.xargs,
    }
)
