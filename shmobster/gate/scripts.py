"""The files whose content decides what a command does, so that an approval can be bound to them."""

import posixpath
import re
from collections.abc import Iterator

from shmobster.gate.scope.arguments import read
from shmobster.shell.analysis import Analysis
from shmobster.shell.classification import Effect, Invocation, with_launched
from shmobster.shell.steps import directories_of

_SUFFIXES = "sh|bash|zsh|ksh|fish|py|js|mjs|cjs|ts|mts|tsx|rb|pl|php|lua|r|R|go|java|sql|awk|sed|jq|mk|ps1|exp|tcl"
_SCRIPT = re.compile(rf".+\.({_SUFFIXES})")
_FILE_OPTIONS = ("-f", "--file", "--filename", "--makefile", "--justfile", "--values", "--requirement", "--input")
_SENT_FILE = re.compile(r"(?:[\w-]*=)?(?:@|fileb?://)(.+)")


def named_scripts(analysis: Analysis) -> tuple[str, ...]:
    """Paths or globs, from where the command starts. Data that it merely works on is left out."""
    classification = analysis.classification
    calls = list(with_launched(classification.calls, remote=False))
    active = [call for call in calls if call.effect is not Effect.READ]
    names = [name for call in active for name in _named_by(call)]
    if not classification.understood or any(call.runs_code or call.is_("interpreter") for call in active):
        # A script can reach its interpreter through a pipe, a variable, a loop or a copy.
        words = [word for call in calls for word in (*call.args, *(value for _, value in call.env))]
        words += [word for _, items in classification.loops for word in items]
        names += [word.text for word in words if _SCRIPT.fullmatch(word.text)]
    for call in filter(_may_be_fed, active):
        names += [word.text for source in (*call.fed_by, *call.given) for word in source.args]
        names += [word.text for word in classification.inputs]
    directories = directories_of(analysis.steps) or ["."]
    names = [re.sub(r"^\$(HOME\b|\{HOME\})", "~", re.sub(r"^\$(PWD\b|\{PWD\})", ".", name)) for name in names]
    plausible = [name for name in names if 0 < len(name) < 1024 and name[0] != "-" and "\n" not in name]
    found = (name if name[0] == "~" else posixpath.join(start, name) for start in directories for name in plausible)
    return tuple(dict.fromkeys(found))


def _may_be_fed(call: Invocation) -> bool:
    """Whether a program may get its instructions from another part of the command."""
    if call.is_("interpreter"):
        return call.script == "" or not all(word.literal for word in call.args)
    return call.is_("runs-input") or (call.network and any(word.text in ("-", "@-") for word in call.args))


def _named_by(call: Invocation) -> Iterator[str]:
    if "/" in call.program:
        yield call.program
    if call.label in ("git apply", "git am"):
        yield from (word.text for word in call.arguments.operands)
    if call.is_("moves-files") or call.name == "git":
        return
    if call.wrappers and posixpath.basename(call.wrappers[-1]).startswith("py"):  # after `python -m`
        module = call.program.replace(".", "/")
        yield from (f"{module}.py", f"{module}/__main__.py")
    options = read(call.args, " ".join(f"{name}=" for name in _FILE_OPTIONS))
    files = [*options.texts(*_FILE_OPTIONS), *call.traits.manifests]
    files += call.arguments.texts("-r") if call.traits.ecosystem else []
    yield from (posixpath.join(*call.arguments.texts(*call.traits.chdir), name) for name in files)
    yield from (value.text for name, value in call.env if name in ("BASH_ENV", "ENV", "PYTHONSTARTUP"))
    if script := call.script:
        yield script
        yield from [f"{script}/__main__.py"] if call.name.startswith("py") and "." not in script[1:] else ()
    if call.network:  # what it sends
        sent = (_SENT_FILE.fullmatch(word.text) for word in call.args)
        yield from (found[1] for found in sent if found)
