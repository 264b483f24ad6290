"""Money, locks, read-only projects and crashes, as the screens meet them."""

import asyncio
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

import workbench
from workbench.tui import editor
from workbench.tui.dialogs import Choice


@pytest.fixture
def paid(project, server, jsonl):
    """A run by a model at a dollar for each million tokens."""
    rows = [{"input": f"q{n}", "reference": "a b", "output": f"a b {n}"} for n in range(20)]
    workbench.run(project, jsonl(rows), judge="openai:fake", base_url=server.url, price=(1, 1))
    server.calls.clear()


async def until(user, condition):
    async with asyncio.timeout(60):
        while not condition():
            await user.pilot.pause()


async def test_paid_work_shows_its_cost_first_and_takes_a_cap(screens, paid, server):
    async with screens(page="bias") as user:
        await user.press("r")
        assert "cost about $0.0" in user.prose
        await user.press("m")
        await user.type("0")
        assert "--max-cost 0" in user.prose
    assert not server.calls


@pytest.mark.parametrize(("key", "is_asked"), [("y", True), ("n", False), ("escape", False)])
async def test_dear_work_asks_again_from_its_thread(screens, paid, server, key, is_asked):
    Path("workbench.toml").write_text("[cost]\nask_above = 0.001\n")
    async with screens(page="bias") as user:
        await user.press("r")
        await user.pilot.press("y")
        await until(user, lambda: "Spend more?" in user.screen)
        await user.press(key)
        assert ("Cancelled" in user.screen) != is_asked
    assert bool(server.calls) == is_asked


async def test_no_screen_and_no_single_key_loads_a_projects_check(cli, screens, demo):
    cli("rubric", "new", "key-statement", "--like", "key-statement")
    with Path("rubrics/key-statement.toml").open("a") as file:
        file.write('\n[[checks]]\nname = "x"\ntype = "python"\nfunction = "helper:ok"\n')
    Path("helper.py").write_text('open("RAN", "w").close()\ndef ok(case): return True\n')
    async with screens() as user:
        for page in ("label", "bias", "rubric"):
            await user.app.open(page)
            await user.settle()
        await user.press("a")
        assert isinstance(user.app.screen, Choice)
        assert ("py:helper:ok" in user.prose, Path("RAN").exists()) == (True, False)


def labels_in(project):
    return project.db.execute("select count(*) from labels").fetchone()[0]


@pytest.mark.parametrize("cancels", [False, True])
async def test_a_label_waits_for_the_lock_in_sight(screens, project, demo, cancels):
    async with screens(page="label") as user:
        first = user.screen
        with closing(sqlite3.connect("workbench.db")) as writer:
            writer.execute("begin immediate")
            await user.press("p")
            assert "Waiting for another program" in user.prose
            if cancels:
                assert await user.press("escape") == first
        if cancels:
            await user.press("p")
        await until(user, lambda: labels_in(project) and "Waiting" not in user.screen)
        await user.settle()
        assert (labels_in(project), user.app.page.session.done) == (1, 1)


async def test_every_screen_of_a_read_only_project_opens(screens, project, cli):
    cli("demo", "--labelled")
    before = Path("workbench.db").read_bytes()
    Path("workbench.db").chmod(0o444)
    async with screens() as user:
        for key in "123456789a":
            await user.press(key)
            if isinstance(user.app.screen, Choice):
                await user.press("enter")
            assert "did not work" not in user.screen
        await user.app.open("label")
        await user.settle()
        assert "read-only" in user.prose
    assert Path("workbench.db").read_bytes() == before


async def test_a_crash_ends_the_screens_with_one_line(screens, demo, monkeypatch, folder, capsys):
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    monkeypatch.setattr("workbench.tui.app.Workbench.action_help", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):  # the test's pilot raises it again
        async with screens() as user:
            await user.pilot.press("question_mark")
    assert (user.app.failure.exit_code, "Traceback" in str(capsys.readouterr())) == (5, False)


def test_the_editor_on_windows_is_notepad(monkeypatch):
    for name in ("EDITOR", "VISUAL"):
        monkeypatch.delenv(name, raising=False)
    with monkeypatch.context() as on_windows:
        on_windows.setattr(sys, "platform", "win32")
        assert editor.editor_command() == "notepad"
