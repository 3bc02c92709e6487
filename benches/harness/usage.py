"""What a process and all its descendants use, read from /proc."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Usage:
    cpu_seconds: float = 0
    resident_mib: float = 0


def family(pid: int) -> Usage:
    usage, waiting = Usage(), [pid]
    while waiting:
        member = waiting.pop()
        # A child that ends meanwhile is counted with its parent the next time.
        with suppress(OSError):
            fields = Path(f"/proc/{member}/stat").read_text().rpartition(")")[2].split()
            reaped = (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
            # The id that clock_getcpuclockid(3) gives. It counts nanoseconds, where /proc counts ticks.
            usage.cpu_seconds += reaped + time.clock_gettime(~member << 3 | 2)
            usage.resident_mib += int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 2**20
            for children in Path(f"/proc/{member}/task").glob("*/children"):
                waiting += map(int, children.read_text().split())
    return usage
