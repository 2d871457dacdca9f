"""One rung of the waterfall."""

from pydantic import Field, SecretStr

from shmobster.settings.fields import Model


class Vendor(Model):
    name: str
    model: str = Field(description="A LiteLLM model name, such as anthropic/claude-sonnet-5.")
    api_key: SecretStr | None = None
    api_base: str | None = None
    timeout: float = Field(default=120, gt=0, description="Seconds that one whole reply may take.")
