"""Rows of results, judged against their targets and printed as Markdown."""

import os
import platform
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    work: str
    ork: str
    others: str
    ratio: str
    target: str
    met: bool | None


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def amount(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def against(work: str, figures: dict[str, float], target: float, unit: str = "ms") -> Row:
    """Less is better. The ratio is the best other figure over ork's, and must reach `target`."""
    others = {name: figure for name, figure in figures.items() if name != "ork"}
    own, best = figures["ork"], min(others.values())
    listed = ", ".join(f"{name} {amount(figure, unit)}" for name, figure in others.items())
    ratio = f"{best / own:,.2f}×" if own else "∞"
    return Row(work, amount(own, unit), listed, ratio, f"{target:.2g}×", best >= target * own)


def within(work: str, milliseconds: float, limit: float, remark: str) -> Row:
    own = f"{amount(milliseconds, 'ms')} ({remark})"
    return Row(work, own, "", "", f"under {amount(limit, 'ms')}", milliseconds < limit)


def table(rows: list[Row]) -> str:
    lines = [["work", "ork", "compared with", "ratio", "target", "result"], ["---"] * 6]
    results = {True: "met", False: "**missed**", None: ""}
    lines += [[r.work, r.ork, r.others, r.ratio, r.target, results[r.met]] for r in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def machine() -> str:
    facts = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.split(": ")[1] for line in facts if line.startswith("model name")), platform.machine())
    git = subprocess.check_output(["git", "--version"], text=True).strip()
    return f"{os.cpu_count()} cores of {model}, Linux {platform.release()}, {git}"
