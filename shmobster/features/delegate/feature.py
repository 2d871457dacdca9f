"""The tool that hands a task to an outside agent."""

from dataclasses import replace

from shmobster.call import Call
from shmobster.core.action import kinds
from shmobster.core.feature import Feature, Services
from shmobster.core.tool import ChangeArguments, Tool
from shmobster.features.delegate.action import Delegate, DelegateServices, enabled_agents


class DelegateTaskArguments(ChangeArguments):
    """Hand a task to an outside agent. It always waits for approval. The agent sees only your prompt."""

    agent: str
    prompt: str


def build(services: Services) -> Feature:
    tool = Tool.of("delegate", DelegateTaskArguments, lambda given, _: Delegate(given.agent, given.prompt))

    async def with_agents(call: Call) -> list[Tool]:
        agents = [f"- {name}: {agent.description}".rstrip(": ") for name, agent in enabled_agents(call).items()]
        spec = replace(tool.spec, description="\n".join([tool.spec.description, "The agents:", *agents]))
        return [replace(tool, spec=spec)] if agents else []

    return Feature(
        tool_sources=[with_agents],
        options=[lambda config: list(config.agents)],
        actions=kinds(DelegateServices(services.gate, services.workspace, services.settings), Delegate),
    )
