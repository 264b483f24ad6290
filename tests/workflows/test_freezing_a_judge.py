"""Which labels certify, what a freeze writes, how it expires, and re-checks."""

import random
import re
import tomllib
from datetime import date, timedelta

import pytest

import workbench

PROVIDER = f"py:{__name__}:provider"
GATE = "gate", "--min-pass-rate", 0.5
behaviour = {}


def provider(case):
    """A judge that changes without a change of its name or code."""
    is_flipped = behaviour["random"].random() < behaviour["noise"]
    return behaviour["lenient"] or ("good" in case["output"]) != is_flipped


@pytest.fixture
def freeze(cli):
    def first_certificate(code, *options, bar=0.4):
        return cli.json("freeze", "--min-kappa", bar, *options, code=code)["rubrics"][0]

    return first_certificate


def test_the_bar_comes_first(cli, cases, folder):
    cli("run", cases(labelled=True))
    assert "Set the bar" in cli("freeze", code=2)
    (folder / "workbench.toml").write_text("[freeze]\nmin_recall = 0.7")
    assert cli.json("freeze")["bar"] == {"min_recall": 0.7}


def test_what_a_freeze_writes(cli, cases, label, freeze, folder):
    version = cli.json("run", cases())["rubrics"]["key-statement"]
    label(49)
    assert freeze(3)["more_labels"] == 1
    assert not (folder / "workbench.lock").exists()
    label(1)
    assert "Certified on 50 labels" in cli("freeze", "--min-kappa", 0.4)
    entry = tomllib.loads((folder / "workbench.lock").read_text())["rubrics"]["key-statement"]
    assert (entry["version"], entry["judge"], entry["models"]) == (version, "fake", ["fake"])
    assert (entry["labels"], entry["bar"], str(entry["date"])) == (
        50,
        {"min_kappa": 0.4},
        str(date.today()),
    )
    assert sum(map(sum, entry["confusion"])) == 50


def test_a_case_that_shaped_the_rubric_certifies_it_for_nobody(
    cli, cases, jsonl, label, guide, freeze
):
    cli("run", cases())
    tuned_on = label(50, rater="anna")
    guide("Ignore length.")
    cli("run", "cases")
    cli(
        "import",
        jsonl(
            [{"id": i, "label": "pass" if int(i[1:]) % 3 else "fail"} for i in tuned_on],
            "again.jsonl",
        ),
    )
    assert freeze(3)["certifying"] == 0
    fresh = label(70, rater="bob")
    assert set(fresh).isdisjoint(tuned_on) and label(50, rater="bob") == tuned_on
    assert label(5, rater="anna") == fresh[:5]
    assert (freeze(0)["certifying"], freeze(0)["tuning"]) == (70, 50)


def test_labels_between_two_looks_change_nothing(cli, cases, label, freeze):
    cli("run", cases())
    label(50)
    at_fifty = freeze(3, bar=0.88)
    label(49)
    later = freeze(3, bar=0.88)
    assert (later["certifying"], later["used"], later["confidence"]) == (
        99,
        50,
        at_fifty["confidence"],
    )
    label(1)
    assert freeze(0, bar=0.88)["used"] == 100


def test_an_imported_set_is_looked_at_whole_and_once(cli, cases, freeze):
    for size, used in ((70, 70), (75, 70), (100, 100)):
        cli("run", cases(size, labelled=True))
        assert freeze(0)["used"] == used


def test_labels_by_hand_do_not_shrink_an_imported_set(cli, cases, label, freeze):
    cli("run", cases(300, labelled=True))
    cli("run", cases(320, labelled=True, unlabelled=20), "--random-sample")
    label(3, rater="imported")
    certificate = freeze(0)
    assert (certificate["certifying"], certificate["used"]) == (303, 300)


def test_a_poor_judge_is_rejected(cli, cases, freeze, folder):
    cli("run", cases(wordy=35, labelled=True))
    assert freeze(1, bar=0.6)["decision"] == "rejected"
    assert not (folder / "workbench.lock").exists()


@pytest.mark.parametrize("change", ["rubric", "judge"])
def test_labels_that_were_held_against_verdicts_certify_nothing_new(
    cli, cases, label, guide, freeze, change
):
    cli("run", cases(wordy=20))
    label(50)
    if change == "rubric":
        guide("Ignore length.")
        assert "was edited" in cli("freeze", "--min-kappa", 0.4, code=2)
    cli("run", "cases", "--judge", "fake:fair" if change == "judge" else "fake")
    assert cli.json("calibrate")["labelled"] == 50
    waiting = freeze(3)
    assert (waiting["tuning"], waiting["certifying"], waiting["more_labels"]) == (50, 0, 50)
    label(50)
    assert freeze(0)["used"] == 50


@pytest.mark.parametrize(
    ("look", "test_labels"),
    [
        ("calibrate", 50),
        ("bias", 50),
        ("gate --uncalibrated --min-pass-rate 0.1", 50),
        ("disputes", 0),
        ("tune", 0),
        ("report --out report.md", 0),
    ],
)
def test_totals_cost_no_label_and_a_list_of_disputes_costs_all(
    cli, cases, label, guide, freeze, look, test_labels
):
    cli("run", cases(wordy=20))
    label(50, show_meter=False)
    cli(*look.split())
    guide("Ignore length.")
    cli("run", "cases")
    assert freeze(0 if test_labels else 3)["certifying"] == test_labels


@pytest.mark.parametrize(("show_meter", "wrong"), [(True, 1), (False, 0)])
def test_after_the_meter_has_moved_the_first_answer_certifies(
    cli, cases, project, label, freeze, show_meter, wrong
):
    cli("run", cases())
    session = workbench.LabelSession(project, show_meter=show_meter)
    session.give("fail" if "good" in session.task.case.output else "pass")
    session.undo()
    label(50, show_meter=show_meter)
    assert freeze(0)["agreement"]["agreement"] == (50 - wrong) / 50
    assert cli.json("calibrate")["agreement"] == 1


def test_held_out_labels_stay_hidden_and_certify(cli, cases, guide, freeze):
    cli("import", cases(200, wordy=30, labelled=True), "--hold-out", 0.5)
    cli("run", "cases")
    found = cli.json("calibrate")
    assert found["labelled"] + found["held_out"] == 200
    assert found["held_out"] == found["sample"]["held_out"] == pytest.approx(100, abs=20)
    assert found["corrected_pass_rate"]["high"] - found["corrected_pass_rate"]["low"] < 0.2
    cli("disputes")
    guide("Ignore length.")
    assert cli.json("tune")["cases"] == found["labelled"]
    cli("run", "cases")
    certificate = freeze(0)
    assert (certificate["used"], certificate["tuning"]) == (found["held_out"], found["labelled"])
    assert cli.json("calibrate")["labelled"] == 200
    cli("disputes")
    guide("Ignore length. Again.")
    cli("run", "cases")
    assert freeze(3)["certifying"] == 0


def test_a_mixed_run_needs_an_entry_for_each_rubric(cli, cases, folder, label):
    first = (folder / cases(60)).read_text()
    second = (folder / cases(60, rubric="gift-quality")).read_text().replace('"id": "c', '"id": "g')
    (folder / "cases.jsonl").write_text(first + second)
    cli("run", "cases.jsonl")
    label(50, rubric="gift-quality")
    found = cli.json("freeze", "--min-kappa", 0.4, code=3)
    assert [c["decision"] for c in found["rubrics"]] == ["certified", "undecided"]
    assert "key-statement has no frozen calibration" in cli(*GATE, code=3)
    cli(*GATE, "--rubric", "gift-quality")
    label(50, rubric="key-statement")
    cli("freeze", "--min-kappa", 0.4)
    cli(*GATE)


def app(question):
    return "bad" if int(question.split()[-1]) % 3 == 0 else "good red blue"


@pytest.mark.parametrize(
    ("options", "why"),
    [
        (("--app-version", "2"), None),
        (("--app-model", "large"), "the app's model is large, and was small"),
        (("--judge", "fake:fair"), "the judge is fake:fair, not fake"),
        (("--judge", "pinned"), "the judge's settings changed"),
    ],
)
def test_what_expires_a_calibration(cli, cases, label, freeze, folder, options, why):
    (folder / "workbench.toml").write_text('[judges.pinned]\nuse = "fake"\nversion = "2"')
    command = "run", cases(60), "--app", f"py:{__name__}:app", "--app-model", "small"
    cli(*command)
    label(50)
    freeze(0)
    cli(*(command[:-2] if "--app-model" in options else command), *options)
    assert (why or "was frozen on") in cli(*GATE, code=3 if why else 0)


def test_an_edit_expires_it_and_a_comment_does_not(cli, cases, guide, freeze, folder):
    cli("run", cases(labelled=True))
    freeze(0)
    guide("Be strict.")
    assert "the rubric was edited" in cli(*GATE, code=3)
    cli("run", "cases")
    assert "the rubric changed" in cli(*GATE, code=3)
    guide("")
    with (folder / "rubrics" / "key-statement.toml").open("a") as file:
        file.write("# a comment\n")
    cli(*GATE, "cases")


def test_another_model_behind_the_same_name_expires_it(cli, cases, freeze, folder):
    cli("run", cases(labelled=True))
    freeze(0)
    lock = folder / "workbench.lock"
    lock.write_text(lock.read_text().replace('models = ["fake"]', 'models = ["fake-may"]'))
    assert "fake answered, not fake-may" in cli(*GATE, code=3)


@pytest.mark.parametrize("where", ["freeze", "gate", "settings"])
@pytest.mark.parametrize(("age", "code"), [(30, 0), (31, 3)])
def test_age_expires_it(cli, cases, freeze, folder, where, age, code):
    limit = "--max-age-days", 30
    cli("run", cases(60, labelled=True))
    freeze(0, *limit * (where == "freeze"))
    lock = folder / "workbench.lock"
    lock.write_text(
        re.sub(r"\d{4}-\d\d-\d\d", str(date.today() - timedelta(age)), lock.read_text())
    )
    (folder / "workbench.toml").write_text("[gate]\nmax_age_days = 30" * (where == "settings"))
    assert ("31 days old" in cli(*GATE, *limit * (where == "gate"), code=code)) == bool(code)
    freeze(0, *limit * (where == "freeze"))  # on the same labels, which makes it no younger
    cli(*GATE, *limit * (where == "gate"), code=code)


@pytest.fixture
def noisy(cli, cases, freeze):
    behaviour.update(random=random.Random(0), noise=0.05, lenient=False)
    cli("run", cases(labelled=True), "--judge", PROVIDER, "--concurrency", 1)
    freeze(0)


def test_noise_is_not_drift_and_the_gate_can_require_a_recheck(cli, noisy):
    assert "workbench recheck" in cli(*GATE, "--require-recheck", code=3)
    found = cli.json("recheck", "--judge", PROVIDER)
    assert (found["calls"], found["drifted"]) == (240, False)
    assert found["rubrics"][0]["changed"]["value"] > 0
    cli(*GATE, "--require-recheck")
    assert cli.json("recheck", "--judge", PROVIDER)["calls"] == 240


def test_drift_expires_it_until_the_judge_is_certified_anew(cli, noisy, freeze):
    behaviour["lenient"] = True
    assert "--fresh" in cli("recheck", "--judge", PROVIDER, code=3)
    assert "--fresh" in cli(*GATE, code=3) and "--fresh" in cli("freeze", "--min-kappa", 0, code=3)
    cli("run", "cases", "--fresh")
    freeze(1)
    assert "no frozen calibration" in cli(*GATE, code=3)


def test_recheck_needs_a_freeze(cli, cases):
    cli("run", cases(9))
    assert "workbench freeze" in cli("recheck", "--judge", PROVIDER, code=3)
