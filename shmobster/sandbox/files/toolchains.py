"""Finds the machine's programs that live outside /usr, without the secrets that sit beside them."""

import glob
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from shmobster.sandbox.files.paths import account_homes, outermost, real, within

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
_PROGRAM_FOLDERS = ("bin", "sbin", "shims")
_SUPPORT_FOLDERS = ("lib", "lib64", "libexec", "include")
_SIGNS_OF_A_KIT = ("pkg/tool", "lib/modules", "conda-meta", "pyvenv.cfg")  # Go, a JDK, conda, a virtualenv
# Inside a toolchain, these may hold a registry's token.
_SETTINGS = (".env", ".npmrc", ".condarc", "pip.conf", "etc/npmrc", "versions/*/pip.conf", "versions/node/*/etc/npmrc")
_REHASH = "pyenv.d/exec/pip-rehash"  # would fail every `pip install`, since pyenv's shims are read-only


@dataclass(frozen=True)
class _Layout:
    root: str  # relative to a home directory, or absolute
    programs: str = ""  # a glob, for when the bot's own PATH lacks it, as under systemd
    variable: str = ""  # tells the tool where its root is, now that $HOME is elsewhere
    parts: tuple[str, ...] = ()  # if not all of it may be seen


_LAYOUTS = (
    _Layout(".pyenv", "shims", "PYENV_ROOT"),
    _Layout(".rbenv", "shims", "RBENV_ROOT"),
    _Layout(".nodenv", "shims", "NODENV_ROOT"),
    _Layout(".goenv", "shims", "GOENV_ROOT"),
    _Layout(".asdf", "shims", "ASDF_DATA_DIR"),
    _Layout(".nvm", "versions/node/*/bin", "NVM_DIR"),
    _Layout(".volta", "bin", "VOLTA_HOME"),
    _Layout(".rustup", "", "RUSTUP_HOME"),
    _Layout(".cargo", "bin", parts=("bin",)),
    _Layout(".bun", "bin", parts=("bin", "install/global/node_modules")),
    _Layout(".deno", "bin", parts=("bin",)),
    _Layout(".sdkman/candidates"),
    _Layout(".ghcup", "bin"),
    _Layout("go", "bin", parts=("bin",)),
    _Layout(".local", "bin", parts=("bin", "lib", "pipx/venvs", "share/pipx/venvs", "share/fnm/node-versions")),
    _Layout(".local/share/uv", parts=("python", "tools")),
    _Layout(".local/share/mise", "", "MISE_DATA_DIR", ("installs", "shims")),
    *(_Layout(name) for name in ("miniconda3", "anaconda3", "miniforge3", "/nix/store")),
    _Layout("/home/linuxbrew/.linuxbrew", "bin", parts=("bin", "sbin", "lib", "opt", "share", "Cellar")),
    _Layout("/usr/local/go", "bin"),
)


@dataclass(frozen=True)
class Toolchains:
    folders: tuple[str, ...] = ()  # each is mounted, read-only, at its own path
    path: tuple[str, ...] = _SYSTEM_PATH
    env: dict[str, str] = field(default_factory=dict)
    hidden: tuple[str, ...] = ()
    install_hooks: tuple[str, ...] = ()


def find_toolchains(is_private: Callable[[str], bool]) -> Toolchains:
    """What `is_private` is left out: a project's virtualenv on the bot's PATH is no toolchain for other channels."""
    homes = account_homes()
    folders, programs, roots = [], [], []
    env: dict[str, str] = {}
    for layout in _LAYOUTS:
        places = [os.environ.get(layout.variable, ""), *(os.path.join(home, layout.root) for home in homes)]
        if root := next((place for place in places if os.path.isdir(place) and not is_private(real(place))), None):
            roots.append(root)
            folders += [os.path.join(root, part) for part in layout.parts] or [root]
            programs += _newest(root, layout.programs)
            env |= {layout.variable: root} if layout.variable else {}
    on_path = [os.path.normpath(entry) for entry in os.get_exec_path() if os.path.isabs(entry)]
    on_path = [entry for entry in on_path if not is_private(real(entry)) and not _is_our_virtualenv(entry)]
    for entry in on_path:
        if not any(within(entry, folder) for folder in (*SYSTEM, *folders)):
            folders += _installation(entry, homes)
    folders += _linked_from(("/usr/local/bin", *(f"{home}/.local/bin" for home in homes)), homes)
    # A virtualenv made from the bot's own Python needs that, wherever it is.
    folders += _installation(os.path.join(sys.base_prefix, "bin"), homes)
    folders = [folder for folder in folders if os.path.exists(folder) and not is_private(real(folder))]
    mounted = outermost(folder for folder in folders if not any(within(folder, system) for system in SYSTEM))
    path = [entry for entry in (*on_path, *programs, *_SYSTEM_PATH) if os.path.isdir(entry)]
    path = [entry for entry in dict.fromkeys(path) if any(within(entry, folder) for folder in (*SYSTEM, *mounted))]
    hidden = [found for root in (*roots, *mounted, "/usr") for name in _SETTINGS for found in _matches(root, name)]
    hidden += ["/usr/local/etc"] if _matches("/usr/local/etc", "*") else []
    hooks = [found for root in roots for found in _matches(root, _REHASH)]
    return Toolchains(tuple(mounted), tuple(path), env, tuple(map(real, hidden)), tuple(map(real, hooks)))


def _matches(root: str, pattern: str) -> list[str]:
    return glob.glob(os.path.join(glob.escape(root), pattern))


def _newest(root: str, pattern: str) -> list[str]:
    found = _matches(root, pattern) if pattern else []
    return sorted(found, key=lambda path: [int(number) for number in re.findall(r"\d+", path)])[-1:]


def _is_our_virtualenv(entry: str) -> bool:
    return sys.prefix != sys.base_prefix and within(real(entry), real(sys.prefix))


def _installation(programs: str, homes: list[str]) -> Iterator[str]:
    """The folders that the programs in one folder may need."""
    prefix, name = os.path.split(programs)
    if name not in _PROGRAM_FOLDERS:
        if programs.startswith("/opt/"):
            yield programs
    elif prefix in (*homes, "/opt"):
        yield programs
    elif prefix.startswith("/opt/") or any(os.path.exists(f"{prefix}/{sign}") for sign in _SIGNS_OF_A_KIT):
        yield prefix
    else:
        yield from (f"{prefix}/{folder}" for folder in (name, *_SUPPORT_FOLDERS))


def _linked_from(folders: Iterable[str], homes: list[str]) -> Iterator[str]:
    """Installers put a link in one of these, to a program that they keep elsewhere."""
    for link in filter(os.path.islink, (path for folder in folders for path in _matches(folder, "*"))):
        if not _is_our_virtualenv(target := real(link)):
            yield from _installation(os.path.dirname(target), homes)
