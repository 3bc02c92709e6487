"""Every case, by the name that `benches/run` takes."""

from collections.abc import Callable
from dataclasses import dataclass

from ..programs import AGENT_WORKTREE, CCMANAGER, MERGETRAIN, WORKMUX, WORKTRUNK, Peer
from ..report import Row
from ..world import Bench
from . import auto, gate, landing, lists, mcp, question, tui, workspace


@dataclass(frozen=True)
class Case:
    measure: Callable[[Bench], list[Row]]
    peers: tuple[Peer, ...] = ()


CASES = {
    "batch": Case(landing.batch),
    "question": Case(question.measure),
    "tui": Case(tui.at_rest, (WORKMUX, CCMANAGER, AGENT_WORKTREE)),
    "keys": Case(tui.under_load),
    "list": Case(lists.measure, (WORKMUX, WORKTRUNK, AGENT_WORKTREE)),
    "mcp": Case(mcp.measure),
    "workspace": Case(workspace.measure, (WORKMUX, WORKTRUNK, AGENT_WORKTREE)),
    "large-workspace": Case(workspace.large, (WORKMUX, WORKTRUNK, AGENT_WORKTREE)),
    "land": Case(landing.against_mergetrain, (MERGETRAIN,)),
    "auto": Case(auto.measure),
    "gate": Case(gate.measure),
}
