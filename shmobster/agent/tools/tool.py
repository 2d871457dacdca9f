"""What a tool is: its arguments, and what it does with them."""

from abc import abstractmethod
from functools import cache
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from shmobster.requests.action import Action
from shmobster.requests.context import Context
from shmobster.waterfall.history import ToolSpec


class Tool(BaseModel):
    """The fields are the arguments, and the docstring is what the model reads."""

    model_config = ConfigDict(defer_build=True, frozen=True)
    tool_name: ClassVar[str]
    option: ClassVar[str] = ""  # if set, a policy must list this under `tools`

    @classmethod
    def offered(cls, context: Context) -> bool:
        return not cls.option or cls.option in context.policy.tools

    @classmethod
    def spec(cls, context: Context) -> ToolSpec:
        return _spec(cls)

    @abstractmethod
    async def use(self, context: Context) -> Action | str:
        """An action for the desk; or, from a tool that runs and changes nothing, its answer."""


@cache
def _spec(tool: type[Tool]) -> ToolSpec:
    schema = tool.model_json_schema()
    properties: dict[str, Any] = {
        name: {key: value for key, value in field.items() if key != "title"}
        for name, field in schema["properties"].items()
    }
    parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
    return ToolSpec(tool.tool_name, schema["description"], parameters)
