import sys
import threading
from contextlib import nullcontext

import pytest

import workbench
from workbench.workflows.labels.browser import Browser
from workbench.workflows.teaching.demo import answer_key


def label_by_key(project, count, run="support"):
    key, session = {e["id"]: e["label"] for e in answer_key()}, workbench.LabelSession(project, run)
    for _ in range(count):
        session.give(key[session.task.case.id])


@pytest.fixture
def labelled(project, demo):
    label_by_key(project, 50)


async def test_one_key_gives_a_dispute_its_cause(screens, project, labelled):
    first, second, third = workbench.disputes(project)[:3]
    assert first.kind == "missed"
    async with screens(page="disputes") as user:
        assert all(part in user.screen for part in ("Reasoning", "by tester", "Output"))
        await user.press("r")
        await user.type("Vague answers fail.")
        await user.press("t", "l", "n")
        assert "[Label]" in user.screen
        assert "[Disputes]" in await user.press("p")
        assert "Your notes: Vague answers fail." in await user.press("5")
    causes = {d.case: (d.cause, d.settled) for d in workbench.disputes(project)}
    assert [causes[d.case] for d in (first, second, third)] == [
        ("rubric", False),
        ("taste", False),
        ("label", True),
    ]
    calibration = workbench.calibrate(project)
    assert calibration.reviewed_kappa.value > calibration.kappa.value


async def test_a_label_to_look_at_later_comes_back_among_other_cases(screens, project, labelled):
    async with screens(page="disputes") as user:
        await user.press("l", "l")
    session, order = workbench.LabelSession(project), []
    for _ in range(6):
        order.append(session.task.case.id)
        session.give("pass")
    reviews = [row["case_id"] for row in project.db["labels"].rows_where("origin = 'review'")]
    assert reviews == [order[4]]


async def test_edit_try_judge_all_freeze_and_expire(screens, project, labelled, folder):
    async with screens(page="rubric") as user:
        await user.press("e")
        user.app.focused.insert('Ignore length."')
        assert "not valid TOML" in await user.press("space")
        assert "Not saved" in await user.press("escape") and not (folder / "rubrics").exists()
        assert "Saved as version" in await user.press("e", "backspace", "backspace", "escape")
        await user.press("t")
        trial = workbench.tune(project)
        assert trial.after.agreement.kappa.value > trial.before.agreement.kappa.value
        assert (
            f"{trial.after.agreement.kappa.value:.3f}" in user.screen
            and f"Fixed {len(trial.fixed)}" in user.screen
        )
        assert '+guidance = "Ignore length."' in await user.press("v")
        await user.press("a", "enter", "z")
        assert "Give 50 fresh labels" in await user.type("0,3")
        assert "50 of 100" in await user.press("enter")
        label_by_key(project, 50, "support-2")
        assert "Certified on 50 labels" in await user.press("5", "z", "enter")
        assert "frozen" in await user.press("enter", "1")
        await user.press("5", "b", "down", "enter")
        assert "has expired: the rubric was edited" in await user.press("1")


async def test_the_users_own_editor(screens, project, demo, folder, monkeypatch):
    (folder / "edit.py").write_text(
        "import sys, pathlib; p = pathlib.Path(sys.argv[1])\n"
        "p.write_text(p.read_text().replace('\"\"', '\"Be strict.\"'))"
    )
    monkeypatch.setenv("VISUAL", f"{sys.executable} edit.py")
    async with screens(page="rubric") as user:
        monkeypatch.setattr(user.app, "suspend", nullcontext)  # there is no terminal to hand over
        assert "Be strict." in await user.press("E")
    assert project.rubric("key-statement").rubric.guidance == "Be strict."


async def test_a_dispute_becomes_a_worked_example(screens, project, labelled):
    case = workbench.disputes(project)[0].case
    async with screens(page="disputes") as user:
        await user.press("e")
        await user.type("It never gives the figure.")
    assert [example.name for example in project.rubric("key-statement").rubric.worked_examples] == [
        case
    ]


async def test_a_judge_that_costs_is_confirmed_and_can_be_cancelled(
    screens, project, labelled, folder, monkeypatch
):
    (folder / "patient_judge.py").write_text(
        "def judge(case):\n    asked.set()\n    return free.wait()\n"
    )
    monkeypatch.syspath_prepend(folder)
    judge = __import__("patient_judge")
    judge.asked, judge.free = threading.Event(), threading.Event()
    async with screens(page="rubric") as user:
        await user.press("c")
        assert (
            "Ask the judge?" in await user.type("py:patient_judge:judge")
            and not judge.asked.is_set()
        )
        await user.pilot.press("y", "2")
        assert "Label first, or show everything?" in user.screen
        await user.pilot.press("l")
        assert "[Cases]" in user.screen and "Judging" in user.screen and "Esc Cancel" in user.screen
        assert "Cancelled" in await user.press("escape")
    judge.free.set()


async def test_an_unsaved_edit_outlives_the_connection(screens, project, demo):
    async with screens(page="rubric") as user:
        await user.press("e", *"Hi")
    async with screens(page="rubric") as user:
        assert "never saved" in user.screen
        await user.press("escape")
    assert project.rubric("key-statement").rubric.guidance == "Hi"
    async with screens(page="rubric") as user:
        assert "never saved" not in user.screen


async def test_a_trial_does_not_name_sealed_cases(screens, project, jsonl):
    rows = [
        {
            "id": f"c{n}",
            "reference": "red",
            "output": f"blue {n}",
            "label": "pass",
            "verdict": "pass",
        }
        for n in range(4)
    ]
    workbench.import_files(project, jsonl(rows), rubric="key-statement")
    async with screens(page="rubric") as user:
        await user.press("t")
        screen = await user.type("fake")
    browser = Browser(project, project.run(), "tester")
    sealed = {browser.entry(row).case.id for row in browser.viewer.sealed}
    assert (
        "Broken 4 (2 sealed)" in screen
        and {row["id"] for row in rows if row["id"] not in screen} == sealed
    )


async def test_cases_without_text_are_neither_sealed_nor_offered(screens, project, jsonl):
    workbench.import_files(
        project, jsonl([{"id": n, "label": "pass", "verdict": "fail"} for n in range(6)])
    )
    async with screens(page="cases") as user:
        assert "sealed" not in user.screen
        assert "nothing to label" in await user.press("3")


async def test_the_import_form_takes_what_a_message_asks_for(screens, project, jsonl):
    file = jsonl(
        [
            {"output": "x", "label": "top", "score": 0.8},
            {"output": "y", "id": 1, "label": "no", "score": 0.2},
        ]
    )
    async with screens() as user:
        await user.press("i")
        await user.type(file, then="tab")
        await user.press(*["tab"] * 5)
        assert "1 passed, 1 failed" in await user.type("--word top=pass --threshold 0.5")
    assert workbench.calibrate(project).kappa.value == 1


async def test_the_title_counts_the_disputes_that_still_lack_a_cause(screens, project, jsonl):
    rows = [{"id": n, "output": "x", "label_tester": "fail", "verdict": "pass"} for n in range(3)]
    workbench.import_files(project, jsonl(rows))
    async with screens(page="disputes") as user:
        assert "3 open disputes · 2 without a cause" in await user.press("t")
