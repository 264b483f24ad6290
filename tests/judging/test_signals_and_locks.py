"""Other programs at work on the same project, signals, and errors that nobody foresaw."""

import os
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from rig import KEY, cases, judged, outcomes, query, script, started
from servers import fails

import workbench
from workbench.judging import transport
from workbench.model.waiting import listening
from workbench.store import database


@contextmanager
def locked():
    with closing(sqlite3.connect("workbench.db", check_same_thread=False)) as writer:
        writer.execute("begin immediate")
        yield writer


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
@pytest.mark.unix
def test_a_signal_ends_the_apps_that_were_started(name):
    os.mkfifo("alive")
    app = "cmd:exec 3>alive; (sleep 20; echo survived >&3) & echo >&3; wait"
    number = getattr(signal, name)
    by_default = lambda: signal.signal(number, signal.SIG_DFL)  # noqa: E731
    command = "run", cases(3), "--app", app, "--concurrency", 3
    with started(*command, prepare=by_default) as run, open("alive") as alive:
        assert [alive.readline() for _ in range(3)] == ["\n"] * 3
        run.send_signal(number)
        assert alive.read() == ""  # it ends when the last of them has
        assert run.wait() in (4, -number)


@pytest.mark.parametrize("app", ["cmd:timeout 30 sh child.sh; true", "py:own:app"])
@pytest.mark.unix
def test_so_does_it_those_in_a_group_of_their_own_and_those_of_a_function(app):
    os.mkfifo("alive")
    Path("child.sh").write_text("exec 3>alive; echo >&3; sleep 20; echo survived >&3")
    Path("own.py").write_text("import os\ndef app(question): os.system('sh child.sh')")
    with started("run", cases(1), "--app", app) as run, open("alive") as alive:
        assert alive.readline() == "\n"
        run.terminate()
        assert alive.read() == ""


@pytest.mark.parametrize(
    ("body", "code"),
    [("task.cancel()", 4), ("raise BaseException('as from pytest.fail')", 4), ("pass", 5)],
)
def test_no_way_for_a_function_to_end_looks_like_a_failed_gate(cli, monkeypatch, body, code):
    monkeypatch.setattr("tempfile.tempdir", ".")
    Path("own.py").write_text(
        "import asyncio, sys\nasync def leave(): sys.exit(1)\n"
        "async def stay(): await asyncio.Future()\n"
        "async def app(question):\n"
        f"  task = asyncio.create_task({'leave' if code == 5 else 'stay'}())\n"
        f"  {body}\n  await task"
    )
    said = cli("run", cases(1), "--app", "py:own:app", code=code)
    assert ("app crash" if code == 4 else "SystemExit") in said


def test_a_broken_install_is_one_line_too(folder):
    (folder / "pydantic_core.py").write_text("raise ImportError('DLL load failed')")
    start = [sys.executable, "-c", "from workbench.cli import start; start()", "runs"]
    ended = subprocess.run(start, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (5, "workbench: ImportError: DLL load failed\n")


def test_a_timeout_ends_an_apps_children_on_any_system(cli):
    code = "import os, time; print(os.getpid(), file=open('pid', 'w'), flush=True); time.sleep(60)"
    child = script(code, "child.py").removeprefix("cmd:")
    app = script(f"import subprocess; subprocess.run({child!r}, shell=True)")
    cli("run", cases(1), "--app", app, "--timeout", 3 if sys.platform == "win32" else 1, code=4)
    with suppress(psutil.NoSuchProcess):
        left = psutil.Process(int(Path("pid").read_text()))
        psutil.wait_procs([left], timeout=5)  # a killed process takes a moment to end
        assert left.status() == psutil.STATUS_ZOMBIE


SUSPENDED_WHILE_WRITING = """
import os, signal, workbench
from workbench.model import signals
from workbench.store.database import transaction

with signals.handled(), workbench.Project() as project, transaction(project.db):
    os.kill(os.getpid(), signal.SIGTSTP)
    project.db.execute("update runs set name = 'written'")
"""


@pytest.mark.unix
def test_ctrl_z_takes_effect_only_once_the_lock_is_given_up(cli):
    cli("run", cases(1))
    with subprocess.Popen([sys.executable, "-c", SUSPENDED_WHILE_WRITING], process_group=0) as run:
        try:
            assert os.WIFSTOPPED(os.waitpid(run.pid, os.WUNTRACED)[1])
            with locked():
                assert query("select name from runs") == [("written",)]
        finally:
            run.kill()


READERS = [
    "run cases.jsonl --judge fake:fair --dry-run",
    "gate cases --baseline baseline.jsonl --uncalibrated",
    "calibrate",
    "export --out out.csv",
]


@pytest.mark.parametrize("command", READERS)
def test_a_reader_needs_no_write_lock(cli, monkeypatch, command):
    cli("run", cases(100))
    cli("export", "--out", "baseline.jsonl")
    monkeypatch.setattr(database, "LOCK_SECONDS", 0)
    with locked():
        cli(*command.split())


@pytest.mark.unix
def test_a_wait_for_the_lock_is_said_and_ctrl_c_ends_it(cli):
    cli("run", cases(2))
    with locked(), started("run", "cases", "--judge", "fake:fair") as run:
        assert "another program that is writing" in run.stderr.readline()
        run.send_signal(signal.SIGINT)
        assert run.wait() == 4


def test_a_run_waits_for_the_lock_without_losing_a_reply(project, server):
    writer = []

    def lock_once(call):
        if call.number == 1:
            writer.append(sqlite3.connect("workbench.db", check_same_thread=False))
            writer[0].execute("begin immediate")

    def unlock(what):
        if "another program" in what:
            writer[0].close()

    server.script = lock_once
    with listening(unlock):
        workbench.run(project, cases(6), judge="openai:fake", base_url=server.url, concurrency=1)
    assert (outcomes(), len(server.calls)) == (["pass", "fail"] * 3, 6)


def test_the_progress_line_says_what_it_waits_for(project, server, monkeypatch):
    def hear(what):
        if what:
            raise workbench.Incomplete(what)

    monkeypatch.setattr(transport, "NOTICEABLE_SECONDS", 0)
    server.script = lambda call: fails(429, headers={"Retry-After": "290"})
    with listening(hear), pytest.raises(workbench.Incomplete, match=r"rate limit.*290 s"):
        workbench.run(project, cases(1), judge="openai:fake", base_url=server.url)


def test_a_label_is_one_commit_that_is_synced_to_disk(cli, project):
    cli("run", cases(9))
    session, statements = workbench.LabelSession(project), []
    project.db.conn.set_trace_callback(lambda sql: statements.append(sql.lower()))
    session.give("pass")
    steps = [sql for sql in statements if sql.startswith(("pragma sync", "commit"))]
    assert steps == ["pragma synchronous = full", "commit"]


def test_a_label_that_could_not_be_stored_leaves_its_case_in_place(cli, project):
    cli("run", cases(9))
    session = workbench.LabelSession(project)
    first, refusals = session.task.case.id, [sqlite3.SQLITE_DENY]

    def refuse_one_commit(_, word, *__):
        return refusals.pop() if word == "COMMIT" and refusals else sqlite3.SQLITE_OK

    project.db.conn.set_authorizer(refuse_one_commit)
    with pytest.raises(sqlite3.DatabaseError):
        session.give("pass")
    assert (session.task.case.id, session.done) == (first, 0)


@pytest.fixture
def broken(monkeypatch, folder):
    def crash(*_, **__):
        raise KeyError(f"oops {KEY}")

    monkeypatch.setenv("MY_API_KEY", KEY)
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    monkeypatch.setattr("workbench.workflows.decide.gate.opened", crash)


def test_an_unforeseen_error_is_one_line_with_an_exit_code_of_its_own(cli, broken):
    (line,) = cli("gate", code=5).splitlines()
    details = Path(re.search(r"The details are in (.*)", line)[1]).read_text()
    assert ("Traceback" in details, KEY in line + details) == (True, False)
    assert cli.json("gate", code=5)["exit_code"] == 5


@pytest.mark.unix
def test_a_file_that_cannot_be_reached_is_wrong_input(cli):
    assert "File name too long" in cli("run", "x" * 300, code=2)


def test_a_reader_that_has_gone_is_no_failure(cli):
    cli("run", cases(2))
    with started("calibrate") as run:
        run.stdout.close()
        assert (run.stderr.read(), run.wait()) == ("", 141)


def test_pipes_are_utf_8_whatever_the_system_prefers(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    app = script("print(input()[::-1])")
    with started("run", cases(1, input="Größe 東京"), "--app", app) as run:
        assert "─" in run.stdout.read()
    assert judged()[0][0].output == "京東 eßörG"


def test_output_in_another_encoding_is_an_error_and_not_garbled(cli):
    cli("run", cases(1), "--app", script(r"open(1, 'wb').write(b'Sch\366n')"), code=4)
    assert outcomes() == ["app_unreadable"]


@pytest.mark.parametrize("path", [r"tools\app.py", r".\tools\app.py", r'"tools\app.py"'])
def test_a_script_whose_path_has_backslashes_is_part_of_the_version(cli, path):
    Path("tools").mkdir()
    versions = set()
    for code in ("1", "2"):
        Path("tools/app.py").write_text(code)
        versions.add(cli.json("run", cases(1), "--app", f"cmd:echo {path}")["app_version"])
    assert len(versions) == 2
