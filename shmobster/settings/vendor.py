"""One rung of the waterfall."""

import json
import re
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from shmobster.settings.fields import Model, Unquoted

_SECRET_NAME = re.compile(r"(?i)auth|(?<!cache.)key(?!_id)|token(?!s)|secret|password|credential|cookie")
# The bot sets these itself, or they would send the text somewhere else.
_OWN_OPTIONS = {"model", "messages", "tools", "tool_choice", "n", "num_retries", "max_retries", "fallbacks", "client"}
_OPTION_KEYS = {"extra_headers": "headers", "num_ctx": "context_window", "max_completion_tokens": "max_tokens"}


def _typed(value: Any) -> Any:
    """Read an option's numbers and booleans. Settings arrive as text, and options have no schema to convert them."""
    if isinstance(value, dict):
        return {name: _typed(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if not isinstance(value, Unquoted):
        return value
    if re.fullmatch(r"(?i)true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[-+]?[0-9]+)?", value):
        return json.loads(value.lower())
    return str(value)


class Account(Model):
    """A key or a region through which a model is reached."""

    api_key: SecretStr | None = None
    api_base: str | None = None
    api_version: str | None = Field(default=None, description="For Azure.")
    rpm: int | None = Field(default=None, gt=0, description="The most requests to send in a minute.")
    tpm: int | None = Field(default=None, gt=0, description="The most tokens to use in a minute.")
    options: dict[str, Any] = Field(default={}, repr=False, description="Passed to LiteLLM, such as temperature.")
    headers: dict[str, SecretStr] = Field(default={}, description="HTTP headers for each request.")

    @field_validator("api_base")
    @classmethod
    def _is_url(cls, url: str | None) -> str | None:
        if url and not url.startswith(("http://", "https://")):
            raise ValueError("it must start with http:// or https://")
        return url or None

    @field_validator("options")
    @classmethod
    def _are_the_vendors_own(cls, options: dict[str, Any]) -> dict[str, Any]:
        for name in options:
            if (key := _OPTION_KEYS.get(name, name)) in Vendor.model_fields:
                raise ValueError(f"`{name}` does not go here: set `{key}` on the vendor itself")
            if name in _OWN_OPTIONS:
                raise ValueError(f"`{name}` is set by the bot; leave it out")
        return {name: _typed(value) for name, value in options.items()}

    @property
    def key(self) -> str:
        """The API key, or "" if there is none."""
        return self.api_key.get_secret_value().strip() if self.api_key else ""

    @property
    def header_values(self) -> dict[str, str]:
        """The headers as they are sent."""
        return {name: value.get_secret_value().strip() for name, value in self.headers.items()}


class Vendor(Account):
    """A model, and the accounts that reach it."""

    name: str = Field(min_length=1)
    model: str = Field(min_length=1, description="A LiteLLM model name, such as anthropic/claude-sonnet-5.")
    accounts: tuple[Account, ...] = Field(default=(), description="Several keys or regions, used in order.")
    timeout: float = Field(default=120, gt=0, description="Seconds for a whole reply, or for each piece of a stream.")
    stream: bool | None = Field(default=None, description="Whether to stream replies. Default: after a timeout.")
    max_tokens: int | None = Field(default=None, gt=0, description="The longest reply.")
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh"] | None = None
    context_window: int | None = Field(default=None, ge=1024, description="Tokens, if LiteLLM does not know.")
    images: bool | None = Field(default=None, description="Whether the model takes images, if LiteLLM does not know.")
    input_price: float | None = Field(default=None, ge=0, description="US dollars for a million tokens sent.")
    output_price: float | None = Field(default=None, ge=0, description="US dollars for a million tokens received.")

    @model_validator(mode="after")
    def _prices_come_in_pairs(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("set both input_price and output_price, or neither")
        return self

    def each_account(self) -> list["Vendor"]:
        """Return the rung once for each of its accounts, with that account's settings laid over its own."""
        return [
            self.model_copy(
                update={key: getattr(account, key) for key in account.model_fields_set}
                | {"options": self.options | account.options, "headers": self.headers | account.headers}
                | {"name": f"{self.name} (account {number})", "accounts": ()}
            )
            for number, account in enumerate(self.accounts, 1)
        ] or [self]

    def secrets(self) -> list[str]:
        """List the keys, and the headers and options whose names say that they are secret."""
        found = []
        for account in (self, *self.accounts):
            named = account.options | account.header_values | {"api_key": account.key}
            values = [value for name, value in named.items() if _SECRET_NAME.search(name) and isinstance(value, str)]
            found += [value.removeprefix("Bearer ") for value in values if value]
        return found
