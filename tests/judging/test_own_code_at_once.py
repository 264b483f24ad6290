"""How many cases the user's own function or command is given at once."""

import sys
from pathlib import Path

import pytest
from rig import cases, judged, outcomes, script

import workbench

# Each hands a case on through one file, as a script round another program does.
THROUGH_A_FILE = """
import subprocess, sys
from pathlib import Path

def answer(text):
    Path("scratch").write_text(text)
    subprocess.run([sys.executable, "-S", "-c", ""])
    return Path("scratch").read_text()

def judge(case):
    return answer(case["output"]).startswith("Four")

if __name__ == "__main__":
    print(answer(sys.stdin.read()))
"""


@pytest.fixture
def command(folder, monkeypatch):
    monkeypatch.delitem(sys.modules, "through_a_file", raising=False)
    return script(THROUGH_A_FILE, "through_a_file.py")


@pytest.mark.parametrize("kind", ["function", "command"])
def test_an_app_with_shared_state_answers_each_case_for_itself(cli, server, command, kind):
    app = command if kind == "command" else "py:through_a_file:answer"
    cli("run", cases(8, output=None), "--app", app, *server.judge)
    assert [case.output for case, _ in judged()] == [f"Question {n}?" for n in range(8)]


def test_a_judge_with_shared_state_judges_each_case_for_itself(cli, command):
    cli("run", cases(8), "--judge", "py:through_a_file:judge")
    assert outcomes() == ["pass", "fail"] * 4


MEETING = """
import threading

everyone = threading.Barrier(8, timeout=20)

def judge(case):
    everyone.wait()
    return True
"""


def test_concurrency_lets_a_function_take_several_cases_at_once(project):
    Path("meeting.py").write_text(MEETING)
    assert workbench.run(project, cases(8), judge="py:meeting:judge", concurrency=8).passed == 8
