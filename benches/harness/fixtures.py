"""Worlds that are set up for ork, and for its peers."""

import json
from functools import cache
from pathlib import Path

from .programs import AGENT_WORKTREE
from .world import FILES, Bench, Ran, Word, World, require, wait_until, write

CROWD = 50
DIRTY = 10


class OrkWorld(World):
    """ork with its default settings, so that agents, claims and checks are confined."""

    def __init__(self, bench: Bench, check: str = "true", agent: str = "", files: int = FILES) -> None:
        super().__init__(bench, files)
        manifest = {
            "base": "main",
            "ship": "push",
            "parallel": CROWD,
            "verify": {"test": check},
            "runtime": {"name": "command", "command": "sh agent.sh"},
        }
        self.publish({"orkastery.yaml": json.dumps(manifest), "agent.sh": agent})
        bench.cleanup.callback(self.rest)

    def ork(self, *words: Word) -> Ran:
        return self.run(self.bench.ork, "--json", *words)

    def rest(self) -> None:
        """Waits for the pool to leave."""
        wait_until(lambda: not (self.repo / ".git/ork/pool.addr").exists(), "ork's pool ends")

    def timed(self, *words: Word) -> Ran:
        """The command pays for starting its pool, and the pool takes no time from the next contender."""
        self.rest()
        ran = self.ork(*words)
        self.rest()
        return ran

    def claimed_thread(self) -> Path:
        """A thread with one commit and one instant claim. Its name is that of the file that is returned."""
        name = self.new_name()
        tree = Path(self.ork("thread", "new", name, "--mode", "fast").json()["thread"]["worktree"])
        self.change(tree, name)
        self.ork("claims", "add", name, f"{name}.txt", "--claim", "it is there", "--verify", claim(name))
        return tree / f"{name}.txt"

    def verified_thread(self) -> Path:
        file = self.claimed_thread()
        self.ork("verify", file.stem)
        return file


def claim(name: str) -> str:
    return f"grep -q {name} {name}.txt"


class PeerWorld(World):
    """Has what workmux needs: its settings, and a tmux server on a private socket."""

    def __init__(self, bench: Bench, files: int = FILES) -> None:
        super().__init__(bench, files)
        write(self.home / ".config/workmux/config.yaml", "nerdfont: false\nauto_update_check: false\n")
        tmux: list[Word] = ["tmux", "-S", self.root / "tmux", "-f", "/dev/null"]
        self.run(*tmux, "new-session", "-d", "-x", "200", "-y", "60")
        bench.cleanup.callback(self.run, *tmux, "kill-server")
        address = self.run(*tmux, "display-message", "-p", "#{socket_path},#{pid},0 #{pane_id}").output
        self.env["TMUX"], self.env["TMUX_PANE"] = address.split()

    def tree_of(self, branch: str) -> Path:
        tree = self.git("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}").strip()
        require(tree, f"{branch} has a worktree")
        return Path(tree)


def names_in(text: str) -> int:
    """How many of the crowd's names the text shows."""
    return sum(f"task-{number:03}" in text for number in range(1, CROWD + 1))


def age(world: World, changed: list[Path]) -> None:
    """Leaves every tree one commit behind, and some dirty."""
    world.publish({"later.txt": "later\n"})
    for file in changed[:DIRTY]:
        file.write_text("not committed\n")


@cache
def ork_crowd(bench: Bench) -> OrkWorld:
    world = OrkWorld(bench)
    age(world, [world.verified_thread() for _ in range(CROWD)])
    world.rest()
    return world


@cache
def peer_crowd(bench: Bench) -> PeerWorld:
    """agent-worktree makes the trees, because it lists only its own."""
    world = PeerWorld(bench)
    names = [world.new_name() for _ in range(CROWD)]
    for name in names:
        world.run(AGENT_WORKTREE.path, "new", name)
        world.change(world.tree_of(name), name)
    age(world, [world.tree_of(name) / f"{name}.txt" for name in names])
    # Git reads every file again while an index is no newer than its files.
    for name in names:
        world.git("status", "--short", cwd=world.tree_of(name))
    return world
