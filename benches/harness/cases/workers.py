"""Verification on workers: what a job costs over a local one, and what more workers gain."""

import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from ..fixtures import OrkWorld
from ..programs import TEMPORAL
from ..report import Row, against, amount
from ..world import FILES, Bench, Word, World, require, wait_until

QUEUE = 8
SLEEP_SECONDS = 5


def background(world: World, *words: Word, cwd: Path | None = None) -> Path:
    """Runs until the benchmark ends. Returns the file that has its output."""
    output = world.root / f"{world.new_name()}.log"
    with output.open("w") as file:
        process = subprocess.Popen(
            words, cwd=cwd or world.repo, env=world.env, stdin=subprocess.DEVNULL, stdout=file, stderr=file
        )
    world.bench.cleanup.callback(process.wait)
    world.bench.cleanup.callback(process.terminate)
    return output


def serve(bench: Bench) -> str:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    options = ["--headless", "--ip", "127.0.0.1", "--port", port]
    output = background(World(bench, files=0), TEMPORAL.path, "server", "start-dev", *options)
    wait_until(lambda: f":{port}\n" in output.read_text(), "Temporal's server starts")
    return f"127.0.0.1:{port}"


class Fleet(OrkWorld):
    """A conductor with one-slot workers, each in a clone and a home of its own."""

    def __init__(self, bench: Bench, server: str, size: int, check: str, files: int = FILES) -> None:
        super().__init__(bench, check, files=files)
        self.ork("worker", "setup", server)
        self.outputs = [self.hire(server) for _ in range(size)]

    def hire(self, server: str) -> Path:
        world = World(self.bench, files=0)
        clone, token = world.root / "clone", self.ork("worker", "token").json()["token"]
        world.git("clone", "-q", "--no-local", self.remote, clone)
        join = 'echo "$1" | "$0" worker setup "$2" --join'
        world.run("sh", "-c", join, self.bench.ork, token, server, cwd=clone)
        output = background(world, self.bench.ork, "--json", "worker", cwd=clone)
        wait_until(lambda: '"ready"' in output.read_text(), "the worker is ready")
        return output

    def jobs(self) -> list[int]:
        return [output.read_text().count('"event":"ended"') for output in self.outputs]


def verify_one(world: OrkWorld) -> float:
    return world.timed("verify", world.claimed_thread().stem).milliseconds


def cost(bench: Bench, server: str) -> Row:
    remote, local = Fleet(bench, server, 1, "true"), OrkWorld(bench)
    counts: list[int] = []

    def on_worker() -> float:
        before = sum(remote.jobs())
        milliseconds = verify_one(remote)
        counts.append(sum(remote.jobs()) - before)
        return milliseconds

    figures = bench.clock.medians({"ork": on_worker, "local": partial(verify_one, local)}, rounds=9)
    require(len(set(counts[1:])) == 1 and counts[-1], "the worker ran the same jobs in each round")
    extra = amount((figures["ork"] - figures["local"]) / counts[-1], "ms")
    work = f"a verification of {counts[-1]} instant jobs on a worker"
    own = f"{amount(figures['ork'], 'ms')} ({extra} more a job)"
    return Row(work, own, f"local {amount(figures['local'], 'ms')}", "", "", None)


def scaling(bench: Bench, server: str) -> Row:
    # The workers share this machine's cores, so they get no files to clean: only the scheduling should count.
    four, one = (Fleet(bench, server, size, f"sleep {SLEEP_SECONDS}", files=0) for size in (4, 1))

    def clear(fleet: Fleet) -> float:
        names, before = [fleet.claimed_thread().stem for _ in range(QUEUE)], fleet.jobs()
        fleet.rest()
        began = time.perf_counter()
        with ThreadPoolExecutor(QUEUE) as pool:
            list(pool.map(partial(fleet.ork, "verify"), names))
        seconds = time.perf_counter() - began
        require(seconds > QUEUE * SLEEP_SECONDS / len(before), "each worker ran one check at a time")
        require(all(now > then for now, then in zip(fleet.jobs(), before)), "every worker took jobs")
        return seconds * 1000

    # The baseline is computed once, and is not part of the queue.
    with ThreadPoolExecutor() as pool:
        list(pool.map(verify_one, (four, one)))
    contenders = {"ork": partial(clear, four), "one worker": partial(clear, one)}
    work = f"4 one-slot workers verify {QUEUE} threads under a {SLEEP_SECONDS}-second sleep"
    return against(work, bench.clock.medians(contenders, rounds=3, warm_up=False), 3)


def measure(bench: Bench) -> list[Row]:
    server = serve(bench)
    return [cost(bench, server), scaling(bench, server)]
