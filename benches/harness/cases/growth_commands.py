"""The command line, an area at a time. Each leaves the project fit for the next round."""

import time
from collections.abc import Iterator
from pathlib import Path

from ..world import require, write
from .growth_project import (
    CHANGED_FILES,
    CHANGED_LINES,
    CLAIMS,
    DECISIONS,
    FINISHED,
    LOG_LINES,
    NOTES,
    PAGES,
    PROFILES,
    WAITING,
    Project,
    Timed,
)


def state(name: str) -> str:
    return f'"state":"{name}"'


def fixed(project: Project) -> Iterator[Timed]:
    """Their job is the same in any project."""
    yield project.step("help", "ledger")
    yield project.step("man", ".TH")
    yield project.step("completions {bash}", "complete")
    yield project.step("modes", "#Classic")
    yield project.step("retry policy", "claims.failed")
    yield project.step("workflow schema", "steps")
    yield project.step("workflow show {vision}", "spawn")
    yield project.step("workflow eject {auto --as copy}", "copy.yaml")
    yield project.step("squad show {own1}", "own1")
    yield project.step("setup --show", "classic")
    yield project.step("setup {--mode classic --block plan --model other}", "other")
    yield project.step("init", "AGENTS.md")
    yield project.step("ci prepare --workflow", "ork-verify.yml")
    yield project.step("docs init {--ci}", "docs.yml")
    project.discard_edits()
    yield project.step("adapter list", "codex")
    yield project.step("adapter install {codex}", "SKILL.md")
    yield project.step("adapter uninstall {codex}", "SKILL.md")
    yield project.step("--json accounts list", '"accounts":[')
    yield project.step("--json sessions hitl", '"sessions":[')
    yield project.step("doctor", "orkastery.yaml")
    yield project.step("demo {--story}", "claim")


def overviews(project: Project) -> Iterator[Timed]:
    times = project.times
    last_waiting, last_finished = f"asks-{WAITING * times}", f"old-{FINISHED * times - 1}"
    yield project.step("thread list --all", last_finished)
    yield project.step("board", last_waiting)
    yield project.step("board --all", last_finished)
    yield project.step("--json stats", '"auto"')
    yield project.step("maestro", "Which separator?")
    yield project.step("questions", "Which separator?")
    yield project.step("decision list", f"choice {DECISIONS * times}")
    yield project.step("worktree list", last_waiting)
    yield project.step("workflow list", f"own{PROFILES * times}")
    yield project.step("workflow check", f"own{PROFILES * times}")
    yield project.step("squad list", f"own{PROFILES * times}")
    yield project.step("--json ledger verify", '"head":')
    yield project.step("ledger export", last_finished)

    began = time.perf_counter()
    with project.start(project.bench.ork, "--json", "monitor") as monitor:
        first = next(iter(monitor.stdout or []), "")
        milliseconds = (time.perf_counter() - began) * 1000
        monitor.kill()
    require("Which separator?" in first, "the monitor shows the questions")
    yield "`monitor`, to its first line", milliseconds


def one_thread(project: Project) -> Iterator[Timed]:
    times = project.times
    last_claim = f"claim {CLAIMS * times} holds"
    yield project.step("thread show {asks-1}", "Which separator?")
    yield "`thread show`, of the big thread", project.step("thread show big", last_claim)[1]
    yield project.step("thread log {big}", f"printed line {LOG_LINES * times} ")
    yield project.step("thread diff {big}", f"value_{CHANGED_FILES * times} = {CHANGED_LINES}")
    yield project.step("thread path {big}", str(project.home))
    yield project.step("thread wait {old-1}", "shipped")
    yield project.step("phase list {big}", "CHECK")
    yield project.step("claims list {big}", last_claim)
    yield project.step("retry plan {big}", "human.pending")
    yield project.step("gate request {big}", "claim 1 holds")
    # Untimed, it takes the project's files out of the proving trees.
    project.ork("verify", "big")
    yield "`verify`, by claims", project.step("verify big", last_claim)[1]


def steering(project: Project) -> Iterator[Timed]:
    """A small thread, from its start to its score. `{@}` stands for its name."""
    name = project.new_name()

    def step(line: str, shows: str) -> Timed:
        return project.step(line.replace("@", name), shows)

    yield step("thread new {@ --mode fast}", name)
    yield step("--json phase run {@ GO}", '"added":1')
    yield step("verify {@} --baseline", "passed")
    yield "`verify`, by files", step("verify @", "it is there")[1]
    yield step("--json claims add {@ @.txt --claim mine --verify true}", "mine")
    yield step("claims drop {@ 2}", "2")
    yield step("--json claims waive {@}", '"ok":true')
    yield step("thread exec {@ -- ls}", f"{name}.txt")
    yield step("thread attach {@} --shell", name)
    yield step("--json thread pause {@}", state("paused"))
    yield step("thread after {@ big}", "big")
    project.ork("thread", "after", name, "big", "--remove")
    yield step("--json thread drop {@}", state("dropped"))
    yield step("--json thread restore {@}", state("paused"))
    yield step("thread say {@ again}", name)
    yield step("--json thread resume {@} --detach", state("running"))
    yield step("decision record {@ --what commas --why usual}", "commas")
    yield step("--json decision overturn {@ 1 tabs}", state("running"))
    yield step("ci prepare {@}", "1 claim")
    tree = Path(project.ork("thread", "path", name).json()["path"])
    yield project.step("ci verify", "it is there", cwd=tree)
    project.ork("thread", "pause", name)
    yield step("retry run {@} --detach", name)
    project.rest()
    asked = project.ork("gate", "request", name).json()["questions"][0]
    yield step(f"answer {{{asked['code']} a}}", name)
    project.rest()
    project.require_landed([name])
    yield step("master ask {@}", "0 to 5")
    yield step("master {@ --score 4 --why tidy}", "tidy")
    yield step("--json worktree gc", f"ork/{name}")

    project.git("switch", "-qC", "dev")
    project.change(project.repo, f"dev-{name}")
    project.git("switch", "-q", "main")
    yield step("merge", "shipped")
    project.require_landed([f"dev-{name}"])


def memory(project: Project) -> Iterator[Timed]:
    last = f"kind{NOTES * project.times}"
    yield project.step("memory list", last)
    yield project.step(f"memory list --for {{{last}}}", last)
    yield project.step("--json memory add {'Dates are in UTC'}", "UTC")
    added = project.ork("memory", "list", "--for", "UTC").json()["notes"][0]
    yield project.step(f"--json memory forget {{{added['id']}}}", "UTC")


def roadmap(project: Project) -> Iterator[Timed]:
    pages = PAGES * project.times
    yield project.step("docs verify", f"{pages} pages")
    yield project.step("docs sync --write", "README.md")
    project.discard_edits()
    yield project.step("roadmap status", f"Item {pages}")
    yield project.step("roadmap take {RM-001}", "RM-001")
    yield project.step("roadmap reservations", "RM-001")
    yield project.step("roadmap release {RM-001}", "RM-001")
    yield project.step("network join {--name here}", "here")
    yield project.step("--json network status", '"reachable":true')
    yield project.step("network leave", "left")


def checkout(project: Project) -> Iterator[Timed]:
    name, files = project.new_name(), CHANGED_FILES * project.times
    yield project.step("checkout hooks", "hooks.json")
    project.ork("checkout", "hooks", "--remove")
    for number in range(files):
        write(project.repo / f"src/{number // 50}/{number}.txt", f"{name}\n")
    yield project.step("--json checkout status", '"regions":')
    yield project.step("checkout blame {src/0/0.txt}", name)
    yield project.step("checkout check {true}", "passes")
    yield project.step(f"checkout publish {{me --title {name}}}", f"{files} files")
    project.ork("thread", "drop", name)
    yield project.step("checkout release {me}", "no region")
    project.discard_edits()
