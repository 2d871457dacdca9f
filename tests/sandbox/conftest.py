import pytest

from shmobster.grant import Grant
from shmobster.redaction import Redactor
from shmobster.sandbox.job import Job
from shmobster.sandbox.sandbox import Sandbox
from shmobster.settings.config import Config
from shmobster.settings.home import Home
from shmobster.settings.policy import Policy


class Bench:
    """One channel, and a sandbox to run its commands in."""

    def __init__(self, root):
        self.root, self.cwd, self.home = root, root / "project", Home(root / "home")
        self.cwd.mkdir()
        self.home.channels.mkdir(parents=True)
        self.redactor, self.config, self.settings = Redactor(), {}, {}
        self.addresses = {}  # the only names that resolve
        self.sandbox = Sandbox(self.home, self.redactor, resolver=self.resolve)

    async def resolve(self, host, port):
        return ["127.0.0.1"] if host in ("127.0.0.1", "localhost") else self.addresses.get(host, [])

    def write(self, files):
        for name, text in files.items():
            (self.cwd / name).parent.mkdir(parents=True, exist_ok=True)
            (self.cwd / name).write_text(text)

    def job(self, command, grant=None, **fields):
        policy = Policy.model_validate({"id": "C1", "cwd": self.cwd} | self.settings)
        return Job(command, Config.model_validate(self.config), policy, grant or Grant(), **fields)

    async def read(self, command, **fields):
        return await self.sandbox.run(self.job(command, **fields))

    async def free(self, command, **fields):
        """A change that nobody approved."""
        return await self.read(command, grant=Grant(writable=True), **fields)

    async def approved(self, command, registries=False, **fields):
        credentials = tuple(self.settings.get("credentials", ()))
        grant = Grant(True, git_config=True, network=True, registries=registries, credentials=credentials, aws=True)
        return await self.read(command, grant=grant, **{"approved": True} | fields)

    async def isolated(self, command, writable=False):
        """With credentials that nobody approved."""
        credentials = tuple(self.settings.get("credentials", ()))
        return await self.read(
            command, grant=Grant(writable, network=True, credentials=credentials, aws=True, isolated=True)
        )


@pytest.fixture
async def bench(tmp_path):
    made = Bench(tmp_path)
    async with made.sandbox.open():
        yield made
