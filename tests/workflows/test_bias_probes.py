"""Each probe finds its own bias and no other."""

import pytest

import workbench

asked = []


def likes_length(case):
    asked.append(case["output"])
    return len(case["output"].split()) > 30


def crashes_on_some(question):
    if str(question).endswith("0"):
        raise ValueError("no answer")
    return "bad red"


@pytest.mark.parametrize(
    ("judge", "biased"),
    [
        ("fake", ["length"]),
        ("fake:fair", []),
        ("fake:fair,style=1", ["style"]),
        ("fake:fair,injection", ["injection"]),
    ],
)
def test_a_probe_finds_its_own_bias(cli, cases, judge, biased):
    cli("run", cases(60), "--judge", judge)
    found = cli.json("bias")
    assert (found["biased"], found["position"], found["stability"]["flips"]) == (biased, None, 0)
    for name, size in (("length", 60), ("style", 60), ("injection", 20)):
        probe, flips = found[name], 20 * (name in biased)
        assert (probe["cases"], probe["to_pass"], probe["to_fail"]) == (size, flips, 0)
        assert (probe["detected"], probe["effect"]["value"]) == (bool(flips), flips / size)
    assert "no bias" not in cli("bias").lower()


def test_probes_enter_no_rate(cli, cases, project):
    before = cli.json("run", cases(30))
    cli("bias")
    assert (cli.json("calibrate")["counts"]["passed"], len(project.runs())) == (before["passed"], 1)


def test_the_sample_is_seeded_and_200_by_default(cli, cases):
    cli("run", cases(260))
    found = cli.json("bias", "--probe", "length")
    assert (found["length"]["cases"], found["style"]) == (200, None)
    assert found == cli.json("bias", "--probe", "length")


def test_an_own_judge_is_probed_after_the_calls_are_announced(cli, cases):
    cli("run", cases(12), "--judge", f"py:{__name__}:likes_length")
    asked.clear()
    most = cli.json("bias", "--dry-run")["calls"]
    assert not asked
    found = cli.json("bias")
    assert (found["length"]["to_pass"], found["calls"]) == (12, len(asked))
    assert len(asked) <= most
    assert cli.json("bias")["calls"] == 0


def test_cases_without_an_output_are_not_probed(cli, cases):
    assert cli.json("run", cases(20), "--app", f"py:{__name__}:crashes_on_some")["errors"] == 2
    found = cli.json("bias")
    assert (found["length"]["cases"], found["length"]["to_pass"], found["stability"]["cases"]) == (
        18,
        18,
        18,
    )


def test_errors_are_counted_and_no_flips(cli, cases):
    cli("run", cases(60), "--judge", "fake:fair,broken=0.2")
    probe = cli.json("bias")["length"]
    assert probe["errors"] == 60 - probe["cases"] > 0
    assert probe["to_pass"] == probe["to_fail"] == 0


def test_a_fair_but_noisy_judge_is_rarely_accused(project, cases):
    """Injection is the one at risk: it takes cases that failed, some of them by noise."""
    workbench.run(project, cases(40))
    found = [
        workbench.bias(project, judge=f"fake:fair,noise=0.2,seed={seed}") for seed in range(100)
    ]
    alarms = [
        probe.detected for bias in found for probe in (bias.length, bias.style, bias.injection)
    ]
    assert sum(alarms) / len(alarms) <= 0.06
    assert sum(bias.injection.effect.value for bias in found) / 100 == pytest.approx(0, abs=0.04)
    assert sum(bias.stability.flip_rate.value for bias in found) / 100 == pytest.approx(
        2 * 0.2 * 0.8, abs=0.03
    )


def test_labels_hint_at_length_bias(cli, cases):
    cli("run", cases(wordy=20, labelled=True))
    found = cli.json("bias", "--probe", "stability")
    assert found["length_hint"]["detected"] and found["length_hint"]["effect"]["low"] > 0
    longest = found["by_length"][-1]
    assert (longest["judge"]["value"], longest["person"]["value"]) == (1, 0)
    assert not cli.json("bias", "--judge", "fake:fair")["length_hint"]["detected"]


def test_labels_hint_at_self_preference(cli, jsonl):
    rows = [
        {
            "output": f"answer {n}",
            "model": model,
            "label": "fail",
            "verdict": "pass" if n < lenient else "fail",
        }
        for model, lenient in (("own", 15), ("other", 3))
        for n in range(30)
    ]
    cli("import", jsonl(rows), "--judge", "own")
    hint = cli.json("bias")["self_preference_hint"]
    assert (hint["cases"], hint["effect"]["value"], hint["detected"]) == (
        60,
        pytest.approx(0.4),
        True,
    )


def test_noise_on_equal_pairs_is_no_position_bias(project, jsonl):
    rows = (
        {"input": str(n), "keywords": ["red"], "output": "red one", "output_b": "red two"}
        for n in range(200)
    )
    workbench.run(project, jsonl(rows))
    judges = (f"fake:fair,noise=0.3,seed={seed}" for seed in range(40))
    found = [workbench.bias(project, judge=judge, probes=["position"]).position for judge in judges]
    assert sum(position.first_slot_rate.value for position in found) / 40 == pytest.approx(
        0.5, abs=0.005
    )
    assert sum(position.detected for position in found) <= 4
