"""A tool call to a running `ork mcp`, against the same command in a process of its own."""

import itertools
import json
import subprocess
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from ..fixtures import CROWD, OrkWorld, names_in, ork_crowd
from ..report import Row, against
from ..world import Bench, Ran, require

META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
    "io.modelcontextprotocol/clientCapabilities": {},
}

# Each tool with its arguments, its command, and how many of the crowd both must name.
WORK: list[tuple[str, dict[str, Any], list[str], int]] = [
    ("list", {}, ["thread", "list"], CROWD),
    ("pulse", {}, ["pulse"], 1),
    ("show", {"thread": "task-025"}, ["thread", "show", "task-025"], 1),
]


class Host:
    def __init__(self, world: OrkWorld) -> None:
        pipe, words = subprocess.PIPE, [world.bench.ork, "mcp"]
        server = subprocess.Popen(words, cwd=world.repo, env=world.env, stdin=pipe, stdout=pipe, text=True)
        self.server = world.bench.cleanup.enter_context(server)
        self.ids = itertools.count()

    def reply(self, tool: str, arguments: dict[str, Any]) -> Ran:
        assert self.server.stdin and self.server.stdout
        params = {"name": tool, "arguments": arguments, "_meta": META}
        request = json.dumps({"jsonrpc": "2.0", "id": next(self.ids), "method": "tools/call", "params": params})
        began = time.perf_counter()
        print(request, file=self.server.stdin, flush=True)
        reply = self.server.stdout.readline()
        milliseconds = (time.perf_counter() - began) * 1000
        require('"isError":false' in reply, f"the tool `{tool}` answers, and not: {reply[:500]}")
        return Ran(milliseconds, reply)

    def call(self, tool: str, arguments: dict[str, Any], names: int) -> float:
        ran = self.reply(tool, arguments)
        require(names_in(ran.output) == names, f"the tool `{tool}` names {names} of the threads")
        return ran.milliseconds


def command(world: OrkWorld, words: list[str], names: int) -> float:
    ran = world.run(world.bench.ork, *words)
    require(names_in(ran.output) == names, f"`ork {' '.join(words)}` answers")
    return ran.milliseconds


def measure(bench: Bench) -> list[Row]:
    world = ork_crowd(bench)
    host, rows = Host(world), []
    for tool, arguments, words, names in WORK:
        contenders: dict[str, Callable[[], float]] = {
            "ork": partial(host.call, tool, arguments, names),
            "its command line": partial(command, world, words, names),
        }
        rows.append(against(f"`{tool}` through MCP, {CROWD} threads", bench.clock.medians(contenders, 31), 1))
    return rows
