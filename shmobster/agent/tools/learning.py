"""Tools for skills, memory and delegation."""

from shmobster.agent.tools.tool import Tool

TOOLS: tuple[type[Tool], ...] = ()
