"""Making a workspace: where a finished thread has left one, and where none has."""

from functools import partial
from pathlib import Path

from ..fixtures import OrkWorld, PeerWorld
from ..programs import AGENT_WORKTREE, WORKMUX, WORKTRUNK
from ..report import Row, against
from ..world import FILES, Bench, Word, World, require


def require_checkout(world: World, tree: Path) -> None:
    require(world.git("rev-parse", "HEAD", cwd=tree) == world.git("rev-parse", "main"), "the tree is at main")
    require(not world.git("status", "--porcelain", cwd=tree), "the tree is whole and clean")


def measure(bench: Bench, files: int = FILES, rounds: int = 9) -> list[Row]:
    used, unused, theirs = OrkWorld(bench, files=files), OrkWorld(bench, files=files), PeerWorld(bench, files)

    def ork(world: OrkWorld) -> float:
        name = world.new_name()
        world.publish({f"before-{name}.txt": "main has moved\n"})
        ran = world.timed("thread", "new", name, "--mode", "fast")
        tree = Path(ran.json()["thread"]["worktree"])
        require_checkout(world, tree)
        if world is used:
            world.change(tree, name)
            world.timed("thread", "drop", name)
        return ran.milliseconds

    def peer(*words: Word) -> float:
        name = theirs.new_name()
        ran = theirs.run(*words, name)
        require_checkout(theirs, theirs.tree_of(name))
        return ran.milliseconds

    contenders = {
        "steady": partial(ork, used),
        "cold": partial(ork, unused),
        "workmux": partial(peer, WORKMUX.path, "add", "--headless"),
        "worktrunk": partial(peer, WORKTRUNK.path, "switch", "--no-cd", "--create"),
        "agent-worktree": partial(peer, AGENT_WORKTREE.path, "new"),
    }
    peers = bench.clock.medians(contenders, rounds)
    steady, cold = peers.pop("steady"), peers.pop("cold")
    return [
        against(f"a workspace of {files:,} files, in steady use", {"ork": steady, **peers}, 2),
        against(f"a workspace of {files:,} files, from cold", {"ork": cold, **peers}, 1 / 1.1),
    ]


def large(bench: Bench) -> list[Row]:
    return measure(bench, files=50_000, rounds=3)
