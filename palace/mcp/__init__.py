"""The Model Context Protocol (MCP): the sets of tools, and the HTTP endpoint for them."""
