"""Listing fifty threads in a project with a long history, against the same fifty in a new one."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from ..fixtures import CROWD, OrkWorld, ork_crowd
from ..report import Row, against
from ..world import Bench, require
from . import auto
from .lists import listing

THREADS = 5_000
EVENTS = 1_000_000
HOUR = 3_600_000


def ledger(world: OrkWorld) -> "closing[sqlite3.Connection]":
    return closing(sqlite3.connect(world.repo / ".git/ork/ledger.db"))


def finished_thread(bench: Bench) -> tuple[str, list[str]]:
    """The id and the events of a real #Auto thread called `template`, padded with its first step."""
    world = OrkWorld(bench, agent=auto.AGENT.replace('>>"$HOME/tally/runs"', ">&2"), files=0)
    world.publish({"next": "template", "claim.sh": ""})
    thread = world.timed("run", "template", "--mode", "auto").json()["thread"]
    require(thread["state"] == "done", "the template has finished")
    with ledger(world) as database:
        bodies = [body for (body,) in database.execute("SELECT body FROM events ORDER BY seq")]
    kinds = [json.loads(body)["event"] for body in bodies]
    began, ended = kinds.index("began"), kinds.index("ended")
    repeats = -((len(bodies) - EVENTS // THREADS) // 2)
    return thread["id"], bodies[:began] + [bodies[began], bodies[ended]] * repeats + bodies[began:]


def history(template: str, bodies: list[str], seq: int, last: str) -> Iterator[tuple[int | str, ...]]:
    """One thread an hour, until two days ago, chained as ork chains events."""
    start = int(time.time() * 1000) - (THREADS + 48) * HOUR
    for number in range(THREADS):
        thread, at = f"0000{number:04x}", start + number * HOUR
        for body in bodies:
            seq, body = seq + 1, body.replace(template, thread).replace("template", f"old-{number}")
            last = hashlib.sha256(f"{last}\n{seq}\n{at}\n{thread}\n{body}".encode()).hexdigest()
            yield seq, at, thread, body, last


def with_history(bench: Bench, crowd: OrkWorld) -> OrkWorld:
    world = OrkWorld(bench)
    world.ork("thread", "list")
    with ledger(crowd) as small, ledger(world) as large:
        small.backup(large)
        head = large.execute("SELECT seq, hash FROM events ORDER BY seq DESC LIMIT 1").fetchone()
        events = history(*finished_thread(bench), *head)
        large.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", events)
        large.commit()
    # It checks the chain, and folds every thread to write the projection.
    require(world.ork("ledger", "verify").json()["events"] > EVENTS, "ork accepts the whole history")
    every = world.ork("thread", "list", "--all").json()["threads"]
    require(sum(thread["state"] == "done" for thread in every) == THREADS, "ork lists the history if asked")
    return world


def measure(bench: Bench) -> list[Row]:
    small = ork_crowd(bench)
    large = with_history(bench, small)

    def pulse(world: OrkWorld) -> float:
        ran = world.ork("pulse")
        require(sum(ran.json()["threads"].values()) == CROWD, f"the pulse counts all {CROWD}")
        return ran.milliseconds

    def threads(world: OrkWorld) -> float:
        return listing(world, bench.ork, "--json", "thread", "list")

    rows = []
    for command, run in ("thread list", threads), ("pulse", pulse):
        contenders = {"ork": partial(run, large), "ork with no history": partial(run, small)}
        work = f"`{command}`, with {THREADS:,} finished threads and {EVENTS:,} events"
        rows.append(against(work, bench.clock.medians(contenders, rounds=21), 1 / 2))
    return rows
