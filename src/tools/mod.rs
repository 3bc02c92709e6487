//! The tools that ork serves to agents. This is all that knows MCP.
