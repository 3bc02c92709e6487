"""Landing verified threads: against one merge at a time, and against another merge queue."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from ..fixtures import OrkWorld, claim
from ..programs import MERGETRAIN
from ..report import Row, against
from ..world import Bench, World, require

BATCH = 20
SUITE_SECONDS = 2
SUITE = f"sleep {SUITE_SECONDS}"
MERGETRAIN_SETTINGS = 'version: 2\nproject: {name: bench}\ngates: [{name: test, run: "true"}]\n'


def verified(world: OrkWorld, count: int) -> list[str]:
    return [world.verified_thread().stem for _ in range(count)]


def ship(world: OrkWorld, names: list[str]) -> float:
    ran = world.timed("ship", *names, "--authorize-push")
    world.require_landed(names)
    for name in names:
        world.ork("master", name, "--accept-index")
    world.rest()
    return ran.milliseconds


def batch(bench: Bench) -> list[Row]:
    rounds, plain = bench.clock.rounds or 3, World(bench)

    def prepare(_: int) -> tuple[OrkWorld, list[str]]:
        world = OrkWorld(bench, check=SUITE)
        return world, verified(world, BATCH)

    # Verifying each thread alone takes far longer than landing them all, and is mostly the suite's sleep.
    with ThreadPoolExecutor() as pool:
        prepared = list(pool.map(prepare, range(rounds)))

    def together() -> float:
        milliseconds = ship(*prepared.pop())
        require(milliseconds > SUITE_SECONDS * 1000, "the suite ran on the merged result")
        return milliseconds

    def one_by_one() -> float:
        names = [plain.branch().name for _ in range(BATCH)]
        steps = [f"git merge -q --no-ff --no-edit {name}; {SUITE}; {claim(name)}" for name in names]
        ran = plain.run("sh", "-ec", "\n".join([*steps, "git push -q origin main"]))
        plain.require_landed(names)
        return ran.milliseconds

    figures = bench.clock.medians({"ork": together, "git, one by one": one_by_one}, rounds, warm_up=False)
    return [against(f"ship {BATCH} threads under a {SUITE_SECONDS}-second suite", figures, 12)]


def against_mergetrain(bench: Bench) -> list[Row]:
    ours, theirs = OrkWorld(bench), World(bench)
    theirs.publish({".mergetrain.yaml": MERGETRAIN_SETTINGS, ".gitignore": ".mergetrain/\n"})

    def ork(count: int) -> float:
        return ship(ours, verified(ours, count))

    def mergetrain(count: int) -> float:
        trees = [theirs.branch() for _ in range(count)]
        for tree in trees:
            theirs.run(
                MERGETRAIN.path, "enqueue", "--task", tree.name, "--branch", tree.name, "--auto", cwd=tree
            )
        ran = theirs.run(MERGETRAIN.path, "daemon", "--once")
        theirs.require_landed([tree.name for tree in trees])
        theirs.git("pull", "-q", "--ff-only")
        return ran.milliseconds

    rows = []
    for count, work, rounds in (1, "land one thread", 7), (10, "land ten threads", 3):
        contenders = {"ork": partial(ork, count), "mergetrain": partial(mergetrain, count)}
        rows.append(against(work, bench.clock.medians(contenders, rounds), 3))
    return rows
