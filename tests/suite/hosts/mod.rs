//! ork in other programs: the MCP server, the overview, the adapters, completion and the manual.

mod adapter;
mod fixture;
mod maestro;
mod mcp;
mod shell;
