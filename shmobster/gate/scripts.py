"""The files whose content decides what a command does, so that an approval can be bound to them."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from shmobster.gate.scope.arguments import read
from shmobster.shell.classification import Classification, Effect
from shmobster.shell.steps import Step, directories_of

_SUFFIXES = "sh|bash|zsh|ksh|fish|py|js|mjs|cjs|ts|mts|tsx|rb|pl|php|lua|r|R|go|java|sql|awk|sed|jq|mk|ps1|exp|tcl"
_SCRIPT = re.compile(rf".+\.({_SUFFIXES})")
_INTERPRETER = re.compile(
    r"(ba|da|z|k|fi|a)?sh|source|\.|(python|pypy|ruby|perl|php|lua)[\d.]*|node|nodejs|deno|tsx|ts-node|Rscript|pwsh|"
    r"expect|tclsh|eval|ansible-playbook"
)
_FED_BY_DEFAULT = ("psql", "mysql", "mariadb", "sqlite3", "redis-cli", "mongosh", "patch", "ssh")
# These only move or record a file, so its content does not change what they do.
_HANDLERS = ("git", "rm", "mv", "cp", "ln", "touch", "chmod", "chown", "mkdir", "rmdir", "tee", "tar", "zip", "gzip")
_MANIFESTS = {
    "make gmake": "GNUmakefile makefile Makefile",
    "npm pnpm yarn bun npx": "package.json .npmrc",
    "just": "justfile Justfile .justfile",
    "task": "Taskfile.yml Taskfile.yaml",
    "rake": "Rakefile",
    "tox": "tox.ini pyproject.toml",
    "nox": "noxfile.py",
    "invoke inv": "tasks.py",
    "poetry pdm hatch poe uv": "pyproject.toml",
    "composer": "composer.json",
    "deno": "deno.json",
    "mvn mvnw": "pom.xml",
    "gradle gradlew": "build.gradle build.gradle.kts",
    "docker podman docker-compose": "Dockerfile compose.yaml compose.yml docker-compose.yaml docker-compose.yml",
    "terraform tofu": "*.tf *.tfvars",
}
_FILE_OPTIONS = ("-f", "--file", "--filename", "--makefile", "--justfile", "--values", "--requirement", "--input")
_DIRECTORY_OPTIONS = ("-C", "--directory", "--prefix", "--dir", "--cwd")


def named_scripts(command: str, steps: Sequence[Step], reading: Classification) -> tuple[str, ...]:
    """Paths or globs, from where the command starts. Data that it merely works on is left out."""
    active = [step for step in steps if step.call.effect is not Effect.READ]
    names = [name for step in active for name in _named_by(step)]
    if not reading.understood or any(map(_runs_code, active)):
        # A script can reach its interpreter through a pipe, a variable, a loop or a copy.
        names += [token for token in re.findall(r"[\w./~*@+-]+", command) if _SCRIPT.fullmatch(token)]
        names += [word for step in steps for word in step.words if _SCRIPT.fullmatch(word) and "\n" not in word]
    if not reading.understood:
        names += re.findall(r"(?<![\w/])\./[\w./-]+|(?<=sh )[\w./-]+", command)
    if any(_may_be_fed(step) for step in active if _INTERPRETER.fullmatch(step.name) or step.name in _FED_BY_DEFAULT):
        names += [word for step in steps if step.call.effect is Effect.READ for word in step.words]
        fed = {name.strip("'\"") for name in re.findall(r"""< *+("[^"<]*"|'[^'<]*'|[^\s;&|<>)]+)""", command)}
        names += [word.text for word in reading.redirects if word.text in fed]
    directories = directories_of(steps) or ["."]
    names = [re.sub(r"^\$(HOME\b|\{HOME\})", "~", re.sub(r"^\$(PWD\b|\{PWD\})", ".", name)) for name in names]
    plausible = [name for name in names if 0 < len(name) < 1024 and name[0] != "-" and "\n" not in name]
    found = (name if name[0] == "~" else posixpath.join(start, name) for start in directories for name in plausible)
    return tuple(dict.fromkeys(found))


def _runs_code(step: Step) -> bool:
    return step.call.effect is Effect.UNKNOWN or "/" in step.call.program or bool(_INTERPRETER.fullmatch(step.name))


def _may_be_fed(step: Step) -> bool:
    """Whether an interpreter may get its program from another part of the command."""
    words = step.words
    if not all(word.literal for word in step.call.args) or {"-", "-s", "/dev/stdin"} & set(words):
        return True
    if {"-c", "-e", "-m", "-f"} & set(words[:-1]):
        return False
    return step.name in _FED_BY_DEFAULT or all(word.startswith("-") for word in words)


def _named_by(step: Step) -> Iterator[str]:
    if "/" in step.call.program:
        yield step.call.program
    if step.name == "git" and {"apply", "am"} & set(step.words):
        yield from step.words[1:]
    if step.name in _HANDLERS:
        return
    if step.call.wrappers[-1:] and step.call.wrappers[-1].startswith("py"):
        yield from _module_files(step.call.program)
    args = read(step.call.args, " ".join(f"{name}=" for name in (*_FILE_OPTIONS, *_DIRECTORY_OPTIONS)))
    folders = [word.text for word in args.values(*_DIRECTORY_OPTIONS)]
    files = [word.text for word in args.values(*_FILE_OPTIONS)]
    if step.name.startswith("pip") or step.words[:1] == ["pip"]:
        files += [word.text for word in read(step.call.args, "-r=").values("-r")]
    files += [name for programs, names in _MANIFESTS.items() if step.name in programs.split() for name in names.split()]
    yield from (posixpath.join(*folders, name) for name in files)
    yield from (value.text for name, value in step.call.env if name in ("BASH_ENV", "ENV", "PYTHONSTARTUP"))
    if _INTERPRETER.fullmatch(step.name):
        yield from _interpreted(step)


def _module_files(module: str) -> tuple[str, str]:
    path = module.replace(".", "/")
    return f"{path}.py", f"{path}/__main__.py"


def _interpreted(step: Step) -> Iterator[str]:
    """The first operand. What follows is the script's own input, unless an option may have taken the first."""
    words = step.words
    for index, word in enumerate(words):
        before = words[index - 1] if index else ""
        if before == "-m" and step.name.startswith("py"):
            yield from _module_files(word)
            return
        if not word.startswith(("-", "+")):
            yield word
            if step.name.startswith("py") and "." not in word[1:]:
                yield f"{word}/__main__.py"
            if not before.startswith(("-", "+")) or _SCRIPT.fullmatch(word):
                return
