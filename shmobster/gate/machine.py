"""Recognises a command that asks about the machine. The answer is the sandbox's, unless `host_view` applies."""

import re
from collections.abc import Iterator, Sequence

from shmobster.gate.inventory import absolute_paths
from shmobster.settings.policy import Policy
from shmobster.shell.classification import Classification, Effect, Invocation
from shmobster.shell.steps import Step

# The kernel's figures for memory, load and processors are the machine's everywhere.
_LIVE_FILES = re.compile(r"/proc(/(\d|[*?[$]|net|mounts).*)?")
_MACHINES_FOLDERS = re.compile(r"/(var|home|root|opt|srv|run|mnt|media|data|boot|snap|sys|etc|dev|tmp|[*?].*)?(/.*)?")
_THE_CHANNELS = re.compile(r"/home/sandbox(/.*)?|/dev/(null|zero|u?random|std\w+|fd/.*)|/tmp/.+")
_IN_EVERY_SANDBOX = re.compile(r"/(workspace|usr|s?bin|lib\w*|proc|skills|attachments|etc|dev|home/sandbox)(/.*)?")
_OWN_SETTINGS = ("/etc/hosts", "/etc/resolv.conf", "/etc/passwd", "/etc/group", "/etc/hostname")
_PRINT_IDS = ("pgrep", "pidof", "id", "whoami", "nproc", "date", "systemctl")
_LOOKS_UP_NAMES = re.compile(r"getent a?hosts|resolvectl (query|service|tlsa|openpgp)")


def machine_subjects(steps: Sequence[Step], classification: Classification, policy: Policy) -> list[str]:
    """The programs and paths whose answer looks like the machine's, and without `host_view` is the sandbox's."""
    return list(dict.fromkeys(_subjects(steps, classification, policy)))


def asks_dns(call: Invocation) -> bool:
    """Whether the call looks a name up."""
    return call.is_("resolver") or bool(_LOOKS_UP_NAMES.match(f"{call.name} {' '.join(w.text for w in call.args[:3])}"))


def gets_host_view(steps: Sequence[Step], classification: Classification, policy: Policy) -> bool:
    """Whether the command is shown the machine. Such a command has no network but DNS, and no credentials."""
    if not policy.host_view or classification.effect is not Effect.READ:
        return False
    calls = [step.call for step in steps]
    lookups = list(filter(asks_dns, calls))
    if any(call.network for call in calls if call not in lookups) or not all(map(_is_plain_lookup, lookups)):
        return False
    if any(_may_send_content(call, classification) for call in calls):
        return False
    return bool(lookups or machine_subjects(steps, classification, policy))


def _is_plain_lookup(call: Invocation) -> bool:
    """A name that the command computes or reads could carry a file's content out, and so could another server."""
    is_written_out = all(word.literal for word in call.args) and not (call.fed_by or call.arguments.has("-f"))
    names_server = call.targets or (call.name in ("host", "nslookup") and len(call.arguments.operands) > 1)
    return is_written_out and bool(call.args) and not names_server


def _may_send_content(call: Invocation, classification: Classification) -> bool:
    """`ss`, `lsof` and `getent` look up a name that they are given, so only ids and times may be filled in."""
    if not (call.describes_sandbox or call.inventory) or not any(word.is_substituted for word in call.args):
        return False
    sources = (*call.given, *call.fed_by)
    return bool(classification.variables) or not sources or any(one.name not in _PRINT_IDS for one in sources)


def _subjects(steps: Sequence[Step], classification: Classification, policy: Policy) -> Iterator[str]:
    for step in steps:
        call = step.call
        paths = list(absolute_paths([step], ()))
        if call.name == "df":  # the disk of the channel's directory is real
            yield from ["df"] if not call.arguments.operands or any(_is_machines(p, policy) for p in paths) else ()
        elif call.describes_sandbox:
            yield call.name
        elif call.is_("names-only"):
            yield from (
                path for path in paths if _is_machines(path, policy) and (call.name == "du" or _is_folder(path))
            )
    for path in absolute_paths(steps, classification.redirects):
        if _LIVE_FILES.fullmatch(path) or path in _OWN_SETTINGS:
            yield "/proc" if path.startswith("/proc") else path


def _is_machines(path: str, policy: Policy) -> bool:
    if any(f"{path}/".startswith(f"{folder}/") for folder in (policy.cwd, *policy.mounts)):
        return False
    if policy.host_view and not _IN_EVERY_SANDBOX.fullmatch(path):  # a disk may be mounted anywhere
        return True
    return bool(_MACHINES_FOLDERS.fullmatch(path)) and not _THE_CHANNELS.fullmatch(path)


def _is_folder(path: str) -> bool:
    return not f"{path}/".startswith("/tmp/") and not path.startswith("/etc/")
