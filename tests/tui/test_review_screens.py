"""Reading a conversation, reviewing it, and sorting the notes."""

import json

import pytest

import workbench

POLICY = "Policy start. " + "Be kind. " * 200 + "Policy end."


def trace(number, rounds=20, **columns):
    messages = [{"role": "system", "content": POLICY}]
    for step in range(1, rounds + 1):
        call = {"name": f"tool_{step}", "arguments": json.dumps({"city": "Köln", "day": step})}
        result = {f"field_{n}": n for n in range(30)} | {"last": f"needle-{step}."}
        messages += [
            {"role": "user", "content": f"Question {step} of trace {number}"},
            {"role": "assistant", "tool_calls": [{"id": f"t{step}", "function": call}]},
            {"role": "tool", "tool_call_id": f"t{step}", "content": json.dumps(result)},
            {"role": "assistant", "content": f"Answer {step}."},
        ]
    return {"id": f"t{number}", "messages": messages} | columns


def notes(project):
    return sorted((r["note"], r["failure_modes"]) for r in workbench.rows(project) if r["note"])


@pytest.mark.parametrize("page", ["review", "label", "cases", "disputes"])
async def test_every_screen_folds_jumps_and_finds(screens, project, page):
    to_the_case = ["tab"] if page in ("cases", "disputes") else []
    said = {"verdict": "pass", "label_ada": "fail"}
    workbench.import_files(project, [trace(1, **said)])
    async with screens(page=page) as user:
        assert "404 words" in user.screen
        assert "Policy end" not in user.prose and "turn 1 of 60" in user.screen
        await user.press("greater_than_sign", "greater_than_sign")
        assert "turn 5 of 60" in user.screen and "→ tool_2" in user.screen
        assert "city: Köln" in user.screen and "▸ result, 31 lines" in user.screen
        assert "▾ result, 31 lines" in await user.press("x")
        assert "turn 6 of 60" in await user.press("x", "right_curly_bracket")
        await user.press("ctrl+f")
        assert "last: needle-17." in await user.type("NEEDLE-17")
        assert "turn 50 of 60" in user.screen
        assert "turn 60 of 60" in await user.press(*to_the_case, "end")
        assert '"role": "system"' in await user.press("v")


async def test_lists_show_the_first_question_and_nobody_is_asked_in_vain(screens, project):
    workbench.import_files(project, [trace(n, rounds=2) for n in range(10)])
    async with screens(page="cases") as user:
        assert "Question 1 of trace 3" in user.screen
        assert "Label first" not in user.screen and "sealed" not in user.screen
        assert "read some cases" in await user.press("1")
        assert "[Review]" in await user.press("enter")


async def test_a_note_takes_its_text_and_two_keys(screens, project):
    workbench.import_files(project, [trace(n, rounds=2, reward="telling") for n in range(3)])
    async with screens(page="review") as user:
        await user.press("n", "b", "a", "d", "enter")
        assert notes(project) == [("bad", "")]
        assert "1 of 3" in await user.press("p")  # a case with a note is not fine
        await user.press("enter", "right_curly_bracket", "t")
        await user.type("[red]wrong tool")
        await user.press("m")
        assert "[Tools] [red]wrong tool" in await user.type("Tools")
        assert "Every case is reviewed" in await user.press("enter", "p")
        assert "telling" not in await user.press("u")
    assert notes(project) == [("bad", ""), ("turn 2: [red]wrong tool", "Tools")]
    assert workbench.modes(project).n == 3


async def test_notes_are_sorted_and_modes_renamed_merged_and_split(screens, project):
    texts = ["wrong flight date", "the wrong flight date again", "slow", "curt"]
    workbench.import_files(project, [trace(n, 1, note=text) for n, text in enumerate(texts)])

    def found():
        return {mode.name: mode.cases for mode in workbench.modes(project).modes}

    async with screens(page="modes") as user:
        assert "Proposal 1 of 1" in await user.press("a", "enter")
        assert found() == {}
        await user.press("y", "down", "enter", "m")
        await user.type("pace")
        await user.press("m")
        await user.type("tone")
        assert found() == {"wrong flight date": 2, "pace": 1, "tone": 1}
        await user.settle()  # with the last note sorted, the list of modes comes back
        await user.press("end", "n")
        await user.type(" of voice")
        await user.press("m")
        await user.type("pac")
        await user.press("y")
        assert found() == {"wrong flight date": 2, "pace": 2}
        await user.press("s", "space", "enter")
        await user.type("slow")
        assert found() == {"wrong flight date": 2, "pace": 1, "slow": 1}
        assert "1 case · mode slow" in await user.press("2", "f", "down", "down", "down", "enter")


async def test_one_key_drafts_a_rubric_whose_criteria_take_a_key_each(screens, project):
    named = ["rude", "slow", "fine", "", ""]
    rows = [
        trace(n, 2, **({"failure_modes": mode} if mode else {})) for n, mode in enumerate(named)
    ]
    workbench.import_files(project, rows)
    async with screens(page="modes") as user:
        assert "Wrote rubrics" in await user.press("r", "down", "space", "enter")
        await user.press("enter", "enter", "3")
        assert "1 of 2: rude" in user.screen
        await user.press("right_curly_bracket", "f")
        assert "✗ 2 of 2: slow" in user.screen and "turn 2 of 6" in user.screen
        assert "1 of 2: rude" in await user.press("p")
    stored = project.db.execute("select scores from labels where origin = 'queue'").fetchall()
    assert stored == [('{"rude":0.0,"slow":1.0}',)]


async def test_a_dispute_is_searched_blamed_on_the_judge_and_taken_back(screens, project):
    rows = [trace(n, 1, verdict="pass", label_tester="fail") for n in range(3)]
    workbench.import_files(project, rows)
    async with screens(page="disputes") as user:
        await user.press("slash")
        assert "1 open dispute ·" in await user.type("trace 2")
        await user.press("w")
        assert [one.cause for one in workbench.disputes(project)] == [None, None, "judge"]
        assert "3 open disputes" in await user.press("escape", "z")
        assert [one.cause for one in workbench.disputes(project)] == [None, None, None]


async def test_a_note_shows_without_the_review_of_someone_who_labelled(screens, project):
    workbench.import_files(project, [trace(1, 1, label="fail", failure_modes="theirs")])
    workbench.ReviewSession(project).note("my own")
    async with screens(page="modes") as user:
        await user.press("end", "enter")
        await user.settle()
        assert "my own" in user.screen and "theirs" not in user.screen
