"""Named classes, from the judge's reply to the gate."""

from pathlib import Path

import pytest
from sklearn.metrics import cohen_kappa_score, recall_score

import workbench

# Names that the other kinds of verdict use too, and that must mean nothing here.
CLASSES = ["error", "a", "pass", "Größe falsch"]
FAILING = ["pass", "Größe falsch"]


def rubric(classes=CLASSES, failing=FAILING):
    Path("rubrics").mkdir(exist_ok=True)
    Path("rubrics/topic.toml").write_text(
        f'kind = "classes"\nquestion = "Which?"\nclasses = {classes}\nfailing = {failing}\n'
    )


def cases(size=80, wrong=(), labelled=True):
    """The output names the judge's class. On the `wrong` cases it is the one after the truth."""
    rows = []
    for n in range(size):
        said = CLASSES[(n + (n in wrong)) % 4]
        row = {"id": n, "input": f"q{n}", "output": f"{said} {n}"}
        rows.append(row | {"label": CLASSES[n % 4]} if labelled else row)
    return rows


@pytest.fixture
def judged(project):
    def run(rows, failing=FAILING, **options):
        rubric(failing=failing)
        return workbench.run(project, rows, rubric="topic", **options)

    return run


def test_the_figures_are_scikit_learns(project, judged):
    summary = judged(cases(wrong=range(7)))
    assert (summary.passed, summary.failed, summary.errors) == (39, 41, 0)
    assert summary.classes == {"error": 19, "a": 20, "pass": 20, "Größe falsch": 21}
    found, rows = workbench.calibrate(project), workbench.rows(project)
    people, judge = ([row[name] for row in rows] for name in ("label", "verdict"))
    assert found.kappa.value == pytest.approx(cohen_kappa_score(people, judge))
    recalls = recall_score(people, judge, labels=CLASSES, average=None)
    assert [found.recall[name].value for name in CLASSES] == pytest.approx(recalls)
    assert found.matrix == [[18, 2, 0, 0], [0, 18, 2, 0], [0, 0, 18, 2], [1, 0, 0, 19]]
    assert found.confusion == {"both_pass": 38, "both_fail": 39, "missed": 1, "false_alarm": 2}
    assert found.failure_recall.value == 39 / 40
    assert found.corrected_pass_rate.value == pytest.approx(0.5)


def test_a_dispute_is_a_miss_only_across_the_pass_mark(project, judged):
    judged(cases(wrong=range(4)))
    kinds = {dispute.label: dispute.kind for dispute in workbench.disputes(project)}
    assert kinds == {
        "Größe falsch": "missed",
        "a": "false alarm",
        "error": "differs",
        "pass": "differs",
    }


def test_labelled_frozen_and_gated(project, judged):
    judged(cases(labelled=False), name="old")
    session = workbench.LabelSession(project, show_meter=False)
    with pytest.raises(workbench.WorkbenchError, match="one of error, a, pass, Größe falsch"):
        session.give("fail")
    for _ in range(50):
        session.give(CLASSES[int(session.task.case.id) % 4])
    assert workbench.freeze(project, min_kappa=0.7, min_recall=0.7).frozen
    assert workbench.gate(project, min_pass_rate=0.45).passed
    judged(cases(wrong=range(1, 80, 4), labelled=False), name="new")
    gate = workbench.gate(project, "new", baseline="old")
    assert (gate.decision, gate.comparison.broken, gate.comparison.fixed) == ("failed", 20, 0)


def test_skipped_cases_count_as_missed_failures(project, judged):
    judged(cases(labelled=False))
    session = workbench.LabelSession(project, show_meter=False)
    for _ in range(50):
        truth = CLASSES[int(session.task.case.id) % 4]
        session.skip() if truth == "a" else session.give(truth)
    certificate = workbench.freeze(project, min_recall=0.9).rubrics[0]
    assert certificate.decision == "rejected"
    assert certificate.agreement.confusion["missed"] == certificate.sample.skipped > 0


def test_a_persons_failing_class_stops_a_vital_case(project, judged):
    judged([cases(4)[1] | {"label": "pass", "high_risk": True}])
    findings = workbench.gate(project, uncalibrated=True).findings
    assert {finding.rule: finding.status for finding in findings}["high risk"] == "failed"


def test_without_failing_classes_there_is_only_agreement(project, judged, cli):
    summary = judged(cases(), failing=[])
    assert (summary.passed, summary.pass_rate, summary.wins) == (0, None, None)
    assert workbench.freeze(project, min_kappa=0.7).frozen
    assert "no failures to catch" in cli("freeze", "--min-recall", 0.5, code=2)
    assert "No class fails" in cli("gate", "--min-pass-rate", 0, code=3)
    assert "No class of rows fails" in cli("gate", "--baseline", "rows", "rows", code=3)


@pytest.mark.parametrize("out", ["back.jsonl", "back.csv"])
def test_an_export_keeps_the_classes(project, judged, out):
    judged(cases(wrong=range(7)))
    workbench.export(project, out)
    here, there = workbench.calibrate(project), workbench.calibrate(project, out)
    assert (there.classes, there.matrix, there.confusion) == (CLASSES, here.matrix, here.confusion)
    assert there.counts.passed == 39


def test_a_label_for_a_class_that_is_gone_is_asked_again(project, judged):
    judged(cases(8))
    rubric(CLASSES[1:])
    workbench.run(project, "rows", name="fewer")
    assert workbench.calibrate(project, "fewer").labelled == 6
    assert workbench.LabelSession(project, "fewer", "imported").done == 6


def test_labels_alone_join_a_run_without_naming_its_classes(project, judged):
    judged(cases(8, labelled=False))
    workbench.import_files(project, [{"id": 3, "label": "größe_falsch"}], run="rows")
    assert workbench.calibrate(project).matrix[3][3] == 1


def test_a_model_is_held_to_the_classes_and_probed(cli, server, jsonl):
    rubric()
    summary = cli.json("run", jsonl(cases(8)), "--rubric", "topic", *server.judge)
    schema = server.calls[0].body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["verdict"]["enum"] == CLASSES
    assert summary["classes"] == dict.fromkeys(CLASSES, 2)
    assert cli.json("bias", "--judge", "fake:noise=0.5")["stability"]["flips"] > 0


@pytest.mark.parametrize(
    ("classes", "failing", "message"),
    [
        (["a"], [], "from 2 to 20"),
        (["a", "A"], [], "named twice"),
        (["a", "b"], ["c"], "'c' is none of the classes"),
        (["a", "b"], ["a", "b"], "nothing could pass"),
    ],
)
def test_classes_that_cannot_work(cli, classes, failing, message):
    rubric(classes, failing)
    assert message in cli("rubric", "check", "topic", code=2)


def test_many_classes_do_not_narrow_what_is_known_of_one(project):
    classes = [f"c{n}" for n in range(10)]
    said = [classes[n % 10] for n in range(50)]
    rows = [{"id": n, "output": f"a{n}", "label": c, "verdict": c} for n, c in enumerate(said)]
    Path("ten.toml").write_text(
        f"kind = 'classes'\nquestion = 'Which?'\nclasses = {classes}\nfailing = ['c0']"
    )
    workbench.import_files(project, rows, rubric="ten.toml")
    found = workbench.calibrate(project)
    # Jeffreys' bound for 5 of 5 is 62%.
    assert found.recall["c1"].low == pytest.approx(0.62, abs=0.02)
    assert found.failure_recall.low == pytest.approx(0.62, abs=0.02)
    assert not workbench.freeze(project, min_recall=0.6).frozen
    assert workbench.freeze(project, min_recall=0.45).frozen
