"""Every case, by the name that `benches/run` takes."""

from collections.abc import Callable
from dataclasses import dataclass

from ..programs import AGENT_WORKTREE, CCMANAGER, MERGETRAIN, TEMPORAL, WORKMUX, WORKTRUNK, Peer
from ..projects import FASTIFY_CORS, HEXYL, Project
from ..report import Row
from ..world import Bench
from . import auto, gate, growth, history, landing, lists, mcp, question, second, tui, workers, workspace


@dataclass(frozen=True)
class Case:
    measure: Callable[[Bench], list[Row]]
    needs: tuple[Peer | Project, ...] = ()
    with_temporal: bool = False


CASES = {
    "batch": Case(landing.batch),
    "question": Case(question.measure),
    "tui": Case(tui.at_rest, (WORKMUX, CCMANAGER, AGENT_WORKTREE)),
    "keys": Case(tui.under_load),
    "list": Case(lists.measure, (WORKMUX, WORKTRUNK, AGENT_WORKTREE)),
    "mcp": Case(mcp.measure),
    "history": Case(history.measure),
    "growth": Case(growth.measure),
    "workspace": Case(workspace.measure, (WORKMUX, WORKTRUNK, AGENT_WORKTREE)),
    "large-workspace": Case(workspace.large, (WORKMUX, WORKTRUNK, AGENT_WORKTREE)),
    "land": Case(landing.against_mergetrain, (MERGETRAIN,)),
    "auto": Case(auto.measure),
    "gate": Case(gate.measure),
    "rust": Case(second.rust, (HEXYL,)),
    "node": Case(second.node, (FASTIFY_CORS,)),
    "workers": Case(workers.measure, (TEMPORAL,), with_temporal=True),
}
