"""One rung of the waterfall."""

from typing import Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from shmobster.settings.fields import Model


class Vendor(Model):
    name: str = Field(min_length=1)
    model: str = Field(min_length=1, description="A LiteLLM model name, such as anthropic/claude-sonnet-5.")
    api_key: SecretStr | None = None
    api_base: str | None = None
    api_version: str | None = Field(default=None, description="For Azure.")
    timeout: float = Field(default=120, gt=0, description="Seconds that one whole reply may take.")
    max_tokens: int | None = Field(default=None, gt=0, description="The longest reply.")
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh"] | None = None
    context_window: int | None = Field(default=None, ge=1024, description="Tokens, if LiteLLM does not know.")
    images: bool | None = Field(default=None, description="Whether the model takes images, if LiteLLM does not know.")
    input_price: float | None = Field(default=None, ge=0, description="US dollars for a million tokens sent.")
    output_price: float | None = Field(default=None, ge=0, description="US dollars for a million tokens received.")

    @field_validator("api_base")
    @classmethod
    def _is_url(cls, url: str | None) -> str | None:
        if url and not url.startswith(("http://", "https://")):
            raise ValueError("it must start with http:// or https://")
        return url or None

    @model_validator(mode="after")
    def _prices_come_in_pairs(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("set both input_price and output_price, or neither")
        return self

    @property
    def key(self) -> str:
        return self.api_key.get_secret_value().strip() if self.api_key else ""
