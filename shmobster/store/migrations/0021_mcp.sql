-- What each MCP server last said of its tools, so that no turn has to wait for a server.
CREATE TABLE mcp_listings (
    server   TEXT NOT NULL,
    channel  TEXT NOT NULL,
    settings TEXT NOT NULL,  -- a digest of the server's settings and the policy's list
    tools    TEXT NOT NULL,  -- JSON, after vetting
    PRIMARY KEY (server, channel)
);
