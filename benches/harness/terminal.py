"""Runs a program on a pseudo-terminal. Output is only stamped as it comes, and is interpreted afterwards."""

import codecs
import fcntl
import os
import re
import select
import signal
import subprocess
import termios
import time
from collections.abc import Iterator

from .world import Word, World, require

COLUMNS, ROWS = 200, 60
# A program may wait for its terminal to say what it is, where the cursor is, or what its background is.
REPLIES = {
    b"\x1b]11;?": b"\x1b]11;rgb:0000/0000/0000\x1b\\",
    b"\x1b[6n": b"\x1b[1;1R",
    b"\x1b[c": b"\x1b[?62c",
}
TOKEN = re.compile(
    r"\x1b\[([0-?]*)[ -/]*([@-~])|\x1b\].*?(?:\x07|\x1b\\)|\x1b[^\[\]]|([^\x00-\x1f]+)|[^\x1b]", re.S
)


class Terminal:
    def __init__(self, world: World, *words: Word) -> None:
        self.master, slave = os.openpty()
        termios.tcsetwinsize(slave, (ROWS, COLUMNS))
        self.chunks: list[tuple[float, bytes]] = []
        self.began = time.perf_counter()
        self.process = subprocess.Popen(
            words,
            cwd=world.repo,
            env=world.env,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        self.slave = slave

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)

    def record(self, seconds: float) -> None:
        deadline = time.perf_counter() + seconds
        while (left := deadline - time.perf_counter()) > 0:
            if select.select([self.master], [], [], left)[0]:
                chunk = os.read(self.master, 1 << 16)
                self.chunks.append((time.perf_counter(), chunk))
                for query, reply in REPLIES.items():
                    if query in chunk:
                        os.write(self.master, reply)
        require(self.process.poll() is None, f"{self.process.args!r} goes on, after {self.chunks[-1:]}")

    def press(self, key: bytes) -> float:
        pressed = time.perf_counter()
        os.write(self.master, key)
        return pressed

    def screens(self) -> Iterator[tuple[float, "Screen"]]:
        """The screen after each piece of output, with the time at which that came."""
        screen = Screen()
        for arrived, chunk in self.chunks:
            screen.feed(chunk)
            yield arrived, screen


class Screen:
    """As much of a terminal as it takes to know which text is where."""

    def __init__(self) -> None:
        self.cells = [[" "] * COLUMNS for _ in range(ROWS)]
        self.row = self.column = 0
        self.is_mid_frame = False
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.unread = ""

    def text(self, rows: int = ROWS) -> str:
        return "\n".join("".join(row) for row in self.cells[:rows])

    def feed(self, chunk: bytes) -> None:
        text, position = self.unread + self.decoder.decode(chunk), 0
        while token := TOKEN.match(text, position):
            position = token.end()
            if token[2]:
                self.control(token[1], token[2])
            elif token[3]:
                shown = token[3][: COLUMNS - self.column]
                self.cells[self.row][self.column : self.column + len(shown)] = shown
                self.column += len(shown)
            elif token[0] == "\r":
                self.column = 0
            elif token[0] == "\n" and self.row < ROWS - 1:
                self.row += 1
            elif token[0] == "\n":
                self.cells = [*self.cells[1:], [" "] * COLUMNS]
        self.unread = text[position:]

    def control(self, parameters: str, action: str) -> None:
        if parameters == "?2026" and action in "hl":
            self.is_mid_frame = action == "h"
        elif action == "H":
            row, _, column = parameters.partition(";")
            self.row, self.column = min(int(row or 1), ROWS) - 1, min(int(column or 1), COLUMNS) - 1
        elif action == "A":
            self.row = max(self.row - int(parameters or 1), 0)
        elif action == "G":
            self.column = min(int(parameters or 1), COLUMNS) - 1
        elif action == "K":
            start = 0 if parameters == "2" else self.column
            self.cells[self.row][start:] = " " * (COLUMNS - start)
        elif action == "J" and parameters == "2":
            self.cells = [[" "] * COLUMNS for _ in range(ROWS)]
