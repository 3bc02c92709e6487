"""Finds the functions that the interface runs, and names them to the linker in few patterns."""

import argparse
import itertools
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from . import programs
from .fixtures import ork_crowd
from .report import note
from .terminal import Terminal
from .timing import Clock
from .world import Bench, Failure, wait_until

SCRIPT = programs.PROJECT / "link/order.ld"
# One pattern stands for all functions with a prefix if this share of their bytes ran, or all but so many bytes.
SHARE = 0.98
SLACK = 100
HEAD = """/* Written by benches/order. Linux maps code 64 KiB at a time, so functions that lie scattered keep most of
   the program resident. These are the ones that the terminal interface runs until it idles.
   A stale list costs only memory. */
SECTIONS { .text.idle : { *(
.text.unlikely.*
.text._RN*_3ork3tui*
"""
TAIL = ") } } INSERT BEFORE .text;\n"


@dataclass(frozen=True, order=True)
class Function:
    words: list[str]
    size: int
    ran: bool


def traced(ork: Path, valgrind: str) -> set[str]:
    """The symbols that run from the start to the list of fifty threads."""
    programs.CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="fixtures-", dir=programs.CACHE) as folder:
        bench, trace = Bench(Path(folder).resolve(), ork, Clock(None, None)), Path(folder) / "trace"
        options = ["-q", "--tool=callgrind", "--demangle=no", "--compress-strings=no"]
        with (
            bench.cleanup,
            Terminal(ork_crowd(bench), valgrind, *options, f"--callgrind-out-file={trace}", ork) as terminal,
        ):
            terminal.record(20)
            terminal.press(b"q")
            with suppress(Failure):
                terminal.record(10)
            wait_until(lambda: "\ntotals:" in trace.read_text(), "valgrind writes its trace")
        return set(re.findall(r"^fn=([^'\n]+)", trace.read_text(), re.MULTILINE))


def words_of(symbol: str) -> list[str]:
    """Without the crates' hashes, which change with the compiler and the dependencies."""
    symbol = re.sub(r"Cs[0-9A-Za-z]+_", lambda crate: "Cs" + "?" * (len(crate[0]) - 2), symbol)
    return re.findall(r"[^a-z]*[a-z]+|[^a-z]+$", symbol)


def functions(ork: Path, ran: set[str]) -> list[Function]:
    table = subprocess.run(["nm", "-S", "--defined-only", ork], check=True, capture_output=True, text=True)
    rows = [row for row in map(str.split, table.stdout.splitlines()) if len(row) == 4 and row[2] in "tTwW"]
    # Equal functions are merged, and the trace has only one of their names.
    addresses = {address for address, _, _, symbol in rows if symbol in ran}
    return sorted(Function(words_of(symbol), int(size, 16), at in addresses) for at, size, _, symbol in rows)


def prefixes(group: list[Function], depth: int = 0) -> Iterator[str]:
    """The functions of the group share their first `depth` words."""
    whole, ran = sum(f.size for f in group), sum(f.size for f in group if f.ran)
    if not ran:
        return
    if ran >= SHARE * whole or whole - ran <= SLACK or all(len(f.words) <= depth for f in group):
        yield "".join(group[0].words[:depth])
        return
    for _, part in itertools.groupby(group, lambda f: f.words[depth : depth + 1]):
        yield from prefixes(list(part), depth + 1)


def main() -> int:
    parser = argparse.ArgumentParser(prog="benches/order", description=__doc__)
    parser.add_argument("--ork", type=Path, help="a release build with its symbols; by default one is built")
    given = parser.parse_args().ork
    valgrind = shutil.which("valgrind")
    if not valgrind:
        parser.error("valgrind is not installed")
    ork = given.resolve() if given else programs.build_ork("--", "-Cstrip=none")
    found = list(prefixes(functions(ork, traced(ork, valgrind))))
    if not found:
        parser.error(f"{ork} has no symbols")
    SCRIPT.write_text(HEAD + "".join(f".text.{prefix}*\n" for prefix in found) + TAIL)
    note(f"wrote {len(found)} patterns to {SCRIPT}")
    return 0
