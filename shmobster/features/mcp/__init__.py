"""The tools of MCP servers, through the same gate, cards and ledger as commands."""
