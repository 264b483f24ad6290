"""Timing a process, and printing figures against their targets."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import NamedTuple

# An installed program keeps its compiled modules, so every tool is timed with them.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

WORKBENCH = str(Path(sys.executable).with_name("workbench"))


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float
    output: str


def process(*command, cwd=None, codes=(0,), env=None):
    """From start to exit."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = perf_counter()
        child = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            stdout=output,
            stderr=errors,
            env=os.environ | (env or {}),
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = perf_counter() - started, os.waitstatus_to_exitcode(status)
        output.seek(0), errors.seek(0)
        if child.returncode not in codes:
            sys.exit(f"{command} exited with {child.returncode}:\n{errors.read()[-2000:]}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())


def middle(costs):
    return Cost(*(median(column) for column in list(zip(*costs, strict=True))[:3]), costs[0].output)


def percentile_95(values):
    return sorted(values)[round(0.95 * (len(values) - 1))]


def row(name, *cells):
    print(f"{name:34}" + "".join(f"{cell:>20}" for cell in cells), flush=True)


def target(what, is_met):
    print(f"  {'met   ' if is_met else 'MISSED'}  {what}", flush=True)
