"""From an agent's last line to the question's appearance in another process."""

import json
import re
import threading
import time
from functools import partial
from statistics import median

from ..fixtures import OrkWorld
from ..report import Row, within
from ..world import PATIENCE, Bench, Failure

QUESTION = {
    "title": "A choice",
    "text": "Which one, asked-at-%s?",
    "options": [{"label": "One", "consequence": "one"}, {"label": "Two", "consequence": "two"}],
    "recommended": "a",
    "why": "it is usual",
}
# It pauses so that the watcher is already waiting, and puts the time of asking into its question.
AGENT = f"""cat >/dev/null
sleep 0.3
printf '{json.dumps({"questions": [QUESTION]})}\\n' "$(date +%s%N)"
"""


def delay(world: OrkWorld, command: str) -> float:
    name = world.new_name()
    world.ork("run", name, "--mode", "fast", "--detach")
    words = ["monitor"] if command == "monitor" else ["thread", "log", "-f", name]
    with world.start(world.bench.ork, "--json", *words) as watcher:
        watchdog = threading.Timer(PATIENCE, watcher.kill)
        watchdog.start()
        try:
            for line in watcher.stdout or []:
                seen = time.time_ns()
                if asked := re.search(r"asked-at-(\d+)", line):
                    return (seen - int(asked[1])) / 1e6
            raise Failure(f"`ork {command}` ended without showing the question")
        finally:
            watchdog.cancel()
            watcher.kill()
            world.ork("thread", "drop", name)


def measure(bench: Bench) -> list[Row]:
    world = OrkWorld(bench, agent=AGENT)
    watchers = {command: partial(delay, world, command) for command in ("monitor", "thread log -f")}
    return [
        within(f"a question reaches `ork {command}`", median(delays), 100, f"slowest {max(delays):.0f}")
        for command, delays in bench.clock.samples(watchers, rounds=11, warm_up=False).items()
    ]
