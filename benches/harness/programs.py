"""The programs under test: ork's release build, and the pinned peers in a cache folder."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .report import note

PROJECT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ork-bench"


def build_ork(*options: str) -> Path:
    """Returns a copy, since a build with other options replaces the binary."""
    build = ["cargo", "rustc", "--bin=ork", "--release", "--locked", "--message-format=json-render-diagnostics"]
    build += options
    messages = subprocess.run(build, cwd=PROJECT, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    built = next(path for line in reversed(messages) if (path := json.loads(line).get("executable")))
    folder = CACHE / "-".join(["ork", *(option.lstrip("-") for option in options)])
    folder.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(built, folder))


@dataclass(frozen=True)
class Peer:
    name: str
    version: str
    installer: Literal["cargo", "conda", "npm", "pip"]
    package: str
    program: str
    flags: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return CACHE / f"{self.name}-{self.version}"

    @property
    def path(self) -> Path:
        package = self.folder / "node_modules" / self.package if self.installer == "npm" else self.folder
        return package / "bin" / self.program

    def install(self) -> None:
        if self.path.exists():
            return
        note(f"installing {self.name} {self.version} in {self.folder}")
        folder, pinned = str(self.folder), f"{self.package}@{self.version}"
        commands = {
            "cargo": [["cargo", "install", "--locked", "--root", folder, *self.flags, pinned]],
            "conda": [
                ["micromamba", "create", "-qyp", folder, "-c", "conda-forge", pinned.replace("@", "=")]
            ],
            "npm": [["npm", "install", "--ignore-scripts", "--prefix", folder, pinned]],
            "pip": [
                [sys.executable, "-m", "venv", folder],
                [f"{folder}/bin/pip", "install", f"{self.package}=={self.version}"],
            ],
        }
        for command in commands[self.installer]:
            subprocess.run(command, check=True, stdout=sys.stderr)


WORKMUX = Peer("workmux", "0.1.278", "cargo", "workmux", "workmux")
WORKTRUNK = Peer("worktrunk", "0.67.0", "cargo", "worktrunk", "wt", ("--no-default-features", "--features=cli"))
AGENT_WORKTREE = Peer("agent-worktree", "0.13.6", "npm", "@nekocode/agent-worktree-linux-x64", "wt")
CCMANAGER = Peer("ccmanager", "4.4.3", "npm", "@kodaikabasawa/ccmanager-linux-x64", "ccmanager")
MERGETRAIN = Peer("mergetrain", "3.7.1", "pip", "mergetrain", "mergetrain")
TEMPORAL = Peer("temporal", "1.7.0", "conda", "temporalio-cli", "temporal")
