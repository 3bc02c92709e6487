"""Listing fifty threads, against the peers' lists of fifty worktrees."""

from collections.abc import Callable
from functools import partial

from ..fixtures import CROWD, names_in, ork_crowd, peer_crowd
from ..programs import AGENT_WORKTREE, WORKMUX, WORKTRUNK
from ..report import Row, against
from ..world import Bench, Word, World, require


def listing(world: World, *words: Word) -> float:
    ran = world.run(*words)
    require(names_in(ran.output) == CROWD, f"{words[0]} lists all {CROWD}")
    return ran.milliseconds


def measure(bench: Bench) -> list[Row]:
    ours, theirs = ork_crowd(bench), peer_crowd(bench)
    threads = ours.ork("thread", "list").json()["threads"]
    require(all(thread["stat"]["added"] == 1 for thread in threads), "ork's list has the size of each diff")

    def pulse() -> float:
        ran = ours.ork("pulse")
        require(ran.json()["ok"], "pulse answers")
        return ran.milliseconds

    contenders: dict[str, Callable[[], float]] = {
        "thread list": partial(listing, ours, bench.ork, "--json", "thread", "list"),
        "pulse": pulse,
        "workmux": partial(listing, theirs, WORKMUX.path, "list", "--json"),
        "worktrunk": partial(listing, theirs, WORKTRUNK.path, "list", "--format=json"),
        "agent-worktree": partial(listing, theirs, AGENT_WORKTREE.path, "ls"),
    }
    peers = bench.clock.medians(contenders, rounds=11)
    own = {command: peers.pop(command) for command in ("thread list", "pulse")}
    return [against(f"`{command}`, {CROWD} threads", {"ork": own[command], **peers}, 20) for command in own]
