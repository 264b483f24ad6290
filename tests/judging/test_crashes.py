"""Being killed, sharing the database, and files that cannot be written."""

import json
import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from aiohttp import web
from rig import case_in, cases, outcomes, query, started, tally
from servers import PATIENCE

import workbench
from workbench import LabelSession, Project

resource = pytest.importorskip("resource", reason="these tests need Unix's signals and limits")


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 4)])
def test_a_stopped_run_resumes_and_pays_again_only_for_what_was_in_flight(cli, server, stop, code):
    server.script = lambda call: "stall" if call.number > 30 else None
    command = "run", cases(80), *server.judge, "--concurrency", 4
    with started(*command) as process:
        server.wait_for_calls(34)
        process.send_signal(stop)
        complaint = process.communicate(timeout=PATIENCE)[1]
    assert (process.returncode, "Traceback" in complaint) == (code, False)
    server.script = lambda call: None
    summary = cli.json(*command)
    assert (summary["run"], summary["calls"], len(server.calls)) == ("cases", 50, 84)
    assert outcomes() == ["pass", "fail"] * 40


def test_after_a_kill_the_app_is_not_asked_for_what_it_had_answered(cli, server):
    def answer(call):
        return web.Response(text=f"four hours {case_in(call.body)}")

    server.script = lambda call: "stall" if call.number > 10 else answer(call)
    command = "run", cases(20), "--app", server.app_url, "--concurrency", 2
    with started(*command):
        server.wait_for_calls(12)
    server.script = answer
    assert tally(cli.json(*command)) == (20, 0, 0)
    assert len(server.calls) == 22


def test_a_batch_outlives_a_kill(cli, server):
    is_waiting, batch = threading.Event(), server.batches._batch
    server.batches.seconds, server.batches._batch = (
        1e9,
        lambda request: is_waiting.set() or batch(request),
    )
    command = "run", cases(4), *server.judge, "--batch"
    with started(*command):
        assert is_waiting.wait(PATIENCE)
    server.batches.seconds = 0
    assert (tally(cli.json(*command)), len(server.batches.batches)) == ((2, 2, 0), 1)


def test_a_run_and_two_raters_share_one_database(cli, server):
    cli("run", cases(400), "--run", "labelled")

    def label(rater):
        with Project() as project:
            session = LabelSession(project, "labelled", rater)
            for given in range(60):
                server.wait_for_calls(1 + 5 * given)  # spreads the labels over the run
                session.give("pass" if "Four" in session.task.case.output else "fail")
            return session.done

    with (
        started("run", "cases.jsonl", *server.judge, "--json") as process,
        ThreadPoolExecutor() as threads,
    ):
        assert list(threads.map(label, ["ada", "bob"])) == [60, 60]
        assert tally(json.loads(process.communicate(timeout=PATIENCE)[0])) == (200, 200, 0)
    assert query("select rater, count(*) from labels group by rater") == [("ada", 60), ("bob", 60)]


def test_several_may_create_the_database_at_once():
    together, source = threading.Barrier(4), cases(2)

    def run(name):
        with Project() as project:
            together.wait(PATIENCE)
            return workbench.run(project, source, name=name).passed

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(run, "abcd")) == [1] * 4


@pytest.mark.parametrize("room", [20_000, 800_000], ids=["at the start", "midway"])
def test_a_full_disk_stops_the_run_and_leaves_the_database_whole(cli, server, room):
    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    command = "run", cases(200), *server.judge, "--concurrency", 2
    with started(*command, prepare=fill_up) as process:
        complaint = process.communicate(timeout=PATIENCE)[1]
    assert (process.returncode, "disk is full" in complaint, "Traceback" in complaint) == (
        4,
        True,
        False,
    )
    assert bool(server.calls) == (room > 20_000)
    assert query("pragma integrity_check") == [("ok",)]
    assert tally(cli.json(*command)) == (100, 100, 0)
    assert len(server.calls) <= 202


def foreign(path):
    path.unlink()
    with closing(sqlite3.connect(path)) as db:
        db.execute("create table runs (miles)")


SPOILED = {
    "another program's database": foreign,
    "newer release": lambda path: query("pragma user_version = 999"),
    "not a workbench database": lambda path: path.write_text("Dear diary\n" * 50),
    "is damaged": lambda path: path.write_bytes(path.read_bytes()[:5000]),
}


@pytest.mark.parametrize("words", SPOILED)
def test_a_database_that_cannot_be_used_is_named_and_left_whole(cli, folder, words):
    cli("run", cases(2))
    SPOILED[words](path := folder / "workbench.db")
    before = path.read_bytes()
    for command in (("run", "cases.jsonl"), ("import", "cases.jsonl"), ("calibrate",)):
        assert words in cli(*command, code=2)
    assert path.read_bytes() == before
    assert sorted(found.name for found in folder.iterdir()) == ["cases.jsonl", "workbench.db"]


@pytest.mark.parametrize(
    ("db", "words"), [(".", "is a folder"), ("missing/my.db", "cannot be opened")]
)
def test_a_path_that_can_hold_no_database_is_named(cli, db, words):
    assert words in cli("run", cases(1), "--db", db, code=2)
