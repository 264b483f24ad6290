from textual import events

import workbench
from workbench.tui.held import Keystrokes
from workbench.workflows.teaching.demo import answer_key


def stored(project):
    return list(
        project.db.query(
            "select case_id, verdict, blind, note, origin, overall from labels order by id"
        )
    )


def shown(user):
    return user.app.page.session.task.case


async def test_each_key_stores_a_label_and_the_meter_shows_what_calibrate_finds(
    screens, project, demo
):
    key = {entry["id"]: entry["label"] for entry in answer_key()}
    async with screens(page="label") as user:
        for _ in range(14):
            assert "Found" not in user.screen and "support" not in user.screen.split("\n")[0]
            await user.press(key[shown(user).id][0])
        c = workbench.calibrate(project, "support")
        fails = c.confusion["both_fail"] + c.confusion["missed"]
        assert c.labelled == 14 and 0 < c.kappa.value < 1
        assert f"κ {c.kappa.value:.2f}" in user.screen and f"{c.kappa.high:.2f}" in user.screen
        assert f"Caught {c.confusion['both_fail']} of your {fails} fails" in user.screen
        assert f"Agreement {c.agreement:.0%}" in user.screen and "14 of 50" in user.screen
        next_case = shown(user).id
    async with screens(page="label") as user:
        assert shown(user).id == next_case and "14 of 50" in user.screen


async def test_skip_undo_and_note(screens, project, demo):
    async with screens(page="label") as user:
        skipped = shown(user).id
        await user.press("s", "n")
        assert "not [b]sure" in await user.type("not [b]sure")
        second = shown(user).id
        await user.press("p", "u")
        assert shown(user).id == second != skipped
        await user.press("f")
    history = [(row["case_id"], row["verdict"], row["blind"]) for row in stored(project)]
    assert history == [(second, "pass", 1), (second, None, 0), (second, "fail", 0)]
    assert stored(project)[-1]["note"] == "not [b]sure"


async def test_with_the_meter_hidden_an_undo_stays_blind(screens, project, demo):
    async with screens(page="label") as user:
        assert "κ" not in await user.press("m", "p", "u", "f")
    assert [row["blind"] for row in stored(project)] == [1, 1, 1]


async def test_a_judge_that_always_passes_is_called_out(screens, project, jsonl):
    workbench.run(
        project, jsonl([{"id": n, "reference": "yes", "output": "yes"} for n in range(20)])
    )
    async with screens(page="label") as user:
        await user.press(*"ppppf")
        meter = " ".join(" ".join(line[53:-1] for line in user.screen.split("\n")).split())
    assert "A judge that always passes would agree just as often: 80%." in meter


async def test_keys_typed_ahead_label_no_case_that_was_not_drawn(screens, project, demo):
    async with screens(page="label") as user:
        with user.app.batch_update():
            for key in "pfpf":
                user.app.page.on_key(events.Key(key, key))
                await user.app.run_action(
                    f"verdict('{'pass' if key == 'p' else 'fail'}')", user.app.page
                )
        await user.settle()
    assert [row["verdict"] for row in stored(project)] == ["pass"]


def test_a_held_key_is_told_from_a_second_press(monkeypatch):
    monkeypatch.undo()
    keys, seen = Keystrokes(), []
    for key, time in [("p", 10), ("p", 10.5), ("p", 10.53), ("f", 10.55), ("f", 13)]:
        keys.note(key, time)
        seen.append((keys.is_repeat, keys.doubt > 0))
    assert seen == [(False, False), (False, True), (True, True), (False, False), (False, False)]


async def test_pairs_are_shown_in_random_order_and_stored_for_the_original(screens, project, demo):
    originals = {case.id: case.output for case, _ in workbench.results(project, "pairs")}
    expected = []
    async with screens(page="label", run=project.run("pairs")) as user:
        assert "a A wins" in user.screen and "p Pass" not in user.screen
        for _ in range(8):
            expected.append("a" if shown(user).output == originals[shown(user).id] else "b")
            await user.press("a")
    assert [row["verdict"] for row in stored(project)] == expected and len(set(expected)) == 2


async def test_scores_by_criterion_follow_the_rubrics_arithmetic(screens, project, demo):
    async with screens(page="label", run=project.run("gifts-v1"), rubric="gift-quality") as user:
        await user.press("c")
        for score in ("9", "9", "9", "11"):
            await user.type(score)
        assert "safety needs a score from 0 to 10" in user.screen and not stored(project)
        await user.press("enter", "enter", "enter", "ctrl+u")
        await user.type("6")
    assert [(row["verdict"], row["overall"]) for row in stored(project)] == [("fail", 6)]


async def test_recorded_scores_are_labelled_with_a_digit_and_enter(screens, project, jsonl):
    file = jsonl([{"id": n, "output": f"text {n}", "score": 1 + n % 5} for n in range(10)])
    workbench.import_files(project, file, reading=workbench.Reading(scale=(1, 5)))
    async with screens(page="label") as user:
        assert "from 1 to 5" in await user.press("4", "enter", "1", "escape", "2", "enter")
    assert [row["overall"] for row in stored(project)] == [4, 2]


async def test_high_risk_labels_satisfy_the_gate_and_enter_no_estimate(screens, project, demo):
    assert not workbench.gate(project, "gifts-v1", uncalibrated=True).passed
    async with screens(page="label", run=project.run("gifts-v1"), high_risk=True) as user:
        assert "No such case is left" in await user.press(*"pppppp")
    assert workbench.gate(project, "gifts-v1", uncalibrated=True).passed
    assert workbench.calibrate(project, "gifts-v1").labelled == 0


async def test_a_break_is_suggested_after_25_labels(screens, project, demo):
    session = workbench.LabelSession(project, "support")
    for _ in range(23):
        session.give("pass")
    async with screens(page="label") as user:
        assert "break" not in await user.press("p")
        assert "take a short break" in await user.press("f")


async def test_skipped_cases_can_be_labelled_alone(screens, project, demo):
    session = workbench.LabelSession(project)
    session.skip()
    session.give("pass")
    async with screens(page="label", skipped=True) as user:
        assert "No such case is left" in await user.press("f")
    sample = workbench.calibrate(project).sample
    assert (sample.drawn, sample.labelled) == (2, 2)


async def test_each_named_class_has_one_key(screens, project):
    classes = ["billing", "bug", "shipping", "1"]
    rows = [{"id": n, "output": "x" * n, "verdict": "bug"} for n in range(1, 6)]
    workbench.import_files(project, rows, reading=workbench.Reading(classes=classes))
    async with screens(page="label") as user:
        assert "b billing  g bug  h shipping  a 1" in user.screen
        assert "bug" in await user.press("b", "g", "h", "a", "p")
    assert [row[1] for row in workbench.calibrate(project).matrix] == [1, 1, 1, 1]
