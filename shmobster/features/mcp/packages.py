"""Recognises a server's command that would fetch a package, so that the bot can install it once in its place."""

import hashlib
import io
import posixpath
import re
import shlex
from dataclasses import dataclass

from shmobster.errors import ActionError

FOLDER = "/run/mcp-package"  # where the sandbox shows it, both to the install and to the server
PROGRAM = f"{FOLDER}/start"

# Each script is given the program's name, and then the packages. It leaves a link to the program at PROGRAM.
_NPM = f"""
program=$1; shift; cd {FOLDER}; echo '{{}}' > package.json
npm install --no-audit --no-fund --loglevel=error -- "$@"
[[ $program ]] || program=$(node -p '
  const [name] = Object.keys(require("./package.json").dependencies), short = name.split("/").pop();
  const {{bin = {{}}}} = require(`./node_modules/${{name}}/package.json`);
  typeof bin === "string" || short in bin ? short : Object.keys(bin)[0] ?? short')
[[ -x node_modules/.bin/$program ]] || {{ echo "The package has no program named $program."; exit 1; }}
ln -s "node_modules/.bin/$program" start
"""
_PIP = f"""
program=$1; shift; cd {FOLDER}
python3 -m venv venv; venv/bin/pip install --quiet -- "$@"
[[ -x venv/bin/$program ]] || {{ echo "The package has no program named $program."; exit 1; }}
ln -s "venv/bin/$program" start
"""
_LAUNCHERS = {
    "npx": _NPM,
    "bunx": _NPM,
    "pnpx": _NPM,
    "pnpm dlx": _NPM,
    "yarn dlx": _NPM,
    "uvx": _PIP,
    "pipx run": _PIP,
}
_SPECS = {
    _NPM: re.compile(r"(@[\w.-]+/)?\w[\w.-]*(@[\w.^~<>=*+-]+)?"),
    _PIP: re.compile(r"\w[\w.-]*(\[[\w,.-]+\])?([<>=!~]=?[\w.*+!<>=~,]+)?"),
}
_IGNORED = ("-y", "--yes", "-q", "--quiet", "--silent", "--")
_NAMES_THE_PACKAGE, _ADDS_A_PACKAGE = ("--from", "--spec", "--package", "-p"), "--with"


@dataclass(frozen=True)
class Package:
    """What a launcher such as `npx` or `uvx` was asked for."""

    install: str  # a shell script
    arguments: str  # the rest of the command, as it was written

    @property
    def digest(self) -> str:
        """Names its folder, so that a change of package or version makes a new one."""
        return hashlib.sha256(self.install.encode()).hexdigest()[:16]


def package_of(command: str) -> Package | None:
    """The package that a command launches, if any. Raises ActionError if that cannot be installed from a registry."""
    unread = io.StringIO(command)
    words = shlex.shlex(unread, posix=True)
    words.whitespace_split, words.commenters = True, ""
    try:
        launcher = posixpath.basename(next(words, ""))
        if launcher in ("pnpm", "yarn", "pipx"):
            launcher += f" {next(words, '')}"
        if (script := _LAUNCHERS.get(launcher)) is None:
            return None
        name, named, added = _read_options(words, launcher)
    except ValueError as error:
        raise ActionError(f"its `command` cannot be read: {error}") from error
    specs = [*(named or [name]), *added]
    program = name if named else ""
    if script is _PIP:
        specs = [spec.removesuffix("@latest").replace("@", "==") for spec in specs]
        program = program or re.split(r"[^\w.-]", name)[0]
    if odd := next((spec for spec in specs if not _SPECS[script].fullmatch(spec)), None):
        raise ActionError(f"its `command` names {odd!r}, which is not a registry's package, and so cannot be vetted")
    return Package(f"set -e -- {shlex.join([program, *specs])}{script}", unread.read())


def _read_options(words: shlex.shlex, launcher: str) -> tuple[str, list[str], list[str]]:
    """Read up to the program's name. Returns it, the packages that hold it, and those to install beside them."""
    named: list[str] = []
    added: list[str] = []
    for word in words:
        option, _, value = word.partition("=")
        if not word.startswith("-"):
            return word, named, added
        if option in (*_NAMES_THE_PACKAGE, _ADDS_A_PACKAGE):
            (added if option == _ADDS_A_PACKAGE else named).append(value or next(words, ""))
        elif word not in _IGNORED:
            raise ActionError(f"the bot installs what `{launcher}` names by itself, and has no option {option}")
    raise ActionError(f"its `command` gives `{launcher}` no package")
