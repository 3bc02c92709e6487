"""Calls `ork mcp` through the official SDK: client.py ORK MODE CALLS

Each call is a tool, its arguments, and what the person does with a dialog. With no such reply in any call, the
client offers no dialogs. It prints the protocol version, the tools, and each call's result and dialog.
"""

import asyncio
import json
import sys
from typing import Any

from jsonschema import Draft202012Validator
from mcp import Client, StdioServerParameters, types


async def main(ork: str, mode: str, calls: list[dict[str, Any]]) -> None:
    results: list[dict[str, Any]] = []

    async def dialog(_context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        results[-1]["dialog"] = params.model_dump(by_alias=True, exclude_none=True)
        return types.ElicitResult(**calls[len(results) - 1]["reply"])

    callback = dialog if any("reply" in call for call in calls) else None
    server = StdioServerParameters(command=ork, args=["mcp"])
    async with Client(server, mode=mode, elicitation_callback=callback) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        for tool in tools.values():
            Draft202012Validator.check_schema(tool.input_schema)
        for call in calls:
            Draft202012Validator(tools[call["tool"]].input_schema).validate(call["arguments"])
            results.append({})
            result = await client.call_tool(call["tool"], call["arguments"])
            results[-1] |= {"text": result.content[0].text, "failed": result.is_error, "json": result.structured_content}
        print(json.dumps({"version": client.protocol_version, "tools": list(tools), "results": results}))


asyncio.run(main(sys.argv[1], sys.argv[2], json.loads(sys.argv[3])))
