"""Throw-away users and repositories, and the commands that run in them."""

import itertools
import json
import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .timing import Clock

Word = str | Path
FILES = 2_000
PATIENCE = 180


class Failure(Exception):
    """A contender did not do the work, so its time means nothing."""


def require(holds: object, what: str) -> None:
    if not holds:
        raise Failure(f"expected that {what}")


def wait_until(holds: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not holds():
        require(time.monotonic() < deadline, what)
        time.sleep(0.01)


@dataclass(eq=False)
class Bench:
    folder: Path
    ork: Path
    clock: Clock
    cleanup: ExitStack = field(default_factory=ExitStack)


@dataclass(frozen=True)
class Ran:
    milliseconds: float
    output: str

    def json(self) -> Any:
        return json.loads(self.output)


class World:
    """A user with an empty environment, and a repository whose `main` is pushed to a bare remote."""

    def __init__(self, bench: Bench, files: int = FILES) -> None:
        self.bench = bench
        self.root = Path(tempfile.mkdtemp(dir=bench.folder))
        self.home, self.repo, self.remote = self.root / "home", self.root / "repo", self.root / "remote.git"
        self.numbers = itertools.count(1)
        tools = [str(Path(found).parent) for name in ("git", "tmux") if (found := shutil.which(name))]
        self.env = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join(dict.fromkeys([*tools, "/usr/bin", "/bin"])),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/sh",
            "TERM": "xterm-256color",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        write(self.home / ".gitconfig", "[user]\nname = Owner\nemail = owner@example.com\n[gc]\nauto = 0\n")
        for number in range(files):
            lines = (f"line {line} of file {number}\n" for line in range(40))
            write(self.repo / f"src/{number // 50}/{number}.txt", "".join(lines))
        self.repo.mkdir(exist_ok=True)
        self.git("init", "-q", "-b", "main")
        self.git("init", "-q", "-b", "main", "--bare", self.remote)
        self.git("remote", "add", "origin", self.remote)
        self.publish({})
        self.git("repack", "-adq")

    def run(self, *words: Word, cwd: Path | None = None) -> Ran:
        began = time.perf_counter()
        with self.start(*words, cwd=cwd) as process:
            # `communicate(timeout=…)` polls for the exit, which would blur a time of a few milliseconds.
            watchdog = threading.Timer(PATIENCE, process.kill)
            watchdog.start()
            try:
                output, errors = process.communicate()
                milliseconds = (time.perf_counter() - began) * 1000
            finally:
                watchdog.cancel()
        if process.returncode:
            raise Failure(f"`{' '.join(map(str, words))}` exited {process.returncode}:\n{output}{errors}")
        return Ran(milliseconds, output)

    def start(self, *words: Word, cwd: Path | None = None) -> "subprocess.Popen[str]":
        pipe, null = subprocess.PIPE, subprocess.DEVNULL
        return subprocess.Popen(
            words, cwd=cwd or self.repo, env=self.env, stdin=null, stdout=pipe, stderr=pipe, text=True
        )

    def git(self, *words: Word, cwd: Path | None = None) -> str:
        return self.run("git", *words, cwd=cwd).output

    def commit(self, tree: Path, files: dict[str, str]) -> None:
        for name, text in files.items():
            write(tree / name, text)
        self.git("add", "-A", cwd=tree)
        self.git("commit", "--allow-empty", "-qm", f"Add {', '.join(files) or 'the sources'}", cwd=tree)

    def publish(self, files: dict[str, str]) -> None:
        self.commit(self.repo, files)
        self.git("push", "-qu", "origin", "main")

    def new_name(self) -> str:
        return f"task-{next(self.numbers):03}"

    def change(self, tree: Path, name: str) -> None:
        self.commit(tree, {f"{name}.txt": f"{name}\n"})

    def branch(self) -> Path:
        """A worktree, named like its branch, that is one commit ahead."""
        tree = self.root / "trees" / self.new_name()
        self.git("worktree", "add", "-qb", tree.name, tree, "main")
        self.change(tree, tree.name)
        return tree

    def require_landed(self, names: list[str]) -> None:
        landed = self.git("ls-tree", "--name-only", "main", cwd=self.remote).split()
        require(all(f"{name}.txt" in landed for name in names), "the remote's main holds every change")


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
