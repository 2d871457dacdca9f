"""The tool that submits a branch for verification."""

from shmobster.agent.tools.tool import Tool

TOOLS: tuple[type[Tool], ...] = ()
