"""The screens in a real pseudo-terminal of 80x24: how long until the last byte of an answer, and how many bytes."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from time import perf_counter

from inputs import write_cases
from measure import WORKBENCH, percentile_95, row, target

import workbench

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self): yield Static("Quit")
Empty().run()
"""
DOWN = "\x1b[B"
EXTRA_RUNS = 30


class Terminal:
    def __init__(self, *command, cwd):
        self.ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
        environment = os.environ | {
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "COLUMNS": "80",
            "LINES": "24",
        }
        started, seen = perf_counter(), b""
        self.child = subprocess.Popen(
            command, cwd=cwd, stdin=theirs, stdout=theirs, stderr=theirs, env=environment
        )
        os.close(theirs)
        while b"Quit" not in seen:
            seen += os.read(self.ours, 65536)
        self.switched = 0
        self.start_seconds = perf_counter() - started
        self.megabytes = (
            int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{self.child.pid}/status").read_text())[1])
            / 1024
        )

    def press(self, keys, quiet=0.08):
        """Milliseconds until the last byte that came before a quiet spell, and the bytes."""
        os.write(self.ours, keys.encode())
        started = last = perf_counter()
        size = 0
        while select.select([self.ours], [], [], quiet if size or not keys else 10)[0]:
            size += len(chunk := os.read(self.ours, 65536))
            last = perf_counter()
            if re.search(rb"\[[A-Z][a-z]{3,}\]", chunk) and self.switched < started:
                self.switched = last  # the new screen's tab is drawn
        self.switch_ms = 1000 * (self.switched - started)
        return 1000 * (last - started), size

    def close(self):
        self.child.kill()
        self.child.wait()
        os.close(self.ours)
        return self


def add_runs(folder):
    with workbench.Project(folder / "workbench.db") as project:
        for number in range(EXTRA_RUNS):
            workbench.run(project, write_cases(folder / f"small-{number}.jsonl", 20 + number))
        for name in ("new", "old"):
            workbench.run(project, folder / f"{name}.jsonl")


def session(folder):
    add_runs(folder)
    starts = [Terminal(WORKBENCH, cwd=folder).close() for _ in range(5)]
    found = {
        "first frame, ms": 1000 * median(t.start_seconds for t in starts),
        "first frame, MB": starts[0].megabytes,
    }
    terminal = Terminal(WORKBENCH, cwd=folder)
    terminal.press("", quiet=4)
    found["idle, bytes in 5 s"] = terminal.press("", quiet=5)[1]
    found["first opening of Cases, ms"] = terminal.press("2", quiet=1)[0]
    terminal.press("l", quiet=1)

    def repeated(name, keys, count):
        times, sizes = zip(
            *(terminal.press(key) for key in islice(cycle(keys), count)), strict=True
        )
        found[f"{name}, 95% in ms"], found[f"{name}, most bytes"] = percentile_95(times), max(sizes)

    repeated("cursor move", [DOWN], 80)
    queries = {
        "filter": ("f", DOWN * 2),
        "sort": ("s", DOWN * 2),
        "tag": ("t", DOWN),
        "search": ("/", "plan-77 "),
    }
    queries |= {"search, umlaut": ("/", "größe größe"), "filter, disputed": ("f", DOWN * 6)}
    for name, (key, choice) in queries.items():
        terminal.press(key, quiet=0.3), terminal.press(choice, quiet=0.3)
        found[f"{name}, ms"] = terminal.press("\r", quiet=1.5)[0]
        terminal.press("\x1b", quiet=1)
    found["opening Label, ms"] = terminal.press("3", quiet=1)[0]
    repeated("label", "pf", 60)
    switches = []
    for key, name in zip(
        "456782", ("Disputes", "Rubric", "Bias", "Compare", "Learn", "Cases again"), strict=True
    ):
        found[f"{name} with its figures, ms"] = terminal.press(key, quiet=2)[0]
        switches.append(terminal.switch_ms)
    found["slowest switch of screen, ms"] = max(switches)
    terminal.close()
    return found


def run(folders):
    empty = 1000 * median(
        Terminal(sys.executable, "-c", EMPTY_APP, cwd=".").close().start_seconds for _ in range(5)
    )
    found = [session(folder) for folder in folders.values()]
    row(f"\nScreens, with {EXTRA_RUNS} more runs", *(f"{size:,} cases" for size in folders))
    for name in found[0]:
        row(name, *(f"{figures[name]:,.0f}" for figures in found))
    large = found[-1]
    target(
        f"first frame within 3 times an empty app's {empty:.0f} ms",
        large["first frame, ms"] <= 3 * empty,
    )
    target("under 120 MB", large["first frame, MB"] < 120)
    target("a label within 30 ms", large["label, 95% in ms"] <= 30)
    target("a move within 16 ms", large["cursor move, 95% in ms"] <= 16)
    slow = [
        name
        for name, ms in large.items()
        if name.endswith(", ms") and "frame" not in name and ms > 150
    ]
    target(
        f"a screen, filter or search within 150 ms{': not ' * bool(slow)}{'; '.join(slow)}",
        not slow,
    )
    target("idle sends nothing", large["idle, bytes in 5 s"] == 0)
    target(
        "a move or label sends at most 5 KB",
        max(large["label, most bytes"], large["cursor move, most bytes"]) <= 5120,
    )
