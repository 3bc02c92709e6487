"""The shared checkout's gate as a whole process: in a busy checkout, in a new one, and against `git status`."""

import json
import subprocess
import time
from functools import partial
from typing import Any

from ..fixtures import OrkWorld
from ..report import Row, against
from ..world import FILES, Bench, require, wait_until

SESSIONS = 10
ENTRIES = 10_000
FILE = "src/0/0.txt"


def hook(world: OrkWorld, session: int, event: str, **fields: Any) -> float:
    call = {"hook_event_name": event, "session_id": str(session), "cwd": str(world.repo), **fields}
    words = [world.bench.ork, "__gate", "claude", world.repo]
    text = json.dumps(call)
    began = time.perf_counter()
    ran = subprocess.run(
        words, input=text, cwd=world.repo, env=world.env, capture_output=True, text=True, check=False
    )
    milliseconds = (time.perf_counter() - began) * 1000
    require(ran.stdout.strip() == "{}", f"the gate lets the call through: {ran.stdout}{ran.stderr}")
    return milliseconds


def git_status(world: OrkWorld) -> float:
    began = time.perf_counter()
    subprocess.run(["git", "status"], input=b"", cwd=world.repo, env=world.env, capture_output=True, check=True)
    return (time.perf_counter() - began) * 1000


def shell(world: OrkWorld, session: int, command: str) -> None:
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "shell"}
    hook(world, session, "PreToolUse", **call)
    world.run("sh", "-c", command)
    hook(world, session, "PostToolUse", **call)


def status(world: OrkWorld) -> Any:
    return world.ork("checkout", "status").json()


def shared(bench: Bench, sessions: int) -> OrkWorld:
    world = OrkWorld(bench)
    for session in range(sessions):
        hook(world, session, "UserPromptSubmit", prompt=f"the task of session {session}")
    wait_until(lambda: status(world)["watcher"]["running"], "the watcher runs")
    bench.cleanup.callback(leave, world)
    return world


def leave(world: OrkWorld) -> None:
    """The pool watches for as long as a session may come back."""
    for session in range(SESSIONS):
        hook(world, session, "SessionEnd")


def fill(world: OrkWorld) -> None:
    """Each session rewrites a line of its own in 100 files, ten times over, and so holds 100 regions."""
    for turn in range(ENTRIES // SESSIONS // 100):
        for session in range(SESSIONS):
            line = 4 * session + 1
            shell(world, session, f"sed -i '{line}s/.*/turn {turn} of {session}/' src/0/* src/1/*")
    found = status(world)
    require(found["changes"] >= ENTRIES and len(found["sessions"]) == SESSIONS, "the journal is full")
    require(len(found["regions"]) == 100 * SESSIONS and not found["unclaimed"], "each session has its lines")


def gate(world: OrkWorld) -> float:
    """Checks and reserves the first line of a file. The call then fails, so the next round starts alike."""
    line = (world.repo / FILE).read_text().splitlines()[0]
    edit = {"file_path": str(world.repo / FILE), "old_string": f"{line}\n", "new_string": "edited\n"}
    call = {"tool_name": "Edit", "tool_input": edit, "tool_use_id": "edit"}
    # The watcher looks at every commit to the ledger, and its look at the last round is no part of this one.
    time.sleep(0.1)
    milliseconds = hook(world, 0, "PreToolUse", **call)
    hook(world, 0, "PostToolUseFailure", **call)
    return milliseconds


def measure(bench: Bench) -> list[Row]:
    busy, empty = shared(bench, SESSIONS), shared(bench, 1)
    fill(busy)
    require(status(empty)["changes"] == 0, "the other journal is empty")

    def clean_status() -> float:
        time.sleep(0.1)
        return git_status(empty)

    contenders = {"busy": partial(gate, busy), "empty": partial(gate, empty), "git status": clean_status}
    times = bench.clock.medians(contenders, rounds=41)
    work = f"the gate, {SESSIONS} sessions and {ENTRIES:,} journal entries"
    return [
        against(f"{work}, {FILES:,} files", {"ork": times["busy"], "`git status`": times["git status"]}, 1),
        against(work, {"ork": times["busy"], "an empty journal": times["empty"]}, 1 / 1.5),
    ]
