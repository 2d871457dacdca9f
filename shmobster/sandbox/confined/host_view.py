"""Lets a proved read see the machine: its processes, ports, disks, services, journal and DNS answers.

The read keeps its own user namespace, and from there the kernel shows it no process's environment, memory or files.
"""

import os
import re
from collections.abc import Iterator

from shmobster.sandbox.files.etc import HOST_WRAPPERS, make_room
from shmobster.sandbox.files.layout import Bind, Layout
from shmobster.sandbox.files.paths import real, within_any
from shmobster.sandbox.files.protected_paths import ProtectedPaths
from shmobster.sandbox.plan import HOST_TREE, Plan

_SETTINGS = ("/etc/resolv.conf", "/etc/hosts", "/etc/machine-id")
_JOURNAL = ("/var/log/journal", "/run/log/journal")
_HARDWARE = ("/sys/block", "/sys/class", "/sys/dev", "/sys/devices", "/sys/fs/cgroup")
_SERVICE_MANAGER = ("/run/dbus/system_bus_socket", "/run/systemd/system")
_ASKS_THE_SERVICE_MANAGER = re.compile(r"\b(?:system|login|timedate|hostname|resolve|network)ctl\b")
_NO_BUS = re.compile("not been booted with systemd|Failed to connect to (?:system scope )?bus")
_ACCOUNTS = re.compile(r"(?m)(?:^| )nobody |user name does not exist|invalid user name")
_THE_SANDBOXS_OWN = {"/proc", "/dev", "/tmp", "/etc", "/run", "/home/sandbox", HOST_TREE}


def show_the_machine(plan: Plan, protected_paths: ProtectedPaths, etc: str, has_landlock: bool) -> None:
    """Add the machine to a read's plan."""
    layout = plan.layout
    # The bus takes root's word for anything, so as root it stays out of reach.
    plan.reaches_services = os.getuid() != 0 and bool(_ASKS_THE_SERVICE_MANAGER.search(plan.job.command))
    shown = (*_SETTINGS, *_JOURNAL, *_HARDWARE, *(_SERVICE_MANAGER if plan.reaches_services else ()))
    for path in filter(os.path.exists, shown):
        make_room(etc, path)
        layout.links = {link: target for link, target in layout.links.items() if not within_any(link, {path})}
        layout.binds.append(Bind(real(path), path, trusted=True))
    # Only Landlock keeps the tree's files shut, and nothing would keep its sockets from a read that may use those.
    if has_landlock and not plan.reaches_services:
        layout.binds.append(Bind("/", HOST_TREE))
        layout.hidden.update(map(real, protected_paths.secrets_under("")))
        shared = {real(path) for path in (plan.job.policy.cwd, *plan.job.policy.mounts)}
        layout.hidden.update(set(protected_paths.channels_under("")) - shared)
        _link_children(layout, "")
        plan.put_on_path(HOST_WRAPPERS)


def view_hints(plan: Plan, output: str) -> Iterator[str]:
    """Notes for what a read met because it was shown only so much of the machine."""
    if not plan.reaches_services and _NO_BUS.search(output):
        yield "The service manager is out of reach while the bot runs as root. `pgrep -a NAME` shows whether one runs."
    if _ACCOUNTS.search(output):
        yield "The machine's accounts cannot be told apart here: all but the bot's own show as `nobody`."
    if "Permission denied" in output:
        yield (
            "`host_view` lists only folders that are open to the bot's account, so a total may be too small. "
            "It opens no file: the policy's `mounts` can show one."
        )


def _link_children(layout: Layout, folder: str) -> None:
    """Link the machine's paths into place where that is free, so that the shell can expand `/var/*`."""
    taken = {*(bind.target for bind in layout.binds), *layout.links, *_THE_SANDBOXS_OWN}
    if not os.access(f"{folder}/", os.R_OK | os.X_OK):
        return
    for path in sorted(f"{folder}/{name}" for name in os.listdir(f"{folder}/")):
        if path != "/home" and path not in taken and layout.is_free(path):
            layout.links[path] = HOST_TREE + path
        elif path not in taken and os.path.isdir(path) and path.count("/") < 3:
            _link_children(layout, path)
