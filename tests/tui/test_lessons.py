import re

import pytest

from workbench.model.errors import WorkbenchError
from workbench.views.lessons import attempt_view
from workbench.views.terminal import lines
from workbench.workflows.teaching.lessons import Attempt, done, lessons


def text_of(attempt):
    return "\n".join(
        "".join(span.text for span in line)
        for line in lines(attempt_view(attempt), 76, spaced=False)
    )


@pytest.mark.parametrize("language", ["en", "de"])
@pytest.mark.parametrize("number", range(8))
def test_each_lesson_takes_its_own_solution_and_fits_a_small_screen(project, language, number):
    named = lessons(project, language)[number]
    attempt = Attempt(project, named, "student")
    assert named.lesson.language == language
    while not attempt.is_over:
        assert len(text_of(attempt).split("\n")) <= 17
        if attempt.case:
            attempt.answer("pass")
            continue
        if attempt.awaits_answer:
            attempt.answer(attempt.solution)
            assert attempt.feedback.right, text_of(attempt)
        assert not re.search(r"\$\w", text_of(attempt))
        attempt.answer("")
    assert attempt.right == attempt.asked > 0 and done(project, "student") == {named.name}


def test_wrong_and_unclear_answers_are_told_apart(project):
    attempt = Attempt(project, lessons(project, "en")[3], "student")
    for typed, says in [
        ("92 8", "Type 4 whole numbers"),
        ("0 0 0 0", "at least one"),
        ("92 8 0 0", "Not yet"),
        ("?", "92 0 8 0"),
    ]:
        attempt.answer(typed)
        assert says in text_of(attempt)
    for typed in ("", "90%", "", "0,5"):
        attempt.answer(typed)
    assert "✗ Solution: 0.69" in text_of(attempt) and (attempt.right, attempt.asked) == (1, 3)


@pytest.mark.parametrize(
    ("typed", "right"), [("0,9", True), ("90", True), ("90 %", True), ("9", False)]
)
def test_a_share_may_be_typed_as_a_percentage(project, typed, right):
    attempt = Attempt(project, lessons(project, "de")[3], "student")
    for answer in ("?", "", typed):
        attempt.answer(answer)
    assert attempt.feedback.right == right and "= 0,90" in text_of(attempt)


OWN = """title = "Ours"
[[steps]]
lab = "judge"
given = { reference = "blue", output = "Blue.", judge = "%s" }
question = "Verdict?"
choices = ["pass", "fail"]
answer = "$verdict"
"""


async def test_a_trainers_lesson_joins_the_list_and_is_ticked_off(screens, folder):
    (folder / "lessons").mkdir()
    (folder / "lessons" / "ours.toml").write_text(OWN % "fake")
    async with screens(page="learn") as user:
        assert "Blind bewerten" in await user.press("l")
        assert "Verdict?" in await user.press("end", "enter")
        assert "✓ Right." in await user.type("1")
        assert "right: 1 of 1" in await user.press("enter")
        assert "✓  9. Ours" in await user.press("enter")


def test_a_lesson_cannot_run_a_command(project, folder):
    (folder / "lessons").mkdir()
    (folder / "lessons" / "ours.toml").write_text(OWN % "cmd:touch ran")
    with pytest.raises(WorkbenchError, match="only the fake judge"):
        Attempt(project, lessons(project, "en")[-1], "student")
    assert not (folder / "ran").exists()
