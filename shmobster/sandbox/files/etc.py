"""The /etc that commands see: a copy of the harmless parts, so that they cost one mount and not forty."""

import contextlib
import glob
import hashlib
import os
import shutil
import tempfile
from pathlib import Path

from shmobster.sandbox.git.account import git_files
from shmobster.sandbox.git.config import OWN_HOOKS
from shmobster.sandbox.job import ACCOUNT, HOME
from shmobster.sandbox.process.bubblewrap import GROUP_ID, USER_ID

# Folders for the front of PATH, each with a script that stands before a program.
CHECKOUT_WRAPPER, DATABASE_WRAPPERS = "/etc/wrappers/checkout", "/etc/wrappers/databases"
HOST_WRAPPERS, INSTALL_WRAPPERS = "/etc/wrappers/host", "/etc/wrappers/installs"
EMPTY = "empty"
_SCRIPTS = {  # where each is put, and its file in `wrappers/`
    f"{CHECKOUT_WRAPPER}/git": "git",
    **{f"{DATABASE_WRAPPERS}/{program}": program for program in ("sqlite3", "psql")},
    **{f"{HOST_WRAPPERS}/{program}": "on-host" for program in ("df", "du", "find", "ls", "stat")},
    f"{INSTALL_WRAPPERS}/pnpm": "pnpm",
    f"{OWN_HOOKS}/pre-push": "pre-push",
    **{f"/etc/git/{name}": name for name in ("clean-mask", "clean-missing")},
}
HOSTS = f"127.0.0.1 localhost {ACCOUNT}\n::1 localhost\n"
CERTIFICATES = ("/etc/ssl/certs", "/etc/pki/ca-trust/extracted", "/etc/ca-certificates/extracted")
_COPIED = """
    alternatives ld.so.cache ld.so.conf ld.so.conf.d localtime timezone os-release debian_version locale.alias
    protocols services mime.types magic terminfo fonts groff manpath.config python3* perl R
    ssl/openssl.cnf ssl/cert.pem pki/tls/openssl.cnf pki/tls/cert.pem pki/tls/certs/ca-bundle* pki/java crypto-policies
    java*/*.cfg java*/*.properties java*/security maven/m2.conf maven/logging postgresql-common/user_clusters
    php/*/cli php/*/mods-available ImageMagick* chromium.d
"""
_WRITTEN = {
    "passwd": f"{ACCOUNT}:x:{USER_ID}:{GROUP_ID}::{HOME}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n",
    "group": f"{ACCOUNT}:x:{GROUP_ID}:\nnogroup:x:65534:\n",
    "hostname": f"{ACCOUNT}\n",
    "hosts": HOSTS,
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    "resolv.conf": "options attempts:1 timeout:1\n",
    "ssh/ssh_config": "GlobalKnownHostsFile /run/ssh/known_hosts\n",  # which comes with an ssh key
    EMPTY: "",
    # Chromium's own sandbox needs a user namespace, which a command may not make.
    "chromium.d/sandbox": 'export CHROMIUM_FLAGS="$CHROMIUM_FLAGS --no-sandbox"\n',
    "maven/settings.xml": "<settings/>\n",  # the machine's may hold passwords, and Maven insists on one
}


def stage_etc(parent: Path) -> str:
    """Named for its sources' state, so it is made once, and again when a package is installed."""
    sources = sorted(path for pattern in _COPIED.split() for path in glob.glob(f"/etc/{pattern}"))
    stamps = [(path, os.lstat(path).st_mtime_ns) for path in sources]
    written = {**{name: text.encode() for name, text in _WRITTEN.items()}, **git_files(), **_scripts()}
    staged = parent / f"etc-{hashlib.sha256(repr((stamps, written)).encode()).hexdigest()[:16]}"
    if not staged.is_dir():
        parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=parent) as scratch:
            _build(Path(scratch, "etc"), sources, written)
            with contextlib.suppress(OSError):  # another process was quicker
                Path(scratch, "etc").rename(staged)
    return str(staged)


def make_room(etc: str, mount: str) -> None:
    """The copy is mounted read-only, so a policy's mount under /etc needs an empty place made for it."""
    place = Path(etc, mount.removeprefix("/etc/"))
    if mount.startswith("/etc/") and not os.path.lexists(place):
        place.parent.mkdir(parents=True, exist_ok=True)
        if os.path.isdir(mount):
            place.mkdir()
        else:
            place.touch()


def _scripts() -> dict[str, bytes]:
    """A wrapper is left out where its program is not installed, or `command -v` would find one."""
    shipped = Path(__file__).parent.parent / "wrappers"
    wanted = (path for path in _SCRIPTS if path.startswith("/etc/git/") or shutil.which(os.path.basename(path)))
    return {path: (shipped / _SCRIPTS[path]).read_bytes() for path in wanted}


def _build(etc: Path, sources: list[str], written: dict[str, bytes]) -> None:
    def place(path: str) -> Path:
        target = etc / path.removeprefix("/etc/")
        target.parent.mkdir(parents=True, exist_ok=True)
        return target

    for source in sources:
        if os.path.isdir(source):
            _copy_folder(source, place(source))
        elif _is_public(source):
            shutil.copyfile(source, place(source), follow_symlinks=False)
    for name, content in written.items():
        place(name).write_bytes(content)
        place(name).chmod(0o755 if name in _SCRIPTS else 0o644)
    for folder in filter(os.path.isdir, CERTIFICATES):
        place(folder).mkdir(exist_ok=True)
    place("mtab").symlink_to("/proc/self/mounts")


def _is_public(path: str) -> bool:
    return bool(os.lstat(path).st_mode & 0o004)


def _copy_folder(source: str, target: Path) -> None:
    target.mkdir(exist_ok=True)
    if not _is_public(source):
        return
    for entry in list(os.scandir(source)):
        if entry.is_symlink():
            os.symlink(os.readlink(entry), f"{target}/{entry.name}")
        elif entry.is_dir():
            _copy_folder(entry.path, target / entry.name)
        elif _is_public(entry.path):
            shutil.copyfile(entry, target / entry.name)
