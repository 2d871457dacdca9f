"""Where this machine's Cargo, Go, Maven and RubyGems get their packages. Each is asked, if it is installed."""

import contextlib
import mmap
import os
import re
import shutil
import subprocess
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Registry:
    """One address that an ecosystem's tools fetch from."""

    ecosystem: str  # its key under `registries`
    url: str  # with no final slash
    is_public: bool = False


def find_registries(ecosystem: str, configured: str | None) -> list[Registry]:
    """The configured registry, or else those of the installed tool."""
    return [Registry(ecosystem, configured.rstrip("/"))] if configured else _of_the_tool(ecosystem)


def name_of_cargos_registry() -> str:
    """What the public one is called, which is its domain. Empty if Cargo is not installed. It may block."""
    return next((one.url.partition("//index.")[2] for one in _of_the_tool("crates")), "")


def output(*argv: str, **env: str) -> str:
    """What one of this machine's programs prints. Empty if it fails, or is not installed."""
    try:
        # At the root, no project's own settings are mistaken for the machine's.
        done = subprocess.run(
            argv, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60, env=os.environ | env
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else done.stdout


@cache
def _of_the_tool(ecosystem: str) -> list[Registry]:
    with contextlib.suppress(OSError, ValueError, KeyError, zipfile.BadZipFile):
        public, in_use = map(_urls, OTHER_ECOSYSTEMS[ecosystem]())
        return [Registry(ecosystem, url, url in public) for url in in_use]
    return []


def _urls(text: str) -> list[str]:
    return list(dict.fromkeys(url.rstrip("/") for url in re.findall(r"https?://[^\s,|<]+", text)))


def _cargo() -> tuple[str, str]:
    """Cargo has no command that prints its default index, so that is read from the program."""
    program = output("rustup", "which", "cargo").strip() or shutil.which("cargo") or ""
    with Path(program).open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        at = content.find(b"sparse+https://index.")
        found = re.match(rb"sparse\+https://index\.([a-z.]+)/", content[at : at + 80])
    places = " ".join(f"https://{part}.{found[1].decode()}" for part in ("index", "static")) if found else ""
    return places, places


def _go() -> tuple[str, str]:
    return output("go", "env", "GOPROXY", GOENV="off", GOPROXY=""), output("go", "env", "GOPROXY")


def _maven() -> tuple[str, str]:
    """The repository of the POM that every project inherits."""
    if not (program := shutil.which("mvn")):
        return "", ""
    for path in Path(program).resolve().parents[1].glob("lib/maven-model-builder*.jar"):
        with zipfile.ZipFile(path) as jar:
            pom = jar.read("org/apache/maven/model/pom-4.0.0.xml").decode()
        places = " ".join(re.findall(r"<url>(.*?)</url>", pom))
        return places, places
    return "", ""


def _rubygems() -> tuple[str, str]:
    """The `gem` command looks packages up at a host beside the public one."""
    public, _, in_use = output("ruby", "-e", 'puts Gem.default_sources, "|", Gem.sources.to_a').partition("|")
    index = public.replace("//", "//index.")
    return public + index, in_use + (index if public.strip() in in_use else "")


# Each gives two texts: one that holds the public registry's addresses, and one with those that are in use.
OTHER_ECOSYSTEMS = {"crates": _cargo, "go": _go, "maven": _maven, "rubygems": _rubygems}
