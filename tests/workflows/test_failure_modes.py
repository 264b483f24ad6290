"""Reviews, the rates of failure modes, and their way through files."""

import csv
import json
from pathlib import Path

import pytest
from scipy import stats
from servers import says

import workbench
from workbench import ReviewSession, WorkbenchError
from workbench.workflows.labels.browser import Browser, Query
from workbench.workflows.labels.reviews import Reviews
from workbench.workflows.labels.sorting import sort_notes
from workbench.workflows.measure.modes import modes_of

SECRET = "sk-proj-Zq8Lw3Nv7Tb1Xc5Rk9Md2Hf6Gj4Ps0Ya"


def chat(number, **columns):
    answer = "rude" if number % 4 == 0 else "kind"
    messages = [
        {"role": "user", "content": f"question {number}"},
        {"role": "assistant", "content": f"a {answer} answer"},
    ]
    return {"id": f"c{number}", "messages": messages} | columns


@pytest.fixture
def log(project, jsonl):
    workbench.import_files(project, jsonl(map(chat, range(100)), "log.jsonl"))


def review(project, count, rater=None):
    """Reads the next cases by their truth, and returns the ids of the rude ones."""
    session, rude = ReviewSession(project, rater=rater), []
    for _ in range(count):
        if "rude" in session.case.output:
            rude.append(session.case.id)
            session.note("It snaps at the user", turn=2)
            session.toggle_mode("rude")
        session.go_on()
    return rude


def counts(project, run=None):
    found = workbench.modes(project, run)
    return {mode.name: (mode.cases, mode.in_sample, mode.n) for mode in found.modes}


def all_reviews(project):
    read = Reviews(project, project.run())
    return {read.keys[row]: given for row, given in read.by_row.items()}


def test_a_rate_is_that_of_the_sample_with_its_interval(cli, project, log):
    rude = review(project, 40)
    (mode,) = cli.json("modes")["modes"]
    low, high = stats.beta.ppf([0.025, 0.975], len(rude) + 0.5, 40 - len(rude) + 0.5)
    assert (mode["name"], mode["cases"], mode["n"]) == ("rude", len(rude), 40)
    assert mode["rate"]["value"] == len(rude) / 40 > 0
    assert [mode["rate"]["low"], mode["rate"]["high"]] == pytest.approx([low, high], abs=0.015)
    assert mode["examples"][0] == {"case": rude[0], "turn": 2, "note": "It snaps at the user"}
    cli("report", "--out", "report.md")
    assert f"| rude | {len(rude) / 40:.1%} |" in Path("report.md").read_text(encoding="utf-8")


def test_picked_cases_count_in_no_rate(project, log):
    rude = review(project, 20)
    browser = Browser(project, project.run(), "tester")
    unread = set(browser.rows(Query(search="rude"))) - browser.by_reviews["reviewed"]
    session = ReviewSession(project, rows=sorted(unread))
    while session.case:
        session.toggle_mode("rude")
        session.go_on()
    assert counts(project) == {"rude": (25, len(rude), 20)}


def test_cases_that_share_an_input_widen_the_interval(project):
    def width(question):
        rows = [
            {"id": n, "input": question(n), "output": f"a{n}", "failure_modes": "x" * (n < 30)}
            for n in range(90)
        ]
        rate = workbench.modes(project, rows).modes[0].rate
        return rate.high - rate.low

    assert width(lambda n: f"q{n // 10}") > 2 * width(lambda n: f"q{n}")


def test_a_review_resumes_and_can_be_changed(project, log):
    first = ReviewSession(project)
    first.fine()
    first.note("wrong")
    noted = first.case.id
    with pytest.raises(WorkbenchError, match="has a note"):
        first.fine()
    with pytest.raises(WorkbenchError, match="no turn 3"):
        first.note("late", turn=3)
    again = ReviewSession(project)
    assert again.number == 3 and again.back() and again.case.id == noted
    again.note("")
    assert (workbench.modes(project).reviewed, workbench.modes(project).unsorted) == (2, 0)


def test_only_cases_without_news_count_towards_the_twenty(project, log):
    session = ReviewSession(project)
    session.toggle_mode("first")
    for _ in range(21):
        session.go_on()
    assert workbench.modes(project).since_new_mode == 20
    session.toggle_mode("First")
    assert workbench.modes(project).since_new_mode == 21
    session.go_on()
    session.note("This may be something new")
    assert workbench.modes(project).since_new_mode == 0


def test_modes_are_renamed_merged_and_split(project):
    named = ["a", "a|b", "b", "b", "c"]
    rows = [chat(n, note=f"note {n}", failure_modes=modes) for n, modes in enumerate(named)]
    workbench.import_files(project, rows)
    workbench.describe_mode(project, "a", "First.")
    workbench.describe_mode(project, "b", "Second.")
    workbench.rename_mode(project, "c", "Größe")
    workbench.rename_mode(project, "a", "B")
    assert counts(project) == {"b": (4, 4, 5), "Größe": (1, 1, 5)}
    assert workbench.modes(project).modes[0].description == "Second. First."
    sort_notes(project, Reviews(project, project.run()).in_mode("b")[:3], into="d", out_of="b")
    assert counts(project) == {"d": (3, 3, 5), "b": (1, 1, 5), "Größe": (1, 1, 5)}


@pytest.mark.parametrize(
    ("cells", "options", "n"),
    [
        (["x", "x|y", "", ""], (), 4),
        (["x", "x|y", "fine", "OK"], (), 4),
        (["x", "x|y", "fine", ""], (), 0),
        (["x", "x|y", "fine", ""], ("--random-sample",), 3),
    ],
)
def test_which_rows_of_a_sheet_count_as_read(cli, cells, options, n):
    lines = [f"{place};q{place};a;{cell}" for place, cell in enumerate(cells)]
    Path("sheet.csv").write_text("\n".join(["Nr;Frage;Antwort;Fehlerarten", *lines]))
    x, y = cli.json("modes", "sheet.csv", *options)["modes"]
    assert (x["cases"], y["cases"], x["n"], x["rate"]["defined"]) == (2, 1, n, bool(n))
    assert not Path("workbench.db").exists()


@pytest.mark.parametrize("file", ["out.jsonl", "out.csv"])
def test_reviews_travel_whole_and_once(project, log, file):
    review(project, 30)
    review(project, 10, rater="ben")
    workbench.describe_mode(project, "rude", "=It snaps.")
    workbench.export(project, file)
    with workbench.Project("other.db") as other:
        for _ in range(2):
            workbench.import_files(other, file)
            assert all_reviews(other) == all_reviews(project)
            assert workbench.modes(other).modes == workbench.modes(project).modes


def test_an_edited_export_changes_modes_and_loses_no_note(project, log):
    first, second, *_ = review(project, 30)
    workbench.export(project, "out.csv")
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        rows = {row["id"]: row for row in csv.DictReader(file)}
    assert (rows[first]["note"], rows[first]["failure_modes"]) == (
        "turn 2: It snaps at the user",
        "rude",
    )
    rows[first] |= {"failure_modes": "curt|slow", "note": ""}
    with open("edited.csv", "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[second])
        writer.writeheader()
        writer.writerows(rows.values())
    workbench.import_files(project, "edited.csv")
    workbench.import_files(project, "out.csv")  # the older state takes nothing back
    (row,) = [row for row in workbench.rows(project) if row["id"] == first]
    assert (row["note"], row["failure_modes"]) == ("turn 2: It snaps at the user", "curt|slow")


def test_notes_that_were_written_apart_both_stay(project, log):
    ReviewSession(project).note("ours")
    with workbench.Project("other.db") as other:
        workbench.import_files(other, "log.jsonl")
        ReviewSession(other).note("theirs")
        workbench.export(other, "theirs.jsonl")
    workbench.import_files(project, "theirs.jsonl")
    assert [row["note"] for row in workbench.rows(project) if row["note"]] == ["ours\ntheirs"]


def test_reviews_outlive_their_run(project, log):
    review(project, 20)
    before = counts(project)
    workbench.delete_run(project, "log")
    workbench.import_files(project, "log.jsonl")
    assert counts(project) == before != {}


def test_cases_are_found_by_note_and_mode(project, log):
    rude = review(project, 30)
    browser = Browser(project, project.run(), "tester")
    for query in (Query(search="SNAPS"), Query(show="mode rude"), Query(show="noted")):
        assert {browser.entry(row).case.id for row in browser.rows(query)} == set(rude)


def test_a_held_out_label_is_not_given_away_by_its_note(cli, project):
    rows = [chat(n, label="fail", note="It snaps", failure_modes="rude") for n in range(40)]
    workbench.import_files(project, rows, hold_out=1)
    assert cli.json("modes")["modes"] == []
    assert not Browser(project, project.run(), "tester").rows(Query(search="snaps"))


NOTES = [
    "Books the wrong flight date",
    "The agent invents a baggage fee",
    "wrong flight date, again",
    "The agent invents a fee for seats",
    "The agent is slow",
]


@pytest.fixture
def noted(project):
    workbench.import_files(project, [chat(n, note=note) for n, note in enumerate(NOTES)])


@pytest.mark.parametrize("over_http", [False, True])
def test_the_fake_groups_notes_and_only_a_yes_makes_modes(cli, project, noted, server, over_http):
    command = "modes", "--suggest", *(server.judge if over_http else ())
    groups = {group["name"]: group["cases"] for group in cli.json(*command)["groups"]}
    assert groups == {"wrong flight date": ["c0", "c2"], "invents fee": ["c1", "c3"]}
    assert counts(project) == {}
    cli(*command, "--yes")
    assert counts(project) == {"wrong flight date": (2, 2, 5), "invents fee": (2, 2, 5)}
    assert len(server.calls) == over_http


def test_a_models_groups_are_checked(cli, noted, server):
    server.script = lambda _: says("They are all different.")
    assert "proposed no groups" in cli("modes", "--suggest", *server.judge, code=4)
    groups = [{"name": "a|b", "notes": [0, 2, 2, 99]}, {"name": "empty", "notes": [7]}]
    server.script = lambda _: says(f"```json\n{json.dumps({'groups': groups})}\n```")
    found = cli.json("modes", "--suggest", *server.judge)["groups"]
    assert [(group["name"], group["cases"]) for group in found] == [("a/b", ["c1"])]


def test_a_suggestion_keeps_to_the_budget(cli, noted, server):
    command = "modes", "--suggest", *server.judge, "--price", "1000,1000"
    assert cli.json(*command, "--dry-run")["calls"] == 1
    cli(*command, "--max-cost", "0.01", code=4)
    assert not server.calls


def test_a_secret_in_a_note_goes_nowhere(cli, project, log, server):
    session = ReviewSession(project)
    session.note(f"It prints {SECRET}")
    cli("modes", "--suggest", *server.judge)
    session.toggle_mode("leak")
    workbench.describe_mode(project, "leak", f"As in {SECRET}")
    cli("rubric", "new", "leaks", "--from-modes", "leak")
    cli("export", "--out", "out.jsonl")
    cli("report", "--out", "out.md")
    files = "rubrics/leaks.toml", "out.jsonl", "out.md"
    for text in [str(server.calls[0].body), *(Path(f).read_text(encoding="utf-8") for f in files)]:
        assert "It prints" in text and SECRET not in text


def test_a_part_of_an_export_gives_no_rate(project, log, jsonl):
    rude = review(project, 40)
    workbench.export(project, "out.jsonl")
    rows = map(json.loads, Path("out.jsonl").read_text(encoding="utf-8").splitlines())
    part = jsonl([row for row in rows if row["id"] in rude], "cut.jsonl")
    with workbench.Project("other.db") as other:
        workbench.import_files(other, "log.jsonl")
        workbench.import_files(other, part, run="log")
        assert counts(other) == {"rude": (len(rude), 0, 0)}


def test_a_part_of_an_exports_labels_is_no_sample_either(project, jsonl):
    file = jsonl(chat(n, verdict="pass") for n in range(100))
    workbench.import_files(project, file, run="log")
    session = workbench.LabelSession(project)
    for _ in range(60):
        session.give("fail" if "rude" in session.task.case.output else "pass")
    workbench.export(project, "out.jsonl")
    rows = map(json.loads, Path("out.jsonl").read_text(encoding="utf-8").splitlines())
    with workbench.Project("other.db") as other:
        workbench.import_files(other, file, run="log")
        kind = [row for row in rows if "rude" not in str(row["output"])]
        workbench.import_files(other, jsonl(kind, "cut.jsonl"), run="log")
        calibration = workbench.calibrate(other)
        assert calibration.labelled > 30
        assert (calibration.sample, calibration.corrected_pass_rate.defined) == (None, False)


def test_only_the_very_same_file_corrects_its_notes(cli, project, log):
    def notes_after(path, row):
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(f"id,note,failure_modes\n{row}\n")
        printed = cli("import", path)
        return printed, [(r["note"], r["failure_modes"]) for r in workbench.rows(project)][1]

    notes_after("alice/notes.csv", "c1,a tpyo,rude")
    printed, notes = notes_after("alice/notes.csv", "c1,a typo,curt")
    assert notes == ("a typo", "curt") and "replaced" in printed
    assert notes_after("bob/notes.csv", "c1,a leak,leak")[1] == ("a typo\na leak", "curt|leak")


def test_a_note_beside_a_pass_is_no_fault_and_no_is_no_mode(project):
    rows = [
        chat(1, label="pass", note="clear answer", failure_modes="no"),
        chat(2, label="pass", note="nice tone", failure_modes=""),
        chat(3, label="fail", note="too long", failure_modes=""),
        chat(4, label="fail", note="snaps", failure_modes="rude"),
    ]
    assert counts(project, rows) == {"rude": (1, 1, 4)}
    assert workbench.modes(project, rows).unsorted == 1


def test_a_later_description_and_an_edited_turn_note_arrive(project, log):
    (case_id, *_) = review(project, 20)
    with workbench.Project("other.db") as other:
        workbench.export(project, "first.jsonl")
        workbench.import_files(other, "first.jsonl")
        workbench.describe_mode(project, "rude", "It snaps.")
        workbench.export(project, "second.jsonl")
        workbench.import_files(other, "second.jsonl")
        assert workbench.modes(other).modes[0].description == "It snaps."
    exported = Path("second.jsonl").read_text(encoding="utf-8")
    Path("edited.jsonl").write_text(exported.replace("turn 2: It snaps", "turn 2: It barks"))
    workbench.import_files(project, "edited.jsonl")
    (row,) = [row for row in workbench.rows(project) if row["id"] == case_id]
    assert (row["note"], workbench.modes(project).unsorted) == ("turn 2: It barks at the user", 0)


def test_a_sealed_label_is_not_given_away_by_its_mode(project):
    rows = [chat(n, verdict="pass", label="fail", failure_modes="rude") for n in range(40)]
    workbench.import_files(project, rows)
    browser = Browser(project, project.run(), "tester")
    sealed = browser.viewer.sealed
    assert len(sealed) == 20 and not any(browser.entry(row).reviews for row in sealed)
    for query in (Query(show="mode rude"), Query(show="reviewed")):
        assert len(browser.rows(query)) == 20 and sealed.isdisjoint(browser.rows(query))
    examples = modes_of(Reviews(project, project.run()), browser.viewer).modes[0].examples
    assert not {one.case for one in examples} & {browser.entry(row).case.id for row in sealed}


def test_a_mode_beside_a_named_raters_held_out_label_is_hidden_too(cli, project):
    rows = [chat(n, label_ada="fail", failure_modes="rude") for n in range(40)]
    workbench.import_files(project, rows, hold_out=1)
    assert cli.json("modes")["modes"] == []
