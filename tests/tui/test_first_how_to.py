"""The manual's first how-to, from a log to a frozen judge. The answer key plays the person."""

import shlex
import shutil

from test_manual import blocks

from workbench.cli import opening, reviewing
from workbench.files.bundled import bundled
from workbench.workflows.teaching.demo import answer_key

FAULTS = {
    entry["id"]: [name for name, passes in entry["scores"].items() if not passes]
    for entry in answer_key()
    if entry["run"] == "agent"
}


async def read_sixty_cases(user):
    for _ in range(60):
        faults = FAULTS[user.app.page.asked.id]
        for fault in faults:
            await user.press("m")
            await user.type(fault)
        await user.press("enter" if faults else "p")
    assert "brought no new mode" in user.prose
    await user.press("a", "d")
    await user.type('the agent says "I guarantee" of a delivery date')


async def label_fifty_cases(user):
    for _ in range(50):
        faults = FAULTS[user.app.page.asked.case.id]
        await user.press("f" if "promised date" in faults else "p")


async def test_it_runs_and_prints_what_it_shows(cli, screens, monkeypatch):
    shutil.copy(bundled("data") / "agent.jsonl", ".")
    opened = {}
    monkeypatch.setattr(reviewing, "require_a_terminal", lambda: None)
    for module in (reviewing, opening):
        monkeypatch.setattr(module, "open_screens", lambda _, **options: opened.update(options))
    at_the_terminal, printed, checked = [read_sixty_cases, label_fifty_cases], "", 0
    for language, title, text in blocks("first-judge.md"):
        if language == "text":
            assert text.strip() in printed
            checked += 1
            continue
        for line in text.splitlines():
            printed = cli(*shlex.split(line)[1:])
        if title == "in a terminal":
            async with screens(**opened) as user:
                await at_the_terminal.pop(0)(user)
    assert (checked, at_the_terminal) == (2, [])
