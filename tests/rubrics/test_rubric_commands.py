"""Starting, checking and versioning rubrics."""

import pytest

from workbench.files.bundled import bundled

SHIPPED = sorted(path.stem for path in bundled("rubrics").glob("*.toml"))


@pytest.fixture
def edited(project):
    def edit(name, old, new):
        source = project.rubric(name).source
        assert old in source
        (project.folder / "edited.toml").write_text(source.replace(old, new, 1), encoding="utf-8")
        return "edited.toml"

    return edit


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_rubrics_pass_their_own_check(cli, folder, name):
    found = cli.json("rubric", "check", name)
    assert (found["ok"], found["mistakes"], len(found["examples"])) == (True, [], 3)
    assert not list(folder.iterdir())


def test_init_leaves_files_that_work_and_overwrites_nothing(cli, folder, jsonl):
    assert len(cli.json("init")["created"]) == 2
    assert cli.json("rubric", "check", "my-rubric")["ok"]
    assert (
        cli.json("run", jsonl([{"reference": "red", "output": "red"}]), "--rubric", "my-rubric")[
            "passed"
        ]
        == 1
    )
    (folder / "workbench.toml").write_text("# mine")
    assert cli.json("init")["created"] == []
    assert (folder / "workbench.toml").read_text() == "# mine"


def test_new_and_list(cli, folder):
    cli("rubric", "new", "mine", "--like", "safety")
    assert "exists" in cli("rubric", "new", "mine", code=2)
    (folder / "rubrics" / "bad.toml").write_text("question = ")
    listed = {entry["name"]: entry for entry in cli.json("rubric", "list")["rubrics"]}
    assert sorted(listed) == sorted([*SHIPPED, "mine", "bad"])
    assert (listed["mine"]["version"], listed["bad"]["kind"]) == (
        listed["safety"]["version"],
        "broken",
    )


def test_a_name_is_no_path(cli, folder):
    cli("rubric", "new", "sub/mine", code=2)
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    ("name", "old", "new", "at", "message", "code"),
    [
        ("key-statement", "weight = 1", "wieght = 1", "wieght", "wieght", 2),
        ("key-statement", "weight = 1", "weight = 1.5", "1.5", "integer", 2),
        (
            "key-statement",
            'yes_if = "every',
            '# "every',
            "[[criteria]]",
            "lacks the anchor yes_if",
            2,
        ),
        (
            "gift-quality",
            "anchors.10 =",
            "anchors.9 =",
            "[[criteria]]",
            "lacks an anchor for 10",
            2,
        ),
        ("gift-quality", 'when = "safety"', 'when = "safty"', "safty", "no criterion 'safty'", 2),
        ("gift-quality", "overall = 7", "overall = 70", "overall = 70", "can never reach", 1),
        ("gift-ideas", "safety = 8", "", 'name = "safety"', "safety is left out of the verdict", 1),
    ],
)
def test_check_names_a_mistake_with_its_line(
    cli, edited, folder, name, old, new, at, message, code
):
    shown = cli("rubric", "check", edited(name, old, new), code=code)
    lines = (folder / "edited.toml").read_text(encoding="utf-8").splitlines()
    line = next(number for number, text in enumerate(lines, 1) if at in text) - at.startswith(
        "name"
    )
    assert message in shown
    assert f"line {line}" in shown


def test_check_fails_on_an_example_that_gets_another_verdict(cli):
    found = cli.json("rubric", "check", "key-statement", "--judge", "fake:always_pass", code=1)
    assert [(e["expected"], e["got"]) for e in found["examples"]] == [
        ("pass", "pass"),
        *[("fail", "pass")] * 2,
    ]


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("# Does", "# A comment. Does", True),
        ('"Does the answer contain the', '"Does  the answer\\ncontain the', True),
        ("weight = 1", "", True),
        ('name = "good"', 'name = "fine"', True),
        ("very short", "rather short", True),
        ("weight = 1", "weight = 3", False),
        ('guidance = ""', 'guidance = "Ignore length."', False),
        ("only hinted at", "implied", False),
        ('expect = "pass"', 'expect = "pass"\nin_prompt = true', False),
        ('guidance = ""', 'checks = [{ name = "j", type = "json" }]', False),
    ],
)
def test_the_version_hashes_meaning_not_layout(cli, edited, old, new, same):
    file = edited("key-statement", old, new)
    versions = {cli.json("rubric", "show", rubric)["version"] for rubric in ("key-statement", file)}
    assert (len(versions) == 1) == same


def test_golden_cases_mix_rubrics_and_break_down(cli, jsonl):
    common = {"input": "q", "keywords": ["red"]}
    rows = [
        {"output": "red", "label": "pass", "kind": "direct", "tags": ["a", "b"], "Team": "x"},
        {"output": "blue", "label": "pass", "kind": "direct", "tags": ["a"], "Team": "y"},
        {"output": "red!", "label": "fail", "kind": "negative", "rubric": "gift-quality"},
    ]
    found = cli.json("run", jsonl(common | row for row in rows))
    assert {name: c["passed"] for name, c in found["by_rubric"].items()} == {
        "key-statement": 1,
        "gift-quality": 1,
    }

    def by(column):
        groups = cli.json("calibrate", "--by", column)["groups"]
        return {
            name: (g["cases"], g["pass_rate"]["value"], g["agreement"])
            for name, g in groups.items()
        }

    assert by("rubric") == {"key-statement": (2, 0.5, 0.5), "gift-quality": (1, 1, 0)}
    assert by("kind") == {"direct": (2, 0.5, 0.5), "negative": (1, 1, 0)}
    assert by("tag") == {"a": (2, 0.5, 0.5), "b": (1, 1, 1), "(none)": (1, 1, 0)}
    assert by("team") == {"x": (1, 1, 1), "y": (1, 0, 0), "(none)": (1, 1, 0)}
    assert "No case has a 'colour'" in cli("calibrate", "--by", "colour", code=2)
    assert cli.json("calibrate", "--rubric", "gift-quality")["labelled"] == 1
