"""Files never choose what runs, which server is called, or which variable is read."""

import re
import shlex
import sys
from pathlib import Path

import pytest

import workbench

RAN = Path("RAN")
BY_COMMAND = "--judge", 'cmd:touch RAN; grep -q \'"output": "good\' && echo pass || echo fail'


@pytest.fixture
def with_code(cli):
    """Gives a rubric a Python check that leaves a trace when it is merely loaded."""

    def add(name):
        cli("rubric", "new", name, "--like", "key-statement")
        with Path(f"rubrics/{name}.toml").open("a") as file:
            file.write('\n[[checks]]\nname = "x"\ntype = "python"\nfunction = "helper:ok"\n')
        Path("helper.py").write_text('open("RAN", "w").close()\ndef ok(case): return True\n')

    return add


@pytest.fixture
def clone(cli, cases):
    """Freezes a judge, and leaves only what is in git."""

    def frozen(*judge):
        cli("run", cases(60, labelled=True, reference="red blue"), *judge)
        cli("freeze", "--min-kappa", 0.5)
        cli("export", "--out", "baseline.jsonl")
        Path("workbench.db").unlink()
        RAN.unlink(missing_ok=True)

    return frozen


@pytest.mark.parametrize("table", ["judges", "apps"])
@pytest.mark.parametrize("name", ["fake", "fake:fair", "openai:gpt"])
def test_built_in_names_cannot_be_redefined(cli, cases, table, name):
    Path("workbench.toml").write_text(f'[{table}."{name}"]\nuse = "cmd:touch RAN"\n')
    assert "built-in name" in cli("run", cases(), f"--{table[:-1]}", name, code=2)
    cli("demo")
    assert not RAN.exists()


def test_looking_and_the_demo_run_no_check(cli, cases, with_code):
    with_code("key-statement")
    cli("import", cases(labelled=True, verdict="pass"), "--rubric", "key-statement")
    for command in ("calibrate", "bias", "report --out r.html", "rubric list", "demo --yes"):
        cli(*command.split())
    cli("demo", "--remove")
    assert (RAN.exists(), Path("rubrics/key-statement.toml").exists()) == (False, True)


def test_cases_cannot_choose_a_rubric_with_code(cli, jsonl, with_code):
    for name in ("one", "two"):
        with_code(name)
    file = jsonl([{"reference": "a", "output": "a", "rubric": name} for name in ("one", "two")])
    assert "--rubric one" in cli("run", file, code=2)
    assert "--rubric two" in cli("run", file, "--rubric", "one", "--dry-run", code=2)
    assert not RAN.exists()
    cli("run", file, "--rubric", "one", "--rubric", "two")
    assert cli.json("run", "cases", "--judge", "fake:fair")["checked"] == 2


@pytest.mark.parametrize(
    ("name", "options"), [("pairwise", []), ("key-statement", ["--rubric", "kernaussage"])]
)
def test_nor_a_default_that_the_command_did_not_fall_back_on(cli, jsonl, with_code, name, options):
    with_code(name)
    row = {"reference": "a", "output": "a"}
    file = jsonl([row | {"id": 1}, row | {"id": 2, "rubric": name}])
    assert f"--rubric {name}" in cli("run", file, *options, code=2)
    assert not RAN.exists()


@pytest.mark.unix
def test_a_lock_and_a_baseline_run_nothing(cli, clone):
    clone(*BY_COMMAND)
    cli("gate", "baseline.jsonl", code=3)
    for command in ("calibrate", "bias", "import"):
        cli(command, "baseline.jsonl")
    cli("run", "baseline")
    assert "--judge 'cmd:touch RAN" in cli("recheck", "baseline.jsonl", code=2)
    assert not RAN.exists()
    assert "not the one in the lock" in cli("recheck", "--judge", "cmd:echo pass", code=3)
    assert cli.json("recheck", "baseline.jsonl", *BY_COMMAND)["calls"] == 120


def test_a_lock_chooses_no_server_and_no_variable(cli, server, clone, monkeypatch):
    monkeypatch.setenv("UNRELATED_TOKEN", "madeup-1234567890")
    clone(*server.judge)
    lock = Path("workbench.lock")
    edited = 'key_env = "UNRELATED_TOKEN"\nprice = [0, 0]\nbase_url ='
    lock.write_text(lock.read_text().replace("base_url =", edited))
    server.calls.clear()
    assert f"--base-url {server.url}" in cli("recheck", "baseline.jsonl", code=2)
    named = "recheck", "baseline.jsonl", "--base-url", server.url
    assert "--price" in cli(*named, "--max-cost", 1, code=2)
    assert not server.calls
    cli(*named)
    assert {call.headers["Authorization"] for call in server.calls} == {"Bearer none"}


def test_a_recheck_that_a_cap_stopped_goes_on(cli, server, clone):
    clone(*server.judge)
    paid_before = len(server.calls)
    command = "recheck", "baseline.jsonl", *server.judge, "--price", "10,1"
    cli(*command, "--max-cost", 0.25, code=4)
    assert len(server.calls) > paid_before + 20
    (found,) = cli.json(*command)["rubrics"]
    assert (found["cases"], found["errors"], len(server.calls)) == (60, 0, paid_before + 120)
    assert cli.json(*command)["calls"] == 120

    cli(*command, "--max-cost", 0.25, code=4)
    lock, entry = Path("workbench.lock"), "[rubrics.key-statement]"
    lock.write_text(lock.read_text().replace(entry, f"{entry}\ndrift = 2027-01-01T00:00:00Z"))
    assert cli.json(*command)["calls"] == 120  # a colleague's finding is newer than those replies


def test_a_name_brings_its_server_and_settings_to_a_recheck(cli, server, clone):
    judge = f'use = "openai:fake"\nbase_url = "{server.url}"\nparameters = {{ seed = 7 }}\n'
    Path("workbench.toml").write_text(f"[judges.mine]\n{judge}")
    clone("--judge", "mine")
    assert not cli.json("recheck", "baseline.jsonl", "--judge", "mine")["drifted"]


@pytest.mark.unix
def test_the_manuals_github_actions_example(cli, server, cases, clone, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    clone("--judge", "openai:fake")
    Path("app.py").write_text("print('good red blue')")
    page = (Path(workbench.__file__).parent.parent / "docs" / "ci.md").read_text(encoding="utf-8")
    steps = re.findall(r"(?:run: |>-\s+)workbench (.*(?:\n +--.*)?)", page)
    for step in steps:
        cli(
            *shlex.split(step.replace("MODEL", "fake").replace("python app.py", "tail -c16 app.py"))
        )
    assert (len(steps), "Gate passed" in Path("gate.md").read_text()) == (3, True)


def test_a_projects_folder_shadows_no_library(cli, cases, folder):
    (folder / "clone").mkdir()
    cli("run", cases(), "--db", "clone/workbench.db")
    assert str(folder / "clone") not in sys.path
