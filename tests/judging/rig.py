"""What the tests of judges and apps share."""

import json
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

from workbench import Project, results

PASS = '{"reason": "Fine.", "verdict": "pass"}'
NO_CASE = -1  # for a request that only tests the server
KEY = "sk-test-0123456789abcdef"


def cases(number, **fields):
    """A file of cases, of which the fake passes the even ones."""
    records = [
        {
            "id": f"c{n}",
            "input": f"Question {n}?",
            "reference": "four hours",
            "output": f"{said} hours, case {n}.",
        }
        | fields
        for n in range(number)
        for said in ["Nine" if n % 2 else "Four"]
    ]
    Path("cases.jsonl").write_text(
        "".join(json.dumps(record) + "\n" for record in records), encoding="utf-8"
    )
    return "cases.jsonl"


def script(code, name="script.py"):
    """A cmd: that runs this Python code, on any system."""
    Path(name).write_text(code, encoding="utf-8")
    return f'cmd:"{sys.executable}" {name}'


def case_in(body):
    """The number of the case that a request is about."""
    found = re.search(r"Question (\d+)\?", json.dumps(body))
    return int(found[1]) if found else NO_CASE


def tally(summary):
    return summary["passed"], summary["failed"], summary["errors"]


def judged(run=None):
    with Project() as project:
        return list(results(project, run))


def outcomes(run=None):
    return [judgment and (judgment.error or judgment.verdict) for _, judgment in judged(run)]


def query(sql):
    with closing(sqlite3.connect("workbench.db")) as db, db:
        return db.execute(sql).fetchall()


def named_judge(server, settings):
    """Options for the server as a judge with more settings, which only workbench.toml can give."""
    Path("workbench.toml").write_text(
        f'[judges.mine]\nuse = "openai:fake"\nbase_url = "{server.url}"\n{settings}\n'
    )
    return "--judge", "mine"


@contextmanager
def started(*arguments, prepare=lambda: None):
    """The command as a process of its own, which does not outlive the block."""

    def in_child():
        # A shell's background job hands it down as ignored.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        prepare()

    command = [sys.executable, "-m", "workbench", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    before = None if sys.platform == "win32" else in_child
    with subprocess.Popen(command, **pipes, preexec_fn=before) as process:
        try:
            yield process
        finally:
            process.kill()
