"""The bubblewrap on this machine: what it can do, and what to change when it cannot work."""

import os
import platform
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from shmobster.errors import SandboxError
from shmobster.sandbox.job import ACCOUNT
from shmobster.sandbox.process.landlock import find_landlock
from shmobster.sandbox.process.seccomp import MACHINES

# The account's own, since git's index and many caches record a file's owner. Root's would promise privileges.
USER_ID, GROUP_ID = (os.getuid(), os.getgid()) if os.getuid() else (1000, 1000)
ISOLATION = (
    *("--unshare-all", "--unshare-user", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
    *("--uid", str(USER_ID), "--gid", str(GROUP_ID), "--hostname", ACCOUNT),
)
_OLDEST = (0, 6)
_LAST_RESORT = "As a last resort, `sandbox: none` in the config runs commands unconfined, each with a card."
_APPARMOR = (
    "AppArmor keeps bubblewrap from making user namespaces. Allow it with: "
    "printf 'abi <abi/4.0>,\\nprofile bwrap {path} flags=(unconfined) {{\\n  userns,\\n}}\\n' "
    "| sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap"
)
_SYSCTL = "User namespaces are off. Turn them on with: echo {0} | sudo tee /etc/sysctl.d/60-userns.conf && sudo sysctl --system"  # noqa: E501
_CAUSES = (  # a kernel setting, the value that is at fault, and the fix
    ("user/max_user_namespaces", "0", _SYSCTL.format("user.max_user_namespaces=15000")),
    ("kernel/unprivileged_userns_clone", "0", _SYSCTL.format("kernel.unprivileged_userns_clone=1")),
    ("kernel/apparmor_restrict_unprivileged_userns", "1", _APPARMOR),
)
_CONTAINER = (
    "It needs user namespaces. In Docker, start the container with --security-opt seccomp=unconfined "
    "--security-opt apparmor=unconfined --security-opt systempaths=unconfined."
)


@dataclass(frozen=True)
class Bubblewrap:
    path: str
    overlays: bool
    sizes: bool  # can limit a tmpfs
    landlock: str | None

    @classmethod
    def find(cls) -> "Bubblewrap":
        """Raises SandboxError, with the fix, unless a command can be confined here."""
        if platform.system() != "Linux" or platform.machine() not in MACHINES:
            raise SandboxError(f"The sandbox needs Linux on x86-64 or arm64. {_LAST_RESORT}")
        if not (path := shutil.which("bwrap")):
            raise SandboxError(
                "bubblewrap is not installed, so nothing can run. Install it with: sudo apt-get install bubblewrap "
                "(or dnf, pacman or zypper, under the same name)."
            )
        said = subprocess.run([path, "--version"], capture_output=True, text=True, env={}).stdout
        if (version := re.search(r"(\d+)\.(\d+)", said)) and (int(version[1]), int(version[2])) < _OLDEST:
            raise SandboxError(
                f"This bubblewrap is too old, so nothing can run. It is {version[0]}: "
                f"install {_OLDEST[0]}.{_OLDEST[1]} or newer, or use the container image."
            )
        trial = [path, *ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":"]
        tried = subprocess.run(trial, capture_output=True, text=True, env={}, cwd="/")
        if tried.returncode:
            raise SandboxError(
                f"The sandbox cannot start, so nothing can run ({tried.stderr.strip()}). {fix(path)} {_LAST_RESORT}"
            )
        usage = subprocess.run([path, "--help"], capture_output=True, text=True, env={}).stdout
        return cls(path, "--overlay-src" in usage, "--size" in usage, find_landlock())


def fix(path: str, kernel_settings: Path = Path("/proc/sys")) -> str:
    for name, at_fault, advice in _CAUSES:
        setting = kernel_settings / name
        if os.access(setting, os.R_OK) and setting.read_text().strip() == at_fault:
            return advice.format(path=path)
    return _CONTAINER
