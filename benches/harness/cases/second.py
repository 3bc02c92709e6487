"""The second thread's verification in a real project, against a fresh worktree with a cold build."""

import json
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

from ..fixtures import OrkWorld
from ..projects import FASTIFY_CORS, HEXYL, Project
from ..report import Row, against, amount, note
from ..world import Bench, require


def measure(project: Project, language: str, bench: Bench) -> list[Row]:
    world = OrkWorld(bench, files=0)
    project.equip(world)
    shutil.copytree(project.source, world.repo, dirs_exist_ok=True)
    manifest = {"base": "main", "verify": {"test": project.check}, "worktree": {"setup": project.setup}}
    world.publish({"orkastery.yaml": json.dumps(manifest)})

    warm: list[float] = []

    def change(tree: Path, name: str) -> tuple[str, str]:
        changed = project.change(tree, name.replace("-", "_"))
        world.commit(tree, {})
        return changed

    def ork() -> float:
        name = world.new_name()
        tree = Path(world.ork("thread", "new", name, "--mode", "fast").json()["thread"]["worktree"])
        file, command = change(tree, name)
        world.ork("claims", "add", name, file, "--claim", "it has the function", "--verify", command)
        ran = world.timed("verify", name)
        (claim,), (check,) = ran.json()["claims"], ran.json()["checks"]
        require((claim["verdict"], check["verdict"]) == ("proven", "passed"), "the thread is verified")
        require(check["passed"], "the check ran tests")
        took = [amount(each, "ms") for each in (ran.milliseconds, claim["millis"], check["millis"])]
        note("  ork took {}, of which the claim with the change took {} and the check {}".format(*took))
        world.timed("thread", "drop", name)
        return ran.milliseconds

    def fresh() -> float:
        name, tree = world.new_name(), world.root / "fresh"
        world.git("worktree", "add", "-qb", name, tree, "main")
        _, command = change(tree, name)
        world.git("worktree", "remove", tree)
        lines = [f"git worktree add -q ../fresh {name}", "cd ../fresh", project.setup, command, project.check]
        ran = world.run("sh", "-ec", "\n".join(filter(None, lines)))
        _, command = change(tree, world.new_name())
        warm.append(world.run("sh", "-ec", f"{command}\n{project.check}", cwd=tree).milliseconds)
        world.git("worktree", "remove", "--force", tree)
        return ran.milliseconds

    # The first thread pays for the cold build and the baseline.
    ork()
    figures = bench.clock.medians({"ork": ork, "a fresh worktree": fresh}, rounds=3, warm_up=False)
    row = against(f"the second thread's verification, {language} ({project.name})", figures, 3)
    # Nothing that runs the claim and the check can beat running them once in a tree that is already built.
    least = median(warm)
    floor = f"a warm tree takes {amount(least, 'ms')}: {figures['a fresh worktree'] / least:.2f}×"
    return [replace(row, ratio=f"{row.ratio} ({floor})")]


rust = partial(measure, HEXYL, "Rust")
node = partial(measure, FASTIFY_CORS, "Node")
