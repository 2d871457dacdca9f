"""Tools for files, branches, the channel's history and its policy."""

from shmobster.agent.tools.tool import Tool

TOOLS: tuple[type[Tool], ...] = ()
