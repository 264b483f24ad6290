"""Two projects that differ only in what is sealed must look the same to the rater."""

from itertools import product

import pytest

import workbench
from workbench.workflows.labels.browser import SORTS, Browser, Query


def cases(flipped=()):
    for n in range(120):
        passes = (n % 3 > 0) != (str(n) in flipped)
        verdict = "" if n % 17 == 0 and str(n) not in flipped else "pass" if passes else "fail"
        yield {
            "id": str(n),
            "input": f"question {n}",
            "output": "answer " * (n % 7),
            "tags": [f"t{n % 2}"],
            "verdict": verdict,
            "score": 0.9 if passes else 0.1,
            "reason": "splendid" if passes else "dreadful",
            "label_ada": "pass" if passes or n % 2 or n % 5 == 0 else "fail",
            "label_bob": "pass" if passes or n % 5 == 0 else "fail",  # both dispute these
            "grade": "A" if passes else "F",
        } | ({} if verdict else {"score": None})


@pytest.fixture
def twins(jsonl):
    with workbench.Project("one.db") as one, workbench.Project("other.db") as other:
        workbench.import_files(one, jsonl(cases()))
        browser = Browser(one, one.run(), "tester")
        sealed = {browser.entry(row).case.id for row in browser.viewer.sealed}
        workbench.import_files(other, jsonl(cases(flipped=sealed)))
        assert len(sealed) == 50
        yield browser, Browser(other, other.run(), "tester")


def test_no_row_filter_sort_or_search_gives_away_a_sealed_verdict(twins):
    one, other = twins
    searches = ("", "splendid", "dreadful", "pass", "question 1")
    queries = [Query(*q) for q in product(one.filters(), (None, "t1"), searches, SORTS)]
    assert [one.entry(row) for row in one.viewer.sealed] == [
        other.entry(row) for row in one.viewer.sealed
    ]
    assert all(one.exchanges(one.entry(row)) == [] for row in one.viewer.sealed)
    assert [query for query in queries if one.rows(query) != other.rows(query)] == []

    # The same comparison does see the difference once nothing is sealed.
    for browser in twins:
        browser.viewer.unseal()
    one, other = (Browser(browser.project, browser.run, "tester") for browser in twins)
    assert sum(one.rows(query) != other.rows(query) for query in queries) > len(queries) / 4


async def test_the_screens_of_both_projects_are_the_same(twins, project, screens):
    seen = []
    for browser in twins:
        project.close()
        project.path = browser.project.path
        async with screens(size=(160, 45), page="cases") as user:
            assert "Label first, or show everything?" in user.screen
            steps = [
                ("l",),
                ("pagedown",),
                ("s", "down", "down", "enter"),
                ("end",),
                ("p",),
                ("4",),
            ]
            seen.append([await user.press(*keys) for keys in steps])
    assert "sealed" in seen[0][0] and "splendid" in "".join(seen[0])
    assert seen[0][:-1] == seen[1][:-1]
    assert seen[0][-1].split("\n")[2:] == seen[1][-1].split("\n")[2:]  # its title has a total


def test_a_label_unseals_its_case_and_at_most_half_a_run_is_sealed(project, jsonl):
    workbench.import_files(project, jsonl(list(cases())[:30]))
    browser = Browser(project, project.run(), "tester")
    browser.viewer.answer(labels_first=True)
    before = browser.viewer.sealed
    session = workbench.LabelSession(project)
    row = session.task.case.row
    session.give("pass")
    assert len(before) == 15 and before - Browser(
        project, project.run(), "tester"
    ).viewer.sealed == {row}


async def test_a_label_given_after_the_verdict_was_on_screen_is_not_blind(project, jsonl, screens):
    workbench.import_files(project, jsonl(list(cases())[1:5]))
    async with screens(page="cases") as user:
        assert "sealed" in await user.press("l")
        assert "sealed" not in (await user.press("u")).rpartition("\n")[0]
        await user.press("3", "p")
    assert project.db.execute("select blind from labels where rater = 'tester'").fetchall() == [
        (0,)
    ]


async def test_a_rater_who_has_labelled_a_round_is_still_asked_about_the_next(
    project, jsonl, screens
):
    workbench.import_files(project, jsonl(cases()))
    session = workbench.LabelSession(project)
    for _ in range(50):
        session.give("pass")
    async with screens(page="cases") as user:
        assert "Label first, or show everything?" in user.screen
        assert "120 cases · 50 sealed" in await user.press("l")


def sealed_ids(project, run):
    browser = Browser(project, project.run(run), "tester")
    return {browser.entry(row).case.id for row in browser.viewer.sealed}


@pytest.mark.parametrize("page", ["disputes", "compare", "bias"])
async def test_no_list_of_cases_shows_a_sealed_one(project, jsonl, screens, page):
    """Each of the twelve cases is disputed, is broken, and flips when it is padded."""
    for name, output in (("old", "red blue"), ("new", "red")):
        case = {"keywords": ["red", "blue"], "output": output, "label": "pass"}
        rows = [case | {"id": f"case-{n}", "input": f"question {n}"} for n in "abcdefghijkl"]
        workbench.run(project, jsonl(rows), name=name)
    Browser(project, project.run(), "tester").viewer.answer(labels_first=True)
    sealed = sealed_ids(project, "new")
    async with screens(size=(160, 45), page=page) as user:
        keys = ["enter", *["right"] * 12] if page == "bias" else ["down"]
        shown = "".join([await user.press(key) for key in keys])
    assert {row["id"] for row in rows if row["id"] not in shown} == sealed
    assert len(sealed) == 6 and "6" in shown


async def test_the_overview_costs_no_label(project, jsonl, screens):
    rows = [{"input": n, "keywords": ["red"], "output": ["red", "blue"][n % 2]} for n in range(60)]
    workbench.run(project, jsonl(rows))
    session = workbench.LabelSession(project, rater="anna", show_meter=False)
    for _ in range(50):
        session.give("pass" if session.task.case.output == "red" else "fail")
    async with screens(rater="ben") as user:
        assert "1.000" in await user.press("5", "1")
    workbench.run(project, "cases", judge="fake:fair")
    assert workbench.freeze(project, min_kappa=0.6).frozen
