"""Runs a program on a pseudo-terminal. Output is only stamped as it comes, and is interpreted afterwards."""

import codecs
import os
import re
import select
import signal
import termios
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import Self

from .world import Word, World, require

COLUMNS, ROWS = 200, 60
# A program may wait for its terminal to say what it is, where the cursor is, or what its background is.
REPLIES = {
    b"\x1b]11;?": b"\x1b]11;rgb:0000/0000/0000\x1b\\",
    b"\x1b[6n": b"\x1b[1;1R",
    b"\x1b[c": b"\x1b[?62c",
}
FRAME_END = b"\x1b[?25l"
TOKEN = re.compile(
    r"\x1b\[([0-?]*)[ -/]*([@-~])|\x1b\].*?(?:\x07|\x1b\\)|\x1b[^\[\]]|([^\x00-\x1f]+)|[^\x1b]", re.DOTALL
)


class Terminal:
    def __init__(self, world: World, *words: Word) -> None:
        self.program = Path(words[0]).name
        self.master, self.slave = os.openpty()
        termios.tcsetwinsize(self.slave, (ROWS, COLUMNS))
        self.chunks: list[tuple[float, bytes]] = []
        # The first terminal that a new session opens becomes its controlling one.
        streams = [(os.POSIX_SPAWN_OPEN, fd, os.ttyname(self.slave), os.O_RDWR, 0) for fd in range(3)]
        with chdir(world.repo):
            self.began = time.perf_counter()
            self.pid = os.posix_spawn(words[0], words, world.env, file_actions=streams, setsid=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.killpg(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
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
        ended = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        require(not ended, f"{self.program} goes on, after {self.chunks[-1:]}")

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

    def frames(self) -> Iterator[tuple[float, "Screen"]]:
        """The screen after each whole frame of a ratatui program, with the time of the frame's last byte."""
        screen, rest = Screen(), b""
        for arrived, chunk in self.chunks:
            *whole, rest = (rest + chunk).split(FRAME_END)
            for frame in whole:
                screen.feed(frame)
                yield arrived, screen


class Screen:
    """As much of a terminal as it takes to know which text is where."""

    def __init__(self) -> None:
        self.cells = [[" "] * COLUMNS for _ in range(ROWS)]
        self.row = self.column = 0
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
        if action == "H":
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
