"""Every command, tool and view that no other case times, in a usual project and in one ten times its size."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import Any

from ..report import Row, amount, note
from ..terminal import Terminal
from ..world import Bench, Failure, require
from . import growth_commands as commands
from . import history
from .growth_project import CHANGED_LINES, CLAIMS, LOG_LINES, WAITING, Project, Timed
from .mcp import Host

TIMES = 10
# A job that grows in step with the project takes ten times as long, give or take the noise of three rounds.
MOST = 15
ROUNDS = 3
ESCAPE = b"\x1b"


def tools(project: Project) -> Iterator[Timed]:
    host, name = Host(project), project.new_name()
    last_claim = f"claim {CLAIMS * project.times} holds"
    calls: list[tuple[str, dict[str, Any], str]] = [
        ("modes", {}, "#Classic"),
        ("maestro", {}, "Which separator?"),
        ("pulse", {}, f"{WAITING * project.times + 1} pending"),
        ("list", {}, f"asks-{WAITING * project.times}"),
        ("questions", {}, "Which separator?"),
        ("show", {"thread": "big"}, last_claim),
        ("diff", {"thread": "big"}, f"value_1 = {CHANGED_LINES}"),
        ("wait", {"thread": "big"}, last_claim),
        ("verify", {"thread": "big"}, last_claim),
        ("start", {"request": f"{name} #fast"}, name),
    ]
    host.reply("modes", {})
    for tool, arguments, shows in calls:
        project.rest()
        ran = host.reply(tool, arguments)
        require(shows in ran.output, f"the tool `{tool}` shows `{shows}`, in: {ran.output[:500]}")
        yield f"`{tool}` through MCP", ran.milliseconds
    project.rest()
    project.ork("thread", "drop", name)


def shown_after(terminal: Terminal, since: float, text: str) -> float:
    """The milliseconds until the screen has the text."""
    for _ in range(100):
        terminal.record(0.1)
        for arrived, screen in terminal.screens():
            if arrived > since and text in screen.text():
                return (arrived - since) * 1000
    raise Failure(f"the interface never shows `{text}`")


def views(project: Project) -> Iterator[Timed]:
    times = project.times
    # Each view with its keys, a text that only it shows, and the key that leads on to the next.
    visits = [
        ("the batch of questions", b"a", "it is usual", ESCAPE),
        ("the board", b"b", "Checking", ESCAPE),
        ("the statistics", b"s", "first try", ESCAPE),
        ("the roadmap", b"R", "Item 1", ESCAPE),
        ("the composer", b"n", "What do you want done?", ESCAPE),
        ("a filter, and the log that it finds", b"/big", f"printed line {LOG_LINES * times} ", b"\r"),
        ("a thread's diff", b"d", "value_1 = 1", ESCAPE),
    ]
    project.rest()
    with Terminal(project, project.bench.ork) as terminal:
        taken = [("interface: opening", shown_after(terminal, terminal.began, "asks-1"))]
        for view, keys, shows, onward in visits:
            terminal.record(0.1)
            *_, (_, before) = terminal.screens()
            require(shows not in before.text(), f"only {view} shows `{shows}`")
            taken.append((f"interface: {view}", shown_after(terminal, terminal.press(keys), shows)))
            terminal.press(onward)
    # Only now, since the other project's turn would come while this interface is open.
    yield from taken


AREAS = [
    commands.fixed,
    commands.overviews,
    commands.one_thread,
    commands.memory,
    commands.roadmap,
    tools,
    views,
    commands.steering,
    commands.checkout,
]


def row(work: str, samples: list[tuple[float, float]]) -> Row:
    usual, large = (median(size) for size in zip(*samples))
    figures = amount(large, "ms"), f"usual size {amount(usual, 'ms')}", f"{large / usual:.1f} times as long"
    return Row(f"{work}, at {TIMES} times the size", *figures, f"at most {MOST}", large <= MOST * usual)


def measure(bench: Bench) -> list[Row]:
    finished = history.finished_thread(bench)
    usual, large = Project(bench, 1, finished), Project(bench, TIMES, finished)
    samples: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for number in range(bench.clock.rounds or ROUNDS):
        note(f"  round {number + 1}")
        for area in AREAS:
            bench.clock.hold()
            # The two take turns at each step.
            for (work, short), (_, long) in zip(area(usual), area(large), strict=True):
                samples[work].append((short, long))
    return [row(work, pairs) for work, pairs in samples.items()]
