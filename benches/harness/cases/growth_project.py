"""A project in which everything that can grow has a usual size, or a multiple of it."""

import itertools
import json
import re
import shlex
from pathlib import Path

from ..fixtures import OrkWorld
from ..world import Bench, require, wait_until, write
from . import history, question

FILES = 200
FINISHED = 100
WAITING = 5
NOTES = 50
PAGES = 20
# Workflows, and as many squads.
PROFILES = 2
# The thread `big` has these.
CLAIMS = 2
DECISIONS = 5
CHANGED_FILES = 20
CHANGED_LINES = 100
LOG_LINES = 2_000

# What was done, and in how many milliseconds.
Timed = tuple[str, float]

QUESTION = question.QUESTION | {"text": "Which separator?"}


def report(**fields: object) -> str:
    return f"echo '{json.dumps(fields)}'"


def agent(times: int) -> str:
    """A word of the request says what it does. With none, it adds a file named like its branch."""
    claims = [
        {"statement": f"claim {number} holds", "command": f"test -f big/{number}.py"}
        for number in range(1, CLAIMS * times + 1)
    ]
    decisions = [{"what": f"choice {number}", "why": "usual"} for number in range(1, DECISIONS * times + 1)]
    return f"""case $(cat) in
*PLEASE-ASK*) {report(questions=[QUESTION])} ;;
*PLEASE-WRITE*)
    mkdir -p big
    for file in $(seq {CHANGED_FILES * times}); do seq -f "value_$file = %g" {CHANGED_LINES} >big/$file.py; done
    seq -f 'printed line %g of the agent' {LOG_LINES * times}
    {report(summary="Written", claims=claims, decisions=decisions)} ;;
*)
    file=$(basename "$(git branch --show-current)").txt
    echo done >>$file
    echo '{{"summary": "Added", "claims": [{{"statement": "it is there", "command": "test -f '$file'"}}]}}' ;;
esac
"""


def item(number: int) -> str:
    """A roadmap page that names a source, waits for the page before it, and links to that."""
    earlier = max(number - 1, 1)
    after = f"after: [RM-{earlier:03}]\n" if earlier < number else ""
    facts = f"id: RM-{number:03}\nstatus: planned\nsources: [src/0/0.txt]\n{after}"
    return f"---\n{facts}---\n\n# Item {number}\n\nSee [another](RM-{earlier:03}.md).\n"


class Project(OrkWorld):
    def __init__(self, bench: Bench, times: int, finished: tuple[str, list[str]]) -> None:
        super().__init__(bench, agent=agent(times), files=0)
        self.times = times
        # These come before the files, since workspaces and claims each cost as much as their commit has files.
        for number in range(1, WAITING * times + 1):
            self.ork("run", "PLEASE-ASK #fast", "--name", f"asks-{number}", "--detach")
        self.ork("run", "PLEASE-WRITE #fast", "--name", "big", "--detach")
        wait_until(lambda: self.ork("questions").json()["open"] == WAITING * times + 1, "every thread asks")
        self.rest()
        self.add_files()
        self.add_history(*finished)
        for number in range(1, NOTES * times + 1):
            write(self.repo / f".git/ork/memory/{number}.md", f"Exports of kind{number} quote every field\n")
        require(len(self.ork("memory", "list").json()["notes"]) == NOTES * times, "the notes are kept")

    def step(self, line: str, shows: str, cwd: Path | None = None) -> Timed:
        """Times a command, which pays for starting its pool. Its label lacks `--json` and what is in braces."""
        self.rest()
        ran = self.run(self.bench.ork, *shlex.split(re.sub("[{}]", "", line)), cwd=cwd)
        require(shows in ran.output, f"`ork {line}` prints `{shows}`, in: {ran.output[:500]}")
        return f"`{re.sub(r'--json | {.*?}', '', line)}`", ran.milliseconds

    def discard_edits(self) -> None:
        self.git("checkout", "-q", ".")
        self.git("clean", "-qfd")

    def add_files(self) -> None:
        self.ork("docs", "init")
        files = {f"src/{n // 50}/{n}.txt": f"file {n}\n" * 40 for n in range(FILES * self.times)}
        files |= {f"docs/roadmap/RM-{n:03}.md": item(n) for n in range(1, PAGES * self.times + 1)}
        for number in range(1, PROFILES * self.times + 1):
            files[f".ork/workflows/own{number}.yaml"] = "steps: [{do: agent, phase: GO}, {do: ship}]\n"
            files[f".ork/squads/own{number}.yaml"] = "coders: 2\n"
        # `ork setup` adds only to a manifest that has a line for each key.
        manifest = json.loads((self.repo / "orkastery.yaml").read_text()) | {"integration": "dev"}
        files["orkastery.yaml"] = "".join(f"{key}: {json.dumps(value)}\n" for key, value in manifest.items())
        for name, text in files.items():
            write(self.repo / name, text)
        self.publish({})
        self.git("repack", "-adq")

    def add_history(self, template: str, bodies: list[str]) -> None:
        with history.ledger(self) as ledger:
            head = ledger.execute("SELECT seq, hash FROM events ORDER BY seq DESC LIMIT 1").fetchone()
            events = history.history(template, bodies, *head)
            kept = itertools.islice(events, FINISHED * self.times * len(bodies))
            ledger.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", kept)
            ledger.commit()
        self.ork("ledger", "verify")
