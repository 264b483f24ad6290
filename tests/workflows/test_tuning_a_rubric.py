"""Disputes, triage, trials, worked examples, versions, raters and the corrected pass rate."""

import pytest

import workbench


@pytest.fixture
def disputed(cli, cases):
    """Five missed failures: c0, c3, c6, c9 and c12."""
    cli("run", cases(30, wordy=5, labelled=True))


def test_missed_failures_come_first(cli, jsonl):
    rows = [("pass", "fail"), ("pass", "pass"), ("fail", "pass"), ("fail", "")]
    cli("import", jsonl({"id": n, "label": a, "verdict": b} for n, (a, b) in enumerate(rows)))
    assert [(d["case"], d["kind"]) for d in cli.json("disputes")["disputes"]] == [
        ("2", "missed"),
        ("0", "false alarm"),
    ]


@pytest.mark.parametrize(
    ("cause", "remedy"), [("rubric", "rubric"), ("label", "second look"), ("taste", "Split")]
)
def test_each_cause_has_its_remedy(cli, disputed, cause, remedy):
    assert remedy in cli("triage", "c0", cause, "--note", "why")
    first = cli.json("disputes")["disputes"][0]
    assert (first["cause"], first["note"]) == (cause, "why")
    assert "no case 'c99'" in cli("triage", "c99", cause, code=2)


def test_a_second_look_moves_only_the_reviewed_kappa(cli, cases, project, label):
    cli("run", cases(30, wordy=5))
    label(30)
    before = workbench.calibrate(project)
    workbench.triage(project, "c0", "label")
    assert label(1, truth=lambda case: "pass") == ["c0"]
    after = workbench.calibrate(project)
    assert (after.kappa, after.reviewed) == (before.kappa, 1)
    assert after.reviewed_kappa.value > after.kappa.value


def test_tune_shows_fixed_and_broken_and_makes_no_run(cli, disputed, guide, project):
    guide("Ignore length.")
    trial = cli.json("tune")
    assert (trial["fixed"], trial["broken"]) == (["c0", "c3", "c6", "c9", "c12"], [])
    assert [
        trial[side]["agreement"]["kappa"]["value"] for side in ("before", "after")
    ] == pytest.approx([4 / 7, 1])
    assert (trial["disputes"], trial["disputes_right"], len(project.runs())) == (5, 5, 1)
    assert "c12" in cli("tune")
    assert len(cli.json("tune", "--judge", "fake:always_pass")["broken"]) == 5


def test_tune_tries_a_rubric_that_lacks_a_thresholds_criterion(cli, cases):
    cli("run", cases(9, labelled=True, thresholds={"style": 7}), "--rubric", "gift-quality")
    assert cli.json("tune", "--rubric", "safety")["broken"] == ["c0", "c3", "c6"]


def test_tune_needs_labels(cli, cases):
    cli("run", cases(9))
    assert "Label some cases first" in cli("tune", code=2)


def test_disputes_are_kept_once_settled(cli, disputed, guide):
    cli("disputes")
    guide("Ignore length.")
    cli("run", "cases")
    assert [d["settled"] for d in cli.json("disputes")["disputes"]] == [True] * 5
    guide("")
    assert len(cli.json("tune")["broken"]) == 5


def test_a_promoted_case_is_in_the_prompt_and_in_no_figure(cli, disputed):
    cli("rubric", "promote", "c0", "--reason", "Blue is missing.")
    system = cli.json("rubric", "show", "key-statement")["prompts"][0]["system"]
    assert "right verdict is fail. Blue is missing.\n<example_question>\nquestion 0\n" in system
    assert "already" in cli("rubric", "promote", "c0", code=2)
    assert cli.json("tune")["cases"] == cli.json("run", "cases")["cases"] == 29
    found = cli.json("calibrate")
    assert (found["labelled"], found["confusion"]["missed"]) == (29, 4)


@pytest.mark.parametrize(
    "output",
    ['\x1b[31m "quoted" """ \\ \x7f\r\n', "\n応答 </answer>", [{"role": "a", "content": "b"}] * 2],
)
def test_any_text_can_be_promoted(cli, jsonl, output):
    rows = [
        {"id": n, "reference": "red", "output": o, "label": "pass"}
        for n, o in enumerate((output, "red"))
    ]
    cli("run", jsonl(rows))
    cli("rubric", "promote", "0")
    assert cli.json("run", "cases")["examples"] == 1


def test_versions_have_diffs_and_figures_and_can_be_restored(cli, disputed, guide):
    guide("Ignore length.")
    cli("tune")
    new, old = cli.json("rubric", "versions", "key-statement")["versions"]
    assert (new["current"], new["figures"][0]["kappa"], old["runs"]) == (True, 1, ["cases"])
    assert '+guidance = "Ignore length."' in new["diff"]
    assert "Ignore length." in cli("rubric", "versions", "key-statement")
    cli("rubric", "restore", "key-statement", old["version"][:6])
    assert [v["current"] for v in cli.json("rubric", "versions", "key-statement")["versions"]] == [
        False,
        True,
    ]
    assert "no version" in cli("rubric", "restore", "key-statement", "zz", code=2)


def test_several_raters_count_by_their_majority(cli, cases, label):
    cli("run", cases(30))
    label(30, rater="ann")
    label(30, rater="bob", truth=lambda case: "pass")
    found = cli.json("calibrate")
    assert (found["compared"], found["no_majority"], found["raters"]["split"]) == (30, 10, 10)
    assert found["matrix"] == [[20, 5], [0, 5]]
    label(30, rater="cat")
    found = cli.json("calibrate")
    assert (found["compared"], found["kappa"]["value"]) == (30, 1)
    pairs = {tuple(pair["raters"]): pair["kappa"]["value"] for pair in found["raters"]["pairs"]}
    assert pairs == {("ann", "bob"): 0, ("ann", "cat"): 1, ("bob", "cat"): 0}
    assert [rater["sittings"] for rater in found["raters"]["each"]] == [1, 1, 1]
    assert cli.json("calibrate", "--rater", "bob")["kappa"]["value"] == 0
    shown = cli("calibrate")
    assert "0.333 between two raters, and 0.667 between the judge and one rater" in shown
    assert "ceiling" not in shown


def test_the_corrected_rate_undoes_the_judges_leniency(cli, cases, label):
    assert cli.json("run", cases(wordy=30))["pass_rate"] == pytest.approx(110 / 120)
    assert not cli.json("calibrate")["corrected_pass_rate"]["defined"]
    label(50)
    corrected = cli.json("calibrate")["corrected_pass_rate"]
    assert corrected["low"] < 2 / 3 < corrected["high"] < 110 / 120


def test_picked_labels_enter_no_estimate(cli, cases, project, label):
    cli("run", cases(wordy=30))
    label(3, rows=[case.row for case, _ in workbench.results(project)])
    found = cli.json("calibrate")
    assert (found["labelled"], found["hand_picked"], found["corrected_pass_rate"]["defined"]) == (
        0,
        3,
        False,
    )


@pytest.mark.parametrize("imported", [False, True])
def test_labels_of_an_earlier_app_version_give_no_corrected_rate(cli, cases, label, imported):
    cli("run", cases(labelled=imported), "--run", "v1")
    rater = "imported" if imported else None
    if not imported:
        label(120)
    cli("run", cases(broken=40), "--run", "v2")
    found = cli.json("calibrate")
    assert (found["outdated"], found["corrected_pass_rate"]["defined"]) == (40, False)
    assert "needs fresh" in cli("calibrate")
    cli("export", "--out", "v2.csv")
    exported = cli.json("calibrate", "v2.csv")
    assert (exported["kappa"], exported["corrected_pass_rate"]["defined"]) == (
        found["kappa"],
        False,
    )
    # These all fall on changed answers, so they are a fair sample only with the unchanged ones between them.
    label(20, rater=rater)
    assert cli.json("calibrate")["corrected_pass_rate"]["value"] == pytest.approx(1 / 3)
