"""Builds and installs while there is a network, then runs the cases without one."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from . import programs, report
from .cases import CASES
from .timing import Clock
from .world import Bench, Failure


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/run", description="Measures ork beside its peers.")
    parser.add_argument("names", nargs="*", metavar="CASE", help=f"{', '.join(CASES)}; all by default")
    parser.add_argument("--ork", type=Path, help="measure this binary, and build none")
    parser.add_argument("--rounds", type=int, help="rounds of each case, in place of its own number")
    parser.add_argument(
        "--lock", type=Path, help="hold this file's flock while timing, to keep other jobs away"
    )
    parser.add_argument("--offline", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    for name in args.names:
        if name not in CASES:
            parser.error(f"there is no case `{name}`; choose from {', '.join(CASES)}")
    if args.rounds is not None and args.rounds < 1:
        parser.error("--rounds must be at least 1")
    if args.ork and not os.access(args.ork, os.X_OK):
        parser.error(f"{args.ork} is not a program")
    return args


def without_network() -> list[str]:
    """The prefix that takes the network from a command, since some peers look for updates."""
    prefix = ["unshare", "--net"] + (["--map-current-user"] if os.geteuid() else [])
    if subprocess.run([*prefix, "true"], check=False, capture_output=True).returncode == 0:
        return prefix
    report.note("`unshare --net` does not work here, so the peers keep the network")
    return []


def measure(names: list[str], ork: Path, clock: Clock) -> int:
    rows: list[report.Row] = []
    failed = False
    # Homes are on a disk, which /tmp need not be.
    programs.CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="fixtures-", dir=programs.CACHE) as folder:
        bench = Bench(Path(folder).resolve(), ork, clock)
        try:
            for name in names:
                report.note(f"case {name}")
                try:
                    rows += CASES[name].measure(bench)
                except Failure as failure:
                    report.note(f"case {name} has no result: {failure}")
                    failed = True
        finally:
            clock.release()
            bench.cleanup.close()
    print(report.machine(), report.table(rows), sep="\n\n")
    return int(failed)


def main() -> int:
    args = arguments()
    names = args.names or list(CASES)
    if args.offline:
        return measure(names, args.ork, Clock(args.rounds, args.lock))
    try:
        ork = args.ork.resolve() if args.ork else programs.build_ork()
        for name in names:
            for peer in CASES[name].peers:
                peer.install()
        command = [*without_network(), sys.executable, *sys.argv, "--offline", "--ork", str(ork)]
    except (OSError, subprocess.CalledProcessError) as error:
        report.note(f"cannot get the programs ready: {error}")
        return 1
    os.execvp(command[0], command)
