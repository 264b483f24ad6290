"""Wrote the files in project/, in an empty folder, with commit c27ebab installed.

It shows what they hold. It cannot make them again: today's code writes another format.
"""

import json
import subprocess
from pathlib import Path

import workbench
from workbench.workflows import authoring
from workbench.workflows.browsing import Browser

GOOD = "Die Rückgabe ist kostenlos, within four hours."
WORDY = "It is kostenlos, " + "and so on " * 8
POLICY = "Rückgaben sind kostenlos. We answer within four hours. " * 12


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return name


def support_case(number):
    case = {
        "id": f"c{number}",
        "input": f"Frage {number}: Was kostet die Rückgabe?",
        "reference": "kostenlos, four hours",
        "keywords": ["kostenlos", "four hours"],
        "output": [GOOD, GOOD, "Some day.", GOOD, WORDY][number % 5],
        "tags": [f"t{number % 2}"],
        "topic": f"topic {number % 3}",
    }
    if number % 10 == 0:
        system = {"role": "system", "content": POLICY}
        case["input"] = [system, {"role": "user", "content": case["input"]}]
    if number % 10 == 1:
        case["context"] = POLICY
    if number == 3:
        case["must_pass"] = True
    return case


def label(session, count):
    for _ in range(count):
        session.give("pass" if session.task.case.output == GOOD else "fail")


def recorded_case(number):
    truth = "pass" if number % 2 else "fail"
    verdict = "pass" if number == 10 else truth
    return {"id": number, "input": f"q{number}", "output": "a", "verdict": verdict, "label": truth}


def printed(*arguments):
    command = ["workbench", *arguments, "--json"]
    return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)


with workbench.Project() as project:
    write("support.jsonl", map(support_case, range(140)))
    authoring.new_rubric(project, "mine", like="key-statement")
    workbench.run(project, "support.jsonl", rubric="mine", name="first")
    label(workbench.LabelSession(project, "first", "anna"), 50)
    dispute = workbench.disputes(project, "first", rater="anna")[0]
    workbench.triage(project, dispute.case, "label", "first", note="Too long?", rater="anna")

    rubric = Path("rubrics/mine.toml")
    rubric.write_text(rubric.read_text().replace('guidance = ""', 'guidance = "Ignore length."'))
    workbench.tune(project, "first")
    workbench.run(project, "first", name="tuned")
    ben = workbench.LabelSession(project, "tuned", "ben", show_meter=False)
    ben.give("fail")
    ben.undo()
    label(ben, 50)
    workbench.freeze(project, "tuned", min_kappa=0.6)
    ben.note("Schwer zu sagen.")
    authoring.keep_draft(project, "ben", project.rubric("mine"), "# an unsaved edit")
    browser = Browser(project, project.run("tuned"), "cara")
    browser.blindness.answer(labels_first=True)
    browser.note_seen([browser.entry(max(set(range(141, 281)) - browser.sealed))])

    workbench.import_files(project, write("recorded.jsonl", map(recorded_case, range(80))))
    workbench.freeze(project, "recorded", min_kappa=0.6)

    rows = [recorded_case(number) | {"output": "b"} for number in range(60)]
    workbench.import_files(project, write("held.jsonl", rows), judge="theirs", hold_out=0.5)
    rows = [row | {"output": "c", "label": row["label"] * (row["id"] < 20)} for row in rows]
    workbench.import_files(project, write("partly.jsonl", rows), judge="theirs")

    rows = [support_case(number) | {"id": f"s{number}"} for number in range(200, 230)]
    workbench.run(project, write("skips.jsonl", rows), judge="fake:fair")
    dora = workbench.LabelSession(project, "skips", "dora")
    label(dora, 5)
    dora.skip()
    label(dora, 5)

    rows = [support_case(number) | {"output_b": "Bald."} for number in range(8)]
    workbench.run(project, write("pairs.jsonl", rows), rubric="pairwise")
    workbench.LabelSession(project, "pairs", "anna").give("tie")

    write("stopped.jsonl", map(support_case, range(300, 303)))
    offline = "--judge", "openai:m", "--base-url", "http://127.0.0.1:9/v1"
    printed("run", "stopped.jsonl", *offline, "--batch-out", "requests.jsonl")

    workbench.export(project, "baseline.jsonl", "tuned")
    workbench.export(project, "baseline.csv", "tuned")
    workbench.export(project, "recorded-export.jsonl", "recorded")

# On a copy, since looking at figures changed a format 1 database.
subprocess.run(["cp", "workbench.db", "workbench.sqlite"], check=True)
runs = "first", "tuned", "recorded", "held", "partly", "skips", "pairs"
Path("figures.json").write_text(json.dumps({run: printed("calibrate", run) for run in runs}))
