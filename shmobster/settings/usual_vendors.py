"""The vendors that `init` offers: those whose key is in the environment, and an Ollama on this machine."""

import json
import shutil
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

USUAL_VENDORS = {
    "ANTHROPIC_API_KEY": ("anthropic", "anthropic/claude-sonnet-5"),
    "OPENAI_API_KEY": ("openai", "openai/gpt-5.4"),
    "GEMINI_API_KEY": ("gemini", "gemini/gemini-flash-latest"),
    "OPENROUTER_API_KEY": ("openrouter", "openrouter/openrouter/auto"),
    "MISTRAL_API_KEY": ("mistral", "mistral/mistral-large-latest"),
    "DEEPSEEK_API_KEY": ("deepseek", "deepseek/deepseek-v4-pro"),
    "GROQ_API_KEY": ("groq", "groq/openai/gpt-oss-120b"),
}
_OLLAMA_PORT = 11434
_OLLAMA_SECONDS = 2


def found_vendors(environment: Mapping[str, str]) -> dict[str, str]:
    """Return a rung for each vendor found, as YAML to go under `waterfall:`, keyed by where it was found."""
    rungs = {
        variable: f"\n  - name: {name}\n    model: {model}\n    api_key: ${{{variable}}}"
        for variable, (name, model) in USUAL_VENDORS.items()
        if environment.get(variable)
    }
    if environment.get("OLLAMA_HOST") or shutil.which("ollama", path=environment.get("PATH", "")):
        try:
            address = _ollama_address(environment.get("OLLAMA_HOST", ""))
            model = _ollama_model(address)
        except (OSError, ValueError, LookupError, TypeError):  # it is not running, or something else is
            return rungs
        if model:
            name, base = json.dumps(f"ollama_chat/{model}"), json.dumps(address)
            rungs[f"Ollama at {address}"] = f"\n  - name: ollama\n    model: {name}\n    api_base: {base}"
    return rungs


def _ollama_address(host: str) -> str:
    """Read OLLAMA_HOST, in which the scheme, the host and the port are each optional."""
    url = urlsplit(host if "://" in host else f"http://{host}")
    name = "127.0.0.1" if url.hostname in (None, "0.0.0.0", "::") else str(url.hostname)
    port = url.port or (None if "://" in host else _OLLAMA_PORT)
    return f"{url.scheme}://{f'[{name}]' if ':' in name else name}{f':{port}' if port else ''}"


def _ollama_model(address: str) -> str | None:
    """Name the largest model that runs on that server and can call tools."""
    from urllib.request import ProxyHandler, build_opener

    def ask(path: str, body: bytes | None = None) -> Any:
        with build_opener(ProxyHandler({})).open(f"{address}/api/{path}", body, _OLLAMA_SECONDS) as response:
            return json.load(response)

    for model in sorted(ask("tags")["models"], key=lambda model: -model["size"]):
        if model.get("remote_host"):  # Ollama would pass the text on to its cloud
            continue
        if "tools" in ask("show", json.dumps({"model": model["name"]}).encode()).get("capabilities", ()):
            return str(model["name"])
    return None
