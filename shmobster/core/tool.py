"""A tool for the model: a name, a JSON schema, and what a use of it does."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from shmobster.call import Call
from shmobster.core.action import Action
from shmobster.waterfall.history import ToolSpec


class Arguments(BaseModel):
    """A tool's arguments. The docstring of a subclass is the description that the model reads."""

    model_config = ConfigDict(defer_build=True, frozen=True)


class ChangeArguments(Arguments):
    """The arguments of a tool whose use may get a card."""

    purpose: Annotated[str, BeforeValidator(lambda value: value or "")] = Field(
        default="", description="If it may need approval: why, in one short line for the approver."
    )


A = TypeVar("A", bound=Arguments)
Used = Action[Any] | str  # an action to hand in; or, from a tool that runs and changes nothing, its answer


@dataclass(frozen=True)
class Tool:
    """No tool approves anything."""

    spec: ToolSpec
    use: Callable[[str, Call], Awaitable[Used]]  # given the arguments as the model wrote them
    applies: Callable[[Call], bool] = lambda _call: True
    option: str = ""  # if set, a policy must list this under `tools`
    has_purpose: bool = False  # its arguments are a kind of ChangeArguments
    keeps_order: bool = False  # its use itself sees or changes what commands do, so the calls before it must have run

    @classmethod
    def of(
        cls,
        name: str,
        arguments: type[A],
        use: Callable[[A, Call], Awaitable[Used] | Used],
        applies: Callable[[Call], bool] = lambda _call: True,
        option: str = "",
    ) -> "Tool":
        """A tool whose schema and checks come from a model of its arguments."""

        async def checked(text: str, call: Call) -> Used:
            used = use(arguments.model_validate_json(text), call)
            return await used if isinstance(used, Awaitable) else used

        return cls(_spec(name, arguments), checked, applies, option, issubclass(arguments, ChangeArguments))

    def is_offered(self, call: Call) -> bool:
        """Whether the model gets it for this call."""
        return (not self.option or self.option in call.policy.tools) and self.applies(call)


@cache
def _spec(name: str, arguments: type[Arguments]) -> ToolSpec:
    schema = arguments.model_json_schema()
    properties = {
        argument: {key: value for key, value in field.items() if key != "title"}
        for argument, field in schema["properties"].items()
    }
    parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
    return ToolSpec(name, schema["description"], parameters)
