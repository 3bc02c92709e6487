"""The terminal interface with fifty threads: at rest beside its peers, and while every agent prints."""

import random
import shlex
import sys
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from .. import usage
from ..fixtures import CROWD, OrkWorld, names_in, ork_crowd, peer_crowd
from ..programs import CCMANAGER, WORKMUX
from ..report import Row, against, note, within
from ..terminal import Terminal
from ..timing import percentile
from ..world import Bench, Failure, Word, World, require, wait_until

# workmux has room for only the first part of its list.
NAMES_ON_SCREEN = 8
SETTLING_SECONDS = 3
IDLE_SECONDS = 10
LINES_A_SECOND = 200
KEYS = 600
STREAM = f"""
import time
began = time.monotonic()
for line in range({LINES_A_SECOND} * 100):
    time.sleep(max(0, began + line / {LINES_A_SECOND} - time.monotonic()))
    print("streamed line", line, "of an agent that has a great deal to say about its work", flush=True)
"""


def listed_after(terminal: Terminal) -> float:
    for arrived, screen in terminal.screens():
        if names_in(screen.text()) >= NAMES_ON_SCREEN:
            return (arrived - terminal.began) * 1000
    raise Failure(f"{terminal.program} shows no list, after {terminal.chunks[-1:]}")


def start(world: World, *words: Word) -> float:
    with Terminal(world, *words) as terminal:
        for _ in range(50):
            terminal.record(0.2)
            if any(b"task-" in chunk for _, chunk in terminal.chunks):
                break
        terminal.record(0.2)
    return listed_after(terminal)


@dataclass(frozen=True)
class Idle:
    cpu_percent: float
    resident_mib: float


def idle(world: World, *words: Word) -> Idle:
    with Terminal(world, *words) as terminal:
        terminal.record(SETTLING_SECONDS)
        began, readings = time.perf_counter(), [usage.family(terminal.pid)]
        for _ in range(IDLE_SECONDS):
            terminal.record(1)
            readings.append(usage.family(terminal.pid))
        share = (readings[-1].cpu_seconds - readings[0].cpu_seconds) / (time.perf_counter() - began)
    listed_after(terminal)
    return Idle(100 * share, median(reading.resident_mib for reading in readings))


def at_rest(bench: Bench) -> list[Row]:
    ours, theirs = ork_crowd(bench), peer_crowd(bench)
    programs: dict[str, tuple[World, list[Word]]] = {
        "ork": (ours, [bench.ork]),
        "workmux": (theirs, [WORKMUX.path, "dashboard", "--tab", "worktrees"]),
        "ccmanager": (theirs, [CCMANAGER.path]),
    }
    starts = {name: partial(start, world, *words) for name, (world, words) in programs.items()}
    idlers = {name: partial(idle, world, *words) for name, (world, words) in programs.items()}
    listed = bench.clock.medians(starts, rounds=7)
    idled = bench.clock.samples(idlers, rounds=1, warm_up=False)
    cpu = {name: median(sample.cpu_percent for sample in samples) for name, samples in idled.items()}
    memory = {name: median(sample.resident_mib for sample in samples) for name, samples in idled.items()}
    return [
        against("interface: the list is on screen", listed, 3),
        against("interface: idle CPU, of one core", cpu, 50, "%"),
        against("interface: resident memory", memory, 1, "MiB"),
    ]


def delays(terminal: Terminal, presses: list[tuple[float, str]]) -> list[float]:
    """For each key, the time until a whole frame is headed by the thread that the key selects."""
    found: list[float] = []
    for arrived, screen in terminal.frames():
        due = [name for pressed, name in presses[len(found) :] if pressed < arrived]
        if due:
            heading = screen.text(rows=2)
            # A late frame answers every key up to the one that it shows.
            answered = next((index + 1 for index, name in enumerate(due) if name in heading), 0)
            found += [(arrived - pressed) * 1000 for pressed, _ in presses[len(found) :][:answered]]
    require(len(found) == len(presses), f"every key is answered, not {len(found)} of {len(presses)}")
    return found


def walk(terminal: Terminal, names: list[str]) -> list[tuple[float, str]]:
    """Moves down the list and up again, at uneven intervals so as not to fall in step with the frames."""
    lap = [(b"j", name) for name in names[1:]] + [(b"k", name) for name in names[-2::-1]]
    pauses, presses = random.Random(0), []
    for number in range(KEYS):
        key, name = lap[number % len(lap)]
        presses.append((terminal.press(key), name))
        terminal.record(pauses.uniform(0.02, 0.04))
    terminal.record(1)
    return presses


def under_load(bench: Bench) -> list[Row]:
    agent = f"cat >/dev/null\nexec {shlex.join([sys.executable, '-ISc', STREAM])}\n"
    world = OrkWorld(bench, agent=agent)
    names = [world.new_name() for _ in range(CROWD)]
    for name in names:
        world.ork("thread", "new", name, "--mode", "fast")
    logs = [Path(world.ork("thread", "log", name).json()["output"]) for name in names]

    def lines() -> list[int]:
        return [log.read_bytes().count(b"streamed line") if log.exists() else 0 for log in logs]

    bench.clock.hold()
    try:
        for name in names:
            world.ork("thread", "resume", name, "--detach")
        wait_until(lambda: all(lines()), "every agent prints")
        with Terminal(world, bench.ork) as terminal:
            terminal.record(2)
            began, before = time.perf_counter(), sum(lines())
            terminal.record(0.2)
            presses = walk(terminal, names)
            rate = (sum(lines()) - before) / (time.perf_counter() - began) / CROWD
    finally:
        for name in names:
            world.ork("thread", "pause", name)
    note(f"  each agent's log grew by {rate:.0f} lines a second")
    require(rate > 0.95 * LINES_A_SECOND, "ork kept up with the agents")
    require(
        any("streamed line" in screen.text() for _, screen in terminal.screens()), "the output is on screen"
    )
    taken = delays(terminal, presses)
    work = f"interface: key to frame, 99th percentile, {CROWD} agents printing"
    return [within(work, percentile(taken, 0.99), 16.7, f"median {median(taken):.1f}")]
