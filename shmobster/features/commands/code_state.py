"""A fingerprint of the code in a thread's directory, which logs and data do not enter."""

from dataclasses import dataclass, replace

from shmobster.core.probes import ask
from shmobster.sandbox.job import WORKSPACE, Job
from shmobster.sandbox.workspace import Workspace

_SOURCES = """
    sh bash zsh ksh fish bats ps1 awk sed jq py pyi pyx pyc pyo pth egg-link ipynb js jsx mjs cjs ts tsx mts cts vue
    svelte astro coffee rb rake gemspec ru erb pl pm t php inc lua r jl tcl exp go rs c h cc cpp cxx hpp hh m mm s asm
    java kt kts scala sbt groovy gradle clj cljs cs fs csproj fsproj props targets swift dart ex exs erl hs ml nim zig
    sql tf tfvars hcl nix bzl bazel mk am ac cmake ninja j2 tpl jsonnet libsonnet proto so dylib dll node wasm a o jar
    class beam whl egg pyz phar toml ini cfg conf yaml yml properties env dockerfile
"""
_NAMES = r"""
    (gnu)?makefile \.?justfile (docker|container|rake|gem|proc|vagrant|jenkins|pip|tilt|brew)file[^/]* build workspace
    package\.json composer\.json deno\.jsonc? [^/]*config[^/]*\.jsonc? pom\.xml go\.(mod|work) cmakelists\.txt
    entry_points\.txt \.[^/]*rc(\.json)? \.env[^/]* \.rspec \.tool-versions \.[a-z]*-version
"""
_DATA = r"\.(log|out|err|txt|md|[ct]sv|jsonl?|xml|html|db|sqlite3?|pid|lock|tmp|gz|png|jpe?g|pdf)([.-][0-9-]+)?$"
_SCRIPT_FOLDERS = r"/(bin|scripts?|lib|libexec|hooks|tools|ci|\.husky)/[^/.]+$"
_DEPENDENCIES = r"/(node_modules|site-packages|dist-packages|vendor|target|\.venv|\.local|\.terraform)/"
_CACHES = ".git .hg .pytest_cache .mypy_cache .ruff_cache .hypothesis .cache .nyc_output htmlcov"
_MOST_HASHED = 3000

# Each record is KIND MODE CTIME SIZE LINK PATH. A project's own small files are compared by content. The rest are
# compared by the time of their last change, which, unlike the time of modification, no command can set.
_SCRIPT = rf"""
export LC_ALL=C
is_named=$1 is_code=$2 is_data=$3 is_dependency=$4; shift 4
list=$(mktemp -d); trap 'rm -rf "$list"' EXIT
pick() {{ grep -zE "$@" || true; }}
{{ find . ~/.local/bin ~/.local/lib \( "$@" \) -prune -o \( -type f -o -type l \) \
    -printf '%y %m %C@ %s %l\t%p\0' 2>/dev/null || true; }} | pick -i "$is_code" > "$list/found"
pick '/__pycache__/' "$list/found" | sort -z | sha256sum; printf '\0\n\0'
{{ pick -v '/__pycache__/' "$list/found" | pick -vi "$is_data"; pick -i "$is_named" "$list/found"; }} \
  | sort -zu > "$list/code"
small='^f [0-7]+ [0-9.]+ [0-9]{{1,5}} '
pick "$small" "$list/code" | pick -v "$is_dependency" > "$list/own"
(($(tr -cd '\0' < "$list/own" | wc -c) <= {_MOST_HASHED})) || : > "$list/own"
{{ comm -z -23 "$list/code" "$list/own" | sed -zE '/^l/s/^l [^ ]+ [^ ]+//' | sort -z
  cut -z -f2- "$list/own" | sort -z | {{ xargs -0r sha256sum -z -- 2>/dev/null || true; }}; }} | sha256sum
printf '\0\n\0'
cut -z -d' ' -f3- "$list/code" | sort -zn | tail -zn1 | tr -d '\0'
"""


@dataclass(frozen=True)
class CodeState:
    """The code at one moment."""

    digest: str
    bytecode: str  # the same for Python's caches, which merely running the code rewrites
    changed_at: float  # of the file that changed last
    changed_last: str

    def difference_from(self, then: "CodeState") -> str | None:
        """What is no longer as it was, if anything."""
        if self.digest == then.digest:
            return None
        return self.changed_last if self.changed_at > then.changed_at else "the code in the directory"


async def read_code_state(workspace: Workspace, place: Job) -> CodeState:
    """Walks the directory once. `place` is any read's job there."""
    named = f"/({'|'.join(_NAMES.split())})$"
    is_code = rf"^l |^f [0-7]?[1357][0-7]{{2}} |\.({'|'.join(_SOURCES.split())})$|{named}|{_SCRIPT_FOLDERS}"
    pruned = [word for name in _CACHES.split() for word in ("-o", "-name", name)][1:]
    job = replace(place, directory=WORKSPACE, unmasked=True)  # a mask is made anew for each job; only digests leave
    bytecode, digest, newest = await ask(_SCRIPT, (), workspace, job, named, is_code, _DATA, _DEPENDENCIES, *pruned)
    changed_at, path = newest.partition(" ")[0], newest.partition("\t")[2]
    return CodeState(digest[:40], bytecode[:40], float(changed_at or 0), path.removeprefix("./")[:200])
