"""Interleaves the contenders' rounds, so that a drift in the machine's speed reaches all alike."""

import fcntl
import math
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median
from typing import TypeVar

from .report import amount, note

T = TypeVar("T")

# After this many seconds, the jobs that wait for the lock get a turn between two samples.
LONGEST_HOLD = 45


class Clock:
    def __init__(self, rounds: int | None, lock: Path | None) -> None:
        self.rounds = rounds
        self.lock = lock.open("a") if lock else None
        self.held_since: float | None = None

    def hold(self) -> None:
        """Makes the machine quiet: no job that shares the lock, and no fixture still on its way to the disk."""
        if self.lock and self.held_since and time.monotonic() - self.held_since > LONGEST_HOLD:
            self.release()
            time.sleep(0.1)
        if self.held_since is None:
            os.sync()
            if self.lock:
                fcntl.flock(self.lock, fcntl.LOCK_EX)
            self.held_since = time.monotonic()

    def release(self) -> None:
        if self.lock:
            fcntl.flock(self.lock, fcntl.LOCK_UN)
        self.held_since = None

    def samples(
        self, contenders: Mapping[str, Callable[[], T]], rounds: int, warm_up: bool
    ) -> dict[str, list[T]]:
        """Each round begins with a different contender."""
        names = list(contenders)
        taken: dict[str, list[T]] = {name: [] for name in names}
        for number in range((self.rounds or rounds) + warm_up):
            first = number % len(names)
            for name in names[first:] + names[:first]:
                self.hold()
                taken[name].append(contenders[name]())
        return {name: values[warm_up:] for name, values in taken.items()}

    def medians(
        self, contenders: Mapping[str, Callable[[], float]], rounds: int, warm_up: bool = True
    ) -> dict[str, float]:
        taken = self.samples(contenders, rounds, warm_up)
        for name, values in taken.items():
            note(
                f"  {name}: {amount(min(values), 'ms')} to {amount(max(values), 'ms')} in {len(values)} rounds"
            )
        return {name: median(values) for name, values in taken.items()}


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[math.ceil(share * len(values)) - 1]
