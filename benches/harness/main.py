"""Builds and installs while there is a network, then runs the cases without one."""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from . import programs, report
from .cases import CASES
from .timing import Clock
from .world import Bench, Failure


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/run", description="Measures ork beside its peers.")
    parser.add_argument("names", nargs="*", metavar="CASE", help=f"{', '.join(CASES)}; all by default")
    parser.add_argument("--ork", type=Path, help="measure this binary, and build none")
    parser.add_argument(
        "--ork-temporal", type=Path, help="the same, for the case that needs the feature `temporal`"
    )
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
    for binary in filter(None, (args.ork, args.ork_temporal)):
        if not os.access(binary, os.X_OK):
            parser.error(f"{binary} is not a program")
    return args


def without_network() -> list[str]:
    """The prefix that leaves a command only loopback, since some peers look for updates."""
    prefix = ["unshare", "--net"] + (["--map-current-user", "--keep-caps"] if os.geteuid() else [])
    prefix += ["sh", "-c", 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"', "sh"]
    if subprocess.run([*prefix, "true"], check=False, capture_output=True).returncode == 0:
        return prefix
    report.note("`unshare --net` does not work here, so the peers keep the network")
    return []


def measure(names: list[str], ork: Path, ork_temporal: Path, clock: Clock) -> int:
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
                    case = CASES[name]
                    rows += case.measure(replace(bench, ork=ork_temporal) if case.with_temporal else bench)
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
        return measure(names, args.ork, args.ork_temporal, Clock(args.rounds, args.lock))
    try:
        ork = args.ork.resolve() if args.ork else programs.build_ork()
        needs_temporal = not args.ork and any(CASES[name].with_temporal for name in names)
        ork_temporal = args.ork_temporal or (
            programs.build_ork("--features", "temporal") if needs_temporal else ork
        )
        for name in names:
            for needed in CASES[name].needs:
                needed.install()
        binaries = ["--ork", str(ork), "--ork-temporal", str(ork_temporal.resolve())]
        command = [*without_network(), sys.executable, *sys.argv, "--offline", *binaries]
    except (OSError, subprocess.CalledProcessError) as error:
        report.note(f"cannot get the programs ready: {error}")
        return 1
    os.execvp(command[0], command)
