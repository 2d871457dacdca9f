"""Which names are well known, and which only resemble one that is."""

import json
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from shmobster.features.vetting.findings import CheckError
from shmobster.features.vetting.package import Ecosystem, canonical

# guarddog's lists rank libraries by what depends on them, so they miss many tools that people install by name.
# They also lack what the Python MCP SDK depends on, whose names would pass for lookalikes.
_TOOLS = {
    Ecosystem.PYPI: """
        mcp-server-fetch mcp-server-git mcp-server-time mcp-server-sqlite mcp-atlassian fastmcp
        mcp mcp-types httpx2 httpcore2
    """,
    Ecosystem.NPM: """
        @modelcontextprotocol/sdk @modelcontextprotocol/inspector @modelcontextprotocol/server-everything
        @modelcontextprotocol/server-filesystem @modelcontextprotocol/server-memory @modelcontextprotocol/server-github
        @modelcontextprotocol/server-postgres @modelcontextprotocol/server-sequential-thinking @playwright/mcp
        @upstash/context7-mcp @notionhq/notion-mcp-server @sentry/mcp-server chrome-devtools-mcp mcp-remote
        @anthropic-ai/claude-code @anthropic-ai/sdk @openai/codex @google/gemini-cli @biomejs/biome @slack/bolt
        @eslint/create-config create-next-app create-react-app create-vite create-vue create-astro create-expo-app
        astro bun corepack cowsay degit deno drizzle-kit drizzle-orm http-server knip netlify-cli npm-check-updates
        nuxt oxlint pm2 preact serve shadcn tsup tsx turbo vercel vitest wrangler yarn yo
    """,
}
_HEAD = 1000  # only names this high in the list are worth an imitator's looser tricks
_AFFIX = re.compile(r"^(?:python3?|py|node)[-.]?|[-.]?(?:python3?|py|js|node|lib|official|[23])$")


def package_data(name: str) -> Path:
    """One of guarddog's data files, found without importing guarddog: that would call the network."""
    spec = find_spec("guarddog")
    if spec is None or spec.origin is None:
        raise CheckError("guarddog is not installed. Reinstall shmobster with its dependencies.")
    return Path(spec.origin).parent / "analyzer/metadata/resources" / name


@cache
def _ranked(ecosystem: Ecosystem) -> dict[str, int]:
    if not ecosystem.is_looked_up:
        return {}
    listed = json.loads(package_data(f"top_{ecosystem}_packages.json").read_bytes())["packages"]
    if ecosystem is Ecosystem.PYPI:
        listed = canonical(" ".join(listed)).split()
    names = dict.fromkeys([*listed[: _HEAD // 2], *_TOOLS[ecosystem].split(), *listed])
    return {name: rank for rank, name in enumerate(names)}


@cache
def _by_outline(ecosystem: Ecosystem) -> dict[str, str]:
    names = list(reversed(_ranked(ecosystem)))
    return dict(zip(_outline(" ".join(names)).split(" "), names, strict=True))


def _outline(name: str) -> str:
    """What is left of a name for a reader in a hurry."""
    return re.sub("[-_.@/]", "", name.lower()).replace("rn", "m").replace("0", "o").replace("1", "l")


def is_popular(ecosystem: Ecosystem, name: str) -> bool:
    return name in _ranked(ecosystem)


def lookalike(ecosystem: Ecosystem, name: str) -> str | None:
    """The popular name that this one could be mistaken for."""
    ranked = _ranked(ecosystem)
    if name in ranked or not ranked:
        return None
    scope = name.partition("/")[0] + "/"
    for other, is_close in _resembling(ecosystem, name):
        # Only a scope's owner can publish in it.
        if is_close and not other.startswith(scope):
            return other
    return None


def correction(ecosystem: Ecosystem, name: str) -> str | None:
    """What was probably meant by a name that does not exist."""
    others = (other for other, _ in _resembling(ecosystem, name) if other != name)
    return None if is_popular(ecosystem, name) else lookalike(ecosystem, name) or next(others, None)


def _resembling(ecosystem: Ecosystem, name: str) -> list[tuple[str, bool]]:
    """Popular names like this one, likeliest first, and whether each is close enough to raise an alarm."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    ranked, lower = _ranked(ecosystem), name.lower()
    near = process.extract(lower, list(ranked), scorer=OSA.distance, score_cutoff=2 if len(name) > 5 else 1, limit=50)
    same = _by_outline(ecosystem).get(_outline(name))
    found = [(same, True)] if same else []
    for other, edits, rank in near:
        found.append((other, _is_close(lower, other, edits, rank)))
    variants = (_AFFIX.sub("", lower, count=1), "-".join(reversed(lower.split("-"))))
    return found + [(other, ranked[other] < _HEAD and len(other) > 3) for other in variants if other in ranked]


def _is_close(name: str, popular: str, edits: int, rank: int) -> bool:
    if edits < 2:
        return len(popular) >= (4 if rank < _HEAD else 6)
    # Two edits can turn one short word into another, as in cidr-regex and char-regex.
    differing = "-".join(word for word in popular.split("-") if word not in name.split("-"))
    return rank < _HEAD and len(differing) >= 9
