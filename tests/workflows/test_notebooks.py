"""The Python API as a notebook uses it: frames, any callable, and results that print."""

import importlib
import inspect
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from IPython.core.interactiveshell import InteractiveShell

import workbench

ROWS = [
    {"id": 1, "reference": "four hours", "output": "In four hours.", "label": "pass", "day": 3},
    {"id": 2, "reference": "four hours", "output": "Never.", "label": None, "day": None},
    {"id": 3, "reference": "four hours", "output": "Some day.", "label": "pass", "day": 4},
]
HOLDERS = {
    "dicts": list,
    "generator": iter,
    "pandas": pd.DataFrame,
    "indexed": lambda rows: pd.DataFrame(rows).convert_dtypes().set_index("id"),
    "polars": pl.DataFrame,
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_rows_go_in_and_come_back_flat(project, holder):
    assert workbench.run(project, HOLDERS[holder](ROWS)).passed == 1
    frame = pd.DataFrame(workbench.rows(project)).astype(object)
    frame = frame.where(frame.notna(), "")
    assert frame[["id", "verdict", "label", "rater", "day"]].values.tolist() == [
        ["1", "pass", "pass", "imported", 3],
        ["2", "fail", "", "", ""],
        ["3", "fail", "pass", "imported", 4],
    ]


def test_a_frame_goes_wherever_a_file_does(project):
    workbench.run(project, ROWS)
    frame = pd.DataFrame(workbench.rows(project))
    found = workbench.calibrate(project, frame)
    assert (found.compared, found.agreement, len(found.raters.each)) == (2, 0.5, 1)
    better = frame.assign(verdict="pass")
    assert workbench.compare(project, frame, better).fixed == 2
    assert workbench.gate(project, frame, baseline=better, uncalibrated=True).comparison.broken == 2
    assert workbench.dry_run(project, frame, judge="fake:fair").calls == 3
    assert workbench.bias(project, frame, judge="fake").length.cases == 3
    assert len(workbench.sample(frame, 2).records) == 2
    assert workbench.import_files(project, better, run="better").passed == 3


def test_failed_checks_and_errors_come_back_as_they_were(project):
    def app(question):
        return {"a": "{}", "b": "no JSON", "c": "[]"}[question]

    Path("mine.toml").write_text('prompt = "{output}"\nchecks = [{ name = "j", type = "json" }]')
    cases = [{"input": question} for question in "abcd"]
    judge = {"{}": True, "no JSON": True}
    workbench.run(project, cases, rubric="mine.toml", app=app, judge=lambda c: judge[c["output"]])
    outcomes = [row["outcome"] for row in workbench.rows(project)]
    workbench.import_files(project, pd.DataFrame(workbench.rows(project)), run="back")
    assert [row["outcome"] for row in workbench.rows(project, "back")] == outcomes
    assert outcomes == ["pass", "fail", "error", "error"]


def test_a_label_can_be_changed_in_the_frame(project):
    workbench.run(project, ROWS, reading=workbench.Reading(rater="ann"))
    frame = pd.DataFrame(workbench.rows(project)).assign(label="fail", rater="ann")
    workbench.import_files(project, frame[["id", "label", "rater"]], run="rows")
    assert [row["label"] for row in workbench.rows(project)] == ["fail"] * 3


def test_numbers_as_a_frame_holds_them(project):
    frame = pd.DataFrame({"score": [0.7, 0.6, 0.9], "group": [1, 1, None]}, dtype="float32")
    reading = workbench.Reading(threshold=0.7, where={"group": "1"})
    summary = workbench.import_files(project, frame, reading=reading)
    assert (summary.cases, summary.passed) == (2, 1)
    frame = pd.DataFrame({"label": [0, 1, 2], "verdict": [0, 1, 1]})
    reading = workbench.Reading(classes=frame.label)
    assert workbench.calibrate(project, frame, reading=reading).classes == ["0", "1", "2"]


def test_labels_that_were_read_as_rows_test_no_later_judge(project):
    rows = [ROWS[n % 2] | {"id": n, "input": f"q{n}", "label": 1 - n % 2} for n in range(60)]
    workbench.run(project, rows)
    workbench.rows(project)
    workbench.run(project, "rows", judge="fake:fair")
    assert workbench.freeze(project, min_kappa=0.5).rubrics[0].tuning == 60


@pytest.mark.parametrize("cases", [{"output": "x"}, 7, ["text"]])
def test_what_is_no_table_is_named(project, cases):
    with pytest.raises(workbench.WorkbenchError, match="Give a file"):
        workbench.run(project, cases)


@pytest.fixture
def notebook(project, monkeypatch):
    """Runs a cell. The cell `judged()` gives how many cases passed, and how many calls it took."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.setenv("IPYTHONDIR", str(Path.cwd()))
    shell = InteractiveShell()

    def judged(**options):
        summary = workbench.run(project, ROWS, judge=shell.user_ns["judge"], **options)
        return summary.passed, summary.calls

    def cell(source):
        result = shell.run_cell(source, store_history=True)
        result.raise_error()
        return result.result

    shell.user_ns["judged"] = judged
    yield cell
    shell.history_manager.end_session()
    shell.restore_sys_module_state()


CALLABLE = "class Judge:\n  def __init__(self): self.ok = True\n  def __call__(self, case): return self.ok\n"
DATACLASS = "import dataclasses\n@dataclasses.dataclass\nclass Rules: ok: bool = True\n"
MODEL = "import pydantic\nclass Rules(pydantic.BaseModel): ok: bool = True\n"
EMPTY = "class Judge(dict):\n  def __call__(self, case): return True\njudge = Judge()"


@pytest.mark.parametrize(
    ("first", "change"),
    [
        ("PROMPT = 'lenient'\ndef judge(case): return PROMPT == 'lenient'", "PROMPT = 'strict'"),
        ("def ok(): return True\ndef judge(case): return ok()", "def ok(): return False"),
        ("S = {'ok': [True]}\njudge = lambda case: S['ok'][0]", "S['ok'][0] = False"),
        ("judge = lambda case: True", "judge = lambda case: False"),
        ("make = lambda ok: lambda case: ok\njudge = make(True)", "judge = make(False)"),
        (f"{CALLABLE}judge = Judge()", "judge.ok = False"),
        (f"{CALLABLE}one = Judge()\njudge = one.__call__", "one.ok = False"),
        ("OK = True\ndef judge(case): return all(OK for _ in case)", "OK = False"),
        (f"{CALLABLE}judge = lambda c: Judge()(c)", CALLABLE.replace("True", "False")),
        (f"{DATACLASS}judge = lambda c: Rules().ok", DATACLASS.replace("True", "False")),
        (f"{MODEL}judge = lambda c: Rules().ok", MODEL.replace("True", "False")),
        (EMPTY, EMPTY.replace("True", "False")),
        ("OK = True\nasync def judge(case): return OK", "OK = False"),
        ("n = []\nOK = True\ndef judge(case): n.append(1); return OK", "OK = False"),
    ],
)
def test_replies_are_reused_until_anything_that_the_judge_uses_changes(notebook, first, change):
    notebook(first)
    assert notebook("judged()") == (3, 3)
    assert notebook("judged(name='again')") == (3, 0)
    notebook(change)
    assert notebook("judged()") == (0, 3)


def test_what_cannot_be_compared_is_not_taken_for_the_same(notebook):
    Path("verdict.txt").write_text("pass")
    notebook("import pathlib\ndef judge(case): return pathlib.Path('verdict.txt').read_text()")
    assert notebook("judged(), judged()") == ((3, 3), (3, 3))
    assert notebook("judged(version='1'), judged(version='1')") == ((3, 3), (3, 0))


def test_a_library_may_read_what_has_changed(notebook):
    notebook("import sqlite3\ndef judge(case): return bool(sqlite3.connect(':memory:'))")
    assert notebook("judged(), judged()") == ((3, 3), (3, 3))


def test_a_function_whose_file_has_moved_on_is_not_stored_as_that_file(project, monkeypatch):
    Path("stale.py").write_text("def judge(case): return True")
    monkeypatch.syspath_prepend(".")
    judge = importlib.import_module("stale").judge
    Path("stale.py").write_text("def judge(case): return False")
    assert workbench.run(project, ROWS, judge=judge).passed == 3
    del sys.modules["stale"]
    assert workbench.run(project, ROWS, judge="py:stale:judge").passed == 0


@pytest.mark.parametrize(
    "source",
    [
        "SAID = Path('prompt.txt').read_text()\ndef judge(case): return SAID",
        "def judge(case): return (Path(__file__).parent / 'prompt.txt').read_text()",
        "def judge(case):\n"
        "  with open('prompts.txt', 'a') as log: log.write('asked')\n"
        "  return Path('prompt.txt').read_text()",
    ],
)
def test_a_prompt_file_is_part_of_a_modules_judge(project, source):
    Path("reads.py").write_text(f"from pathlib import Path\n{source}")
    found = []
    for verdict in ("pass", "pass", "fail"):
        Path("prompt.txt").write_text(verdict)
        summary = workbench.run(project, ROWS, judge="py:reads:judge")
        found.append((summary.passed, summary.calls))
    assert found == [(3, 3), (3, 0), (0, 3)]


@pytest.mark.parametrize(
    "source",
    [
        "def judge(case): return json.load(open('rules.json'))",
        "RULES = Path(__file__).parent / 'rules.json'\n"
        "def judge(case): return json.loads(RULES.read_text())",
        "RULE = json.load(open('rules.json'))\n"
        "SEEN = Path('seen.json')\n"
        "def judge(case):\n"
        "  SEEN.write_text(SEEN.read_text() + str(RULE) + open('api_key.txt').read())\n"
        "  return RULE",
        "def get(name): return json.load(open(name))\n"
        "def judge(case, name='rules.json'): return get(name)",
        "def keep(path): Path(path).write_text(str(id(object())) + Path(path).read_text())\n"
        "def note():\n  path = 'noted.txt'\n  open(path, 'a').write('x')\n"
        "def judge(case):\n  path = 'rules.json'\n"
        "  note(), keep('seen.json')\n  return json.load(open(path))",
        "def judge(case): return json.loads((Path('data') / 'key_terms.txt').read_text())",
        "def rule(): return json.load(open('rules.json'))\n"
        "def judge(case): return rule()\n"
        "def main(): print(open('cases.txt').read())\n"
        "if __name__ == '__main__': main()",
    ],
)
def test_so_is_a_file_that_it_reads_but_no_cache_key_or_file_of_other_code(project, source):
    Path("reads.py").write_text(f"import json\nfrom pathlib import Path\n{source}")
    Path("seen.json").touch()
    Path("data").mkdir()
    found = []
    for turn, verdict in enumerate(("true", "true", "false")):
        for name in ("rules.json", "data/key_terms.txt"):
            Path(name).write_text(verdict)
        for other in ("api_key.txt", "cases.txt"):
            Path(other).write_text(f"turn {turn}")
        summary = workbench.run(project, ROWS, judge="py:reads:judge")
        found.append((summary.passed, summary.calls))
    assert found == [(3, 3), (3, 0), (0, 3)]


def test_a_module_that_was_changed_in_memory_is_another_judge(project, monkeypatch):
    Path("mine.py").write_text("OK = True\nTOO = [True]\ndef judge(case): return OK and TOO[0]")
    monkeypatch.syspath_prepend(".")
    mine = importlib.import_module("mine")
    assert workbench.run(project, ROWS, judge=mine.judge).passed == 3
    mine.OK = False
    assert workbench.run(project, ROWS, judge="py:mine:judge").passed == 0
    mine.OK, mine.TOO[0] = True, False
    assert workbench.run(project, ROWS, judge=mine.judge).passed == 0


def test_any_callable_is_an_app_and_serves_probes_and_trials(project):
    def holds(word, case):
        return word in case["output"]

    cases = [row | {"input": row["output"]} for row in ROWS]
    assert workbench.run(project, cases, app=str.upper, judge=partial(holds, "FOUR")).passed == 1
    assert workbench.bias(project).stability.flips == 0
    workbench.run(project, ROWS, judge=partial(holds, "four"))
    assert workbench.tune(project, judge=partial(holds, ".")).fixed == ["3"]


def test_results_print_as_their_commands_do(project):
    assert "3 cases: 1 passed, 2 failed, 0 errors." in repr(workbench.run(project, ROWS))
    assert "person pass" in str(workbench.calibrate(project))
    assert "Gate failed" in f"{workbench.gate(project, min_pass_rate=0.9, uncalibrated=True)}"


def test_options_can_be_completed():
    for name in ("run", "dry_run", "bias", "tune", "recheck", "gate"):
        parameters = inspect.signature(getattr(workbench, name)).parameters
        assert ("min_pass_rate" if name == "gate" else "base_url") in parameters
        assert all(one.kind is not one.VAR_KEYWORD for one in parameters.values())
    assert {"run", "rows", "Project"} <= set(dir(workbench))


def test_the_database_can_lie_apart_from_the_folder(folder):
    (folder / "mine" / "rubrics").mkdir(parents=True)
    (folder / "mine" / "rubrics" / "short.toml").write_text('prompt = "{reference} {output}"')
    (folder / "mine" / "workbench.toml").write_text("[gate]\nmin_pass_rate = 0.2")
    with workbench.Project(folder / "apart.db", folder=folder / "mine") as project:
        (folder / "mine" / "beside.py").write_text("def judge(case): return True")
        assert workbench.run(project, ROWS, rubric="short", judge="py:beside:judge").passed == 3
        assert workbench.gate(project, uncalibrated=True).passed
        assert project.lock_path.parent == folder / "mine"
    assert not list((folder / "mine").glob("*.db*"))
