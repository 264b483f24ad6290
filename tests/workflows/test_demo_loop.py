"""The demo, and the whole loop on it."""

import pytest

import workbench
from workbench.files.bundled import bundled
from workbench.workflows.teaching.demo import answer_key

ONLY = "--rubric", "gift-quality"


def test_from_labels_to_the_gate(cli, project, label, guide):
    key = {entry["id"]: entry["label"] for entry in answer_key() if entry["run"] == "gifts-v1"}
    by_key = {"truth": lambda case: key[case.id], "rubric": "gift-quality"}
    cli("demo")
    label(50, "gifts-v1", **by_key)
    first = cli.json("disputes", "gifts-v1")["disputes"][0]
    assert first["kind"] == "missed"
    cli("triage", first["case"], "rubric", "gifts-v1", "--note", "Length earns nothing.")

    guide("Ignore length.", "gift-quality")
    trial = cli.json("tune", "gifts-v1")
    assert (
        trial["after"]["agreement"]["kappa"]["value"]
        > trial["before"]["agreement"]["kappa"]["value"]
    )
    assert trial["fixed"] and not trial["broken"]

    v1 = cli.json("run", "gifts-v1", "--run", "v1")["run"]
    (waiting,) = cli.json("freeze", v1, "--min-kappa", 0.4, *ONLY, code=3)["rubrics"]
    assert (waiting["tuning"], waiting["certifying"], waiting["more_labels"]) == (50, 0, 50)
    label(50, v1, **by_key)
    assert cli.json("freeze", v1, "--min-kappa", 0.4, *ONLY)["frozen"]

    v2 = workbench.run(project, bundled("data") / "gifts.jsonl", app="fake:v2", name="v2").run
    assert cli.json("gate", v1, "--baseline", v1, *ONLY)["passed"]
    regression = cli.json("gate", v2, "--baseline", v1, *ONLY, code=1)["comparison"]
    assert regression["p_worse"] < 0.01
    guide("Ignore length. Be strict.", "gift-quality")
    assert "expired" in cli("gate", v1, *ONLY, code=3)


def test_the_demo_is_made_once_and_keeps_labels(cli, project, label):
    assert cli.json("demo")["run"] == "support"
    label(3)
    assert len(cli.json("demo")["runs"]) == len(project.runs()) == 6
    assert cli.json("calibrate")["labelled"] == 3


def test_the_answer_key_stays_apart_and_certifies_nothing(cli, label):
    cli("demo", "--labelled")
    cli("demo", "--labelled")
    for run, size in (("support", 160), ("support-de", 40), ("pairs", 60), ("gifts-v1", 200)):
        found = cli.json("calibrate", run)
        assert (found["labelled"], found["model_labelled"]) == (size, True)
    assert "model-labelled" in cli("calibrate", "support")
    assert not cli.json("calibrate", "gifts-v2")["corrected_pass_rate"]["defined"]
    assert cli.json("freeze", "support", "--min-kappa", 0, code=3)["rubrics"][0]["certifying"] == 0
    assert "A person must label" in cli("gate", "gifts-v1", "--uncalibrated", code=1)
    label(2, "support")
    found = cli.json("calibrate", "support")
    assert (found["labelled"], found["model_labelled"]) == (2, False)
    assert cli.json("calibrate", "support", "--rater", "answer-key")["labelled"] == 160


def test_the_key_finds_its_run_when_the_name_was_taken(cli, cases):
    cli("run", cases(), "--run", "support")
    cli("demo", "--labelled", "--yes")
    assert cli.json("calibrate", "support-2")["labelled"] == 160
    found = cli.json("calibrate")
    assert (found["run"], found["labelled"]) == ("support", 0)


def test_reset_clears_the_class_and_nothing_else(cli, cases, label, guide, folder):
    guide("Written before the demo.", "safety")
    cli("run", cases(), "--run", "mine")
    label(4, "mine")
    cli("demo", "--yes")
    label(5, "gifts-v1")
    guide("The class's edit.", "gift-quality")
    guide("My edit.", "key-statement")
    cli("demo", "--reset")
    assert [cli.json("calibrate", run)["labelled"] for run in ("mine", "gifts-v1")] == [4, 0]
    assert sorted(path.stem for path in folder.glob("rubrics/*.toml")) == [
        "key-statement",
        "safety",
    ]
    (set_aside,) = folder.glob("rubrics/gift-quality.toml.before-reset-*")
    assert "The class's edit." in set_aside.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("run", "probe"), [("support", "length"), ("support-de", "length"), ("pairs", "position")]
)
def test_the_probes_tell_the_fake_from_the_fair_one(cli, run, probe):
    cli("demo")
    assert cli.json("bias", run, "--probe", probe)[probe]["detected"]
    assert cli.json("bias", run, "--judge", "fake:fair")["biased"] == []
