"""No command replaces a file that it did not write, and a read-only project can be read."""

import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

import workbench
from workbench.workflows.rubrics import library

WRITERS = [
    "export --out out.csv",
    "export --out out.jsonl",
    "report --out out.md",
    "report --out out.html",
    "sample cases.jsonl --out out.csv",
    "gate --uncalibrated --min-pass-rate 0 --junit out.xml",
    "gate --uncalibrated --min-pass-rate 0 --markdown out",
    "run cases.jsonl --judge openai:m --batch-out out.jsonl",
]


@pytest.fixture
def judged(cli, jsonl):
    rows = [{"id": n, "input": f"q{n}", "reference": "a", "output": "a"} for n in range(3)]
    cli("run", jsonl([row | {"label": "fail"} for row in rows]))


@pytest.mark.parametrize("command", WRITERS)
def test_only_its_own_unchanged_file_is_replaced(cli, judged, command):
    arguments, code = command.split(), 4 if "--batch-out" in command else 0
    path = Path(arguments[-1])
    path.write_text("my notes\n")
    assert "--force" in cli(*arguments, code=2)
    assert path.read_text() == "my notes\n"
    cli(*arguments, "--force", code=code)
    cli(*arguments, code=code)
    with path.open("a") as file:
        file.write("my labels\n")
    cli(*arguments, code=2)
    assert path.read_text(encoding="utf-8").endswith("my labels\n")


def test_one_command_does_not_replace_anothers_file(cli, judged):
    cli("export", "--out", "baseline.jsonl")
    cli("sample", "cases.jsonl", "--out", "baseline.jsonl", code=2)


def test_a_copy_of_an_export_is_the_users_own(cli, judged):
    cli("export", "--out", "out.jsonl")
    Path("backup.jsonl").write_bytes(Path("out.jsonl").read_bytes())
    assert "--force" in cli("export", "--out", "backup.jsonl", code=2)


def test_the_gates_two_files_are_not_one(cli, judged):
    assert "same file" in cli("gate", "--junit", "x", "--markdown", "./x", code=2)


def test_restoring_the_current_version_keeps_what_was_added(cli, judged):
    cli("rubric", "new", "mine", "--like", "key-statement")
    version = cli.json("rubric", "versions", "mine")["versions"][0]["version"]
    with Path("rubrics/mine.toml").open("a") as file:
        file.write("\n# my long notes\n")
    cli("rubric", "restore", "mine", version)
    assert "my long notes" in Path("rubrics/mine.toml").read_text()


def test_not_even_force_replaces_the_database(cli, judged):
    assert "database" in cli("gate", "--junit", "workbench.db", "--force", code=2)


@pytest.mark.unix
def test_a_private_file_stays_private(cli, judged):
    cli("export", "--out", "out.csv")
    Path("out.csv").chmod(0o600)
    cli("export", "--out", "out.csv")
    assert stat.S_IMODE(Path("out.csv").stat().st_mode) == 0o600


def test_saving_a_rubric_keeps_an_edit_that_was_made_meanwhile(cli, project):
    cli("rubric", "new", "mine")
    opened, path = project.rubric("mine"), Path("rubrics/mine.toml")
    path.write_text(f"{opened.source}# from my editor\n")
    library.save_rubric(project, opened, f"{opened.source}# from the screen\n")
    endings = sorted(file.read_text().split("\n")[-2] for file in Path("rubrics").iterdir())
    assert endings == ["# from my editor", "# from the screen"]


def test_a_first_import_that_fails_leaves_nothing(cli, folder):
    Path("x.csv").write_text("a,b\n1,2\n")
    cli("import", "x.csv", code=2)
    assert [path.name for path in folder.iterdir()] == ["x.csv"]


def test_but_a_database_that_another_process_has_opened_stays(folder):
    with pytest.raises(workbench.WorkbenchError), workbench.Project() as project:
        project.db.execute("select 1")
        other = sqlite3.connect("workbench.db")
        other.execute("select * from runs").fetchall()
        project.run("none")
    other.close()
    assert Path("workbench.db").exists()


def test_a_raters_name_may_hold_a_separator(cli, judged, jsonl):
    cli("import", jsonl([{"id": 1, "label": "pass"}], "labels.jsonl"), "--rater", "Müller; Anna")
    cli("export", "--out", "out.csv")
    assert "Müller; Anna" in cli.json("import", "out.csv", "--db", "other.db")["raters"]


@pytest.mark.unix
def test_a_files_name_need_not_be_utf_8(cli, judged):
    Path("cases.jsonl").rename(name := "F\udce4lle.jsonl")
    assert cli.json("run", name, "--db", "other.db")["run"] == "F\ufffdlle"


@pytest.fixture(params=["file", pytest.param("folder", marks=pytest.mark.unix)])
def read_only(request, cli, judged, folder):
    """The options for a project that cannot be written."""
    (home := folder / "archive").mkdir()
    db = Path("workbench.db").rename(home / "workbench.db")
    before = db.read_bytes()
    (db if request.param == "file" else home).chmod(0o555)
    yield "--db", db
    assert (list(home.iterdir()), db.read_bytes()) == ([db], before)
    home.chmod(0o755)


def test_a_read_only_project_is_browsed_exported_and_reported(cli, read_only):
    assert len(cli.json("disputes", *read_only)["disputes"]) == 3
    for command in ("runs", "calibrate", "bias", "run cases --dry-run", *WRITERS[:4], WRITERS[5]):
        cli(*command.split(), *read_only)
    assert cli.json("calibrate", "out.jsonl")["labelled"] == 3


def test_what_could_not_be_stored_is_refused_before_it_is_paid_for(cli, read_only, server):
    for command in ("import cases.jsonl", "runs rename cases new", "triage 1 taste"):
        assert "read-only" in cli(*command.split(), *read_only, code=2)
    for command in ("run cases", "bias", "tune", "rubric check key-statement"):
        assert "read-only" in cli(*command.split(), *server.judge, *read_only, code=2)
    with workbench.Project(read_only[1]) as project, pytest.raises(workbench.WorkbenchError):
        workbench.LabelSession(project)
    assert not server.calls


def test_a_copy_has_what_is_still_in_the_log(cli, judged):
    with closing(sqlite3.connect("workbench.db")) as writer:
        with writer:
            writer.execute("update runs set name = 'renamed'")
        Path("workbench.db").chmod(0o444)
        assert cli.json("calibrate")["run"] == "renamed"
