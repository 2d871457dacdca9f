import asyncio
import contextlib
import functools
import json

import pytest
import trustme

from shmobster.redaction import Redactor
from shmobster.settings.home import Home
from shmobster.settings.live import LiveSettings
from shmobster.settings.usual_vendors import USUAL_VENDORS
from shmobster.store.database import Store
from shmobster.waterfall.history import Prompt, Question, ToolSpec
from shmobster.waterfall.waterfall import Waterfall
from tests.support.servers import listening
from tests.support.strict_vendors import StrictVendors

MODELS = dict(USUAL_VENDORS.values()) | {
    "openai": "openai/gpt-4o",
    "anthropic": "anthropic/claude-sonnet-4-5",
    "gemini": "gemini/gemini-3-flash-preview",
    "azure": "azure/gpt-4o",
    "vertex": "vertex_ai/gemini-3-flash-preview",
    "bedrock": "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    "ollama": "ollama_chat/qwen3",
    "chatgpt": "chatgpt/gpt-6-sol",
}
SHELL = ToolSpec("run_shell", "Run it.", {"type": "object", "properties": {"command": {"type": "string"}}})


class Falls:
    """A waterfall over strict vendors. A vendor named after a format speaks it; any other is an unlisted model."""

    key = "test-vendor-key-0001"

    def __init__(self, root, url, scripts, stack):
        self.home, self.url, self.scripts, self._stack = Home(root), url, scripts, stack
        self.now = 1_924_992_000.0 + 3600  # 2031-01-01 01:00 UTC
        self.told, self.settings, self.slow_operator = [], None, None
        for folder in ("config", "channels", "work"):
            (root / folder).mkdir()

    def __getitem__(self, name):
        return self.scripts[name]

    def dials(self):
        return {name: len(script.requests) for name, script in self.scripts.items() if script.requests}

    async def use(self, *names, policy=None, config=None, **first):
        """Set the vendors. Further options are for the first of them."""
        vendors = [
            {"name": n, "model": MODELS.get(n, f"openai/{n}"), "api_key": self.key, "api_base": f"{self.url}/{n}"}
            | self._unusual(n)
            for n in names
        ]
        vendors[:1] = [vendor | first for vendor in vendors[:1]]
        self.home.config_file.write_text(json.dumps({"waterfall": vendors} | (config or {})))
        (self.home.root / "channels/red.yaml").write_text(json.dumps({"id": "CRED", "cwd": "work"} | (policy or {})))
        if self.settings:
            assert self.settings.refresh() == []
        else:
            await self.restart()

    def _unusual(self, name):
        if name == "vertex":
            model = "v1/projects/p/locations/us-central1/publishers/google/models/gemini-3-flash-preview"
            options = {"vertex_credentials": self.service_account, "vertex_location": "us-central1"}
            return {"api_key": None, "api_base": f"{self.url}/vertex/{model}", "options": options}
        return {"api_key": None} if name in ("bedrock", "ollama", "chatgpt") else {}

    @functools.cached_property
    def service_account(self):
        key = trustme.CA(key_type=trustme.KeyType.RSA).private_key_pem.bytes().decode()
        account = {"type": "service_account", "project_id": "p", "private_key": key, "client_email": "a@p.example"}
        return json.dumps(account | {"token_uri": f"{self.url}/token"})

    def log_in(self):
        login = {"access_token": "logged-in", "expires_at": 2**40, "account_id": "a"}
        (self.home.root / "auth.json").write_text(json.dumps(login))

    async def restart(self):
        await self._stack.aclose()
        self.settings = LiveSettings(self.home, Redactor())
        store = Store(self.home.store_file, self.settings.redactor, lambda: self.now)
        self._stack.callback(store.close)
        self.waterfall, opened, done = Waterfall(self.settings, store, self._tell), asyncio.Event(), asyncio.Event()

        async def keep_open():  # in one task, as its task group needs
            async with self.waterfall.open():
                opened.set()
                await done.wait()

        task = asyncio.create_task(keep_open())
        self._stack.push_async_callback(lambda: done.set() or task)
        await opened.wait()

    async def _tell(self, text):
        if self.slow_operator:
            await self.slow_operator.wait()
        self.told.append(text)

    async def ask(self, *history, channel="CRED", turn="t1", **options):
        question = Question("Be brief.", history or (Prompt("hello"),), channel, turn, (SHELL,), **options)
        return await self.waterfall.complete(question)

    async def who(self, *history, **options):
        return (await self.ask(*history, **options)).vendor

    def status(self):
        return "\n".join(self.waterfall.status("CRED"))


@pytest.fixture
async def falls(tmp_path, monkeypatch):
    monkeypatch.setattr("shmobster.waterfall.waterfall.RETRY_PAUSES", (0, 0, 0))
    vendors = StrictVendors()
    async with listening(vendors.app) as url, contextlib.AsyncExitStack() as stack:
        aws = {
            "ACCESS_KEY_ID": "a",
            "SECRET_ACCESS_KEY": "b",
            "REGION_NAME": "us-east-1",
            "EC2_METADATA_DISABLED": "true",
        }
        environment = {f"AWS_{name}": value for name, value in aws.items()}
        environment |= {"CHATGPT_TOKEN_DIR": str(tmp_path), "CHATGPT_API_BASE": f"{url}/chatgpt"}
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        yield Falls(tmp_path, url, vendors.scripts, stack)
    assert not [rule for script in vendors.scripts.values() for rule in script.broken_rules]
