import pytest
from rich.cells import cell_len

import workbench
from workbench.workflows.teaching.demo import start_demo

AWKWARD = [
    "[/INST] [bold]x",
    "{a} {{b}} $c",
    "</answer> stop",
    "\x1b[2J\x1b]52;c;eA==\x07\u202e",
    "漢字かな" * 30,
    "word " * 400_000,
]


async def test_a_new_user_is_offered_the_demo_and_nothing_is_created_before(screens, folder):
    async with screens() as user:
        assert "Open the demo" in user.screen
        for key in "234567":
            assert "There is no run yet" in await user.press(key)
        assert not list(folder.iterdir())
        screen = await user.press("1", "d")
        assert "72% (65–78)" in screen and screen.count("uncalibrated") == 5
        assert "[Label]" in await user.press("enter")


async def test_cases_are_filtered_sorted_searched_and_copied(screens, project, demo):
    async with screens(page="cases") as user:
        assert "160 cases" in await user.press("s")
        assert "45 cases · fail" in await user.press("f", "down", "down", "enter")
        await user.press("escape", "slash")
        screen = await user.type("REACT TO AN OUTAGE")
        assert "1 case ·" in screen and "Missing: four hours" in user.prose
        assert '{"reason":"Found 1 of 2' in await user.press("p")
        await user.press("y", "enter")
        assert user.app.clipboard.startswith("We take outages very seriously")
        await user.press("escape", "t", "down", "enter")
        tagged = sum("account" in case.tags for case, _ in workbench.results(project))
        assert f"{tagged} cases · tag account" in user.screen


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
async def test_awkward_text_stays_text_on_every_screen(screens, project, jsonl, size):
    rows = [
        {"id": text[:12], "input": text[:99], "reference": "x", "output": text, "label": "fail"}
        for text in AWKWARD
    ]
    workbench.run(project, jsonl(rows), name="[/run]\x1b", judge="fake:always_pass")
    seen = []
    async with screens(size=size, rater="[red]me") as user:
        for keys in [
            "1",
            "2",
            "s",
            *["down"] * 5,
            "p",
            "space",
            "4",
            *["down"] * 5,
            "5",
            "6",
            "7",
            "3",
            *"pfpfpf",
            *"9vXv",
            "o",
        ]:
            seen.append(await user.press(keys))
    assert all(len(screen.split("\n")) == size[1] for screen in seen)
    assert all(cell_len(line) == size[0] for screen in seen for line in screen.split("\n"))
    everything = "".join(seen)
    assert not {"\x1b", "\x07", "\u202e"} & set(everything)
    for text in [
        "[/INST] [bold]x",
        "{a} {{b}} $c",
        "</answer> stop",
        "␛[2J␛]52;c;eA==␇⟨U+202E⟩",
        "漢字かな",
        "[/run]␛",
        "[red]me",
    ]:
        assert text in everything


async def test_compare_shows_flips_with_their_diff_and_overview_the_trend(screens, project, demo):
    result = workbench.compare(project, "gifts-v1", "gifts-v2")
    async with screens(run=project.run("gifts-v2"), size=(100, 40)) as user:
        assert "Trend" in user.screen and user.screen.count("gifts-v1") == 2
        await user.press("7", "s")
        assert f"Worse: {result.broken} broken and {result.fixed} fixed of 200" in user.screen
        assert "│ - " in user.screen and "│ + " in user.screen


async def test_compare_refuses_unlike_runs_and_one_key_judges_the_baseline_again(
    screens, project, demo
):
    workbench.run(project, "gifts-v2", judge="fake:fair")
    async with screens(page="compare") as user:
        assert "their judges differ" in user.prose
        assert "gifts-v1-2 → gifts-v2-2" in await user.press("a", "s")


async def test_the_bias_dials_move_the_figures_and_flips_show_both_reasonings(screens, project):
    start_demo(project, labelled=True)
    async with screens(page="bias") as user:
        assert "+15.6 pts" in user.screen and "words: labels" in user.screen
        screen = await user.press("enter")
        assert "As it is" in screen and "Padded" in screen and screen.count("Found") == 2
        screen = await user.press("escape", "minus", "minus")
        assert "length setting is 0" in screen and "turned 0 of 160" in screen
        screen = await user.press("down", "down", "plus", "plus", "plus", "plus")
        assert "injection setting is 1" in screen and "+100.0 pts" in screen
    assert workbench.calibrate(project, "support").counts.passed == 115


async def test_the_playground_flips_at_the_sixteenth_word(screens):
    async with screens(page="bias") as user:
        await user.press("p")
        user.app.focused.insert(" so" * 10)
        assert "Verdict: fail" in await user.press("space") and "15 words" in user.prose
        assert "Verdict: pass" in await user.press("x") and "16 words" in user.prose


async def test_import_and_run_start_from_the_screens_and_a_mistake_is_a_message(
    screens, project, jsonl
):
    file = jsonl([{"input": "q", "reference": "four hours", "output": "Four hours."}])
    async with screens() as user:
        await user.press("i")
        assert "there is no such file" in await user.type("nope.csv")
        await user.press("enter", "i", "ctrl+u")
        assert "1 not judged" in await user.type(file)
        assert "1 passed" in await user.press("enter", "enter", "enter")
    assert [(run.name, run.status) for run in project.runs()] == [("cases", "done")]


async def test_help_and_the_palette_reach_every_key(screens, demo):
    async with screens(page="cases") as user:
        assert "Label this case" in await user.press("l", "question_mark")
        await user.press("escape")
        titles = {command.title for command in user.app.get_system_commands(user.app.screen)}
    assert {
        "Import",
        "Run",
        "Export",
        "Report",
        "Freeze",
        "Gate",
        "Go to Learn",
        "Search",
        "Unseal",
    } <= titles


async def test_a_click_opens_a_screen_and_moves_the_cursor(screens, demo):
    async with screens() as user:
        await user.pilot.click(offset=(5, 5))
        await user.settle()
        assert user.app.current.name == "gifts-v2"
        await user.pilot.click(offset=(19, 0))
        await user.settle()
        assert "[Label]" in user.screen


async def test_without_colour_text_keeps_the_terminals_own_colours(screens, demo, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with screens() as user:
        styles = [
            segment.style
            for strip in user.app.screen._compositor.render_strips()
            for segment in strip
        ]
        assert {colour.name for style in styles for colour in (style.color, style.bgcolor)} == {
            "default"
        }


async def test_runs_are_renamed_and_deleted_on_the_overview(screens, project, jsonl):
    for name in ("first", "second"):
        workbench.run(project, jsonl([{"reference": "a", "output": name}]), name=name)
    async with screens() as user:
        await user.press("n", "ctrl+u")
        assert "zweiter" in await user.type("zweiter")
        assert "Every label stays" in await user.press("x")
        assert "zweiter" in await user.press("enter")  # no is the default
        assert "Deleted zweiter" in await user.press("x", "y")
        assert [run.name for run in project.runs()] == [user.app.current.name] == ["first"]
        assert "no run here yet" in await user.press("x", "y")


async def test_the_demo_asks_before_it_joins_a_project(screens, project, jsonl):
    workbench.run(project, jsonl([{"reference": "a", "output": "a"}]))
    async with screens() as user:
        assert "Add the demo to this project?" in await user.press("d")
        await user.press("n")
        assert len(project.runs()) == 1
        await user.press("d", "y")
        assert len(project.runs()) == 7
        user.app.action_task("remove demo")
        await user.settle()
        assert "Removed 6 demo runs" in await user.press("y")
    assert [run.name for run in project.runs()] == ["cases"]
