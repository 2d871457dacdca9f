"""Gathers evidence on what comes in: packages, MCP servers, rules files and install scripts. No model has a say."""
