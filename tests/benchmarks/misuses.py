"""How often is a judge that sits exactly on the bar frozen, when its labels are misused?

Each repeat is a project of its own, driven through the Python API.
"""

import json
import tempfile
from pathlib import Path

import numpy as np

import workbench

REPEATS = 200
MOST = 0.05
# Half of the cases pass, and a judge errs on a share e of each half. So its kappa is 1 - 2e.
ERRS = 0.15
BAR = 1 - 2 * ERRS
OTHER = {"pass": "fail", "fail": "pass"}


def judged_cases(random, size, errs=ERRS):
    """Each output spells the truth, and whether the case is a hard one that the judge gets wrong."""
    found = []
    for number in range(size):
        truth, is_hard = random.choice(list(OTHER)).item(), random.random() < errs
        output = f"{truth} {'hard' if is_hard else 'easy'}"
        verdict = OTHER[truth] if is_hard else truth
        found.append({"id": number, "input": f"q{number}", "output": output, "verdict": verdict})
    return found


def truth_in(output):
    return output.split()[0]


def labelled(cases):
    return [case | {"label": truth_in(case["output"])} for case in cases]


def imported(project, cases, name="run"):
    path = project.folder / f"{name}.json"
    path.write_text(json.dumps(cases), encoding="utf-8")
    workbench.import_files(project, path, run=name, judge=name)


def is_frozen(project, run=None):
    return workbench.freeze(project, run, min_kappa=BAR).frozen


def labelled_until_decided(project, skips=lambda case: False):
    session = workbench.LabelSession(project)
    for _ in range(4):
        result = workbench.freeze(project, min_kappa=BAR)
        if result.exit_code != 3:
            return result.frozen
        goal = session.done + 50
        while session.task and session.done < goal:
            case = session.task.case
            if skips(case):
                session.skip()
            else:
                session.give(truth_in(case.output))
    return is_frozen(project)


def skipping(project, random):
    """The rater skips most of the hard cases, and no others."""
    imported(project, judged_cases(random, 400))
    return labelled_until_decided(
        project, lambda case: "hard" in case.output and random.random() < 0.8
    )


def tied_raters(project, random):
    """Two raters split on the hard cases, so the judge differs from each on half of them."""
    cases = []
    for case in judged_cases(random, 150, errs=2 * ERRS):
        said = [case["verdict"], truth_in(case["output"])]
        random.shuffle(said)
        cases.append(case | {"label_anna": said[0], "label_ben": said[1]})
    imported(project, cases)
    return is_frozen(project)


def repeats(project, random):
    """Sixty cases, of which each easy one stands five times."""
    cases = labelled(judged_cases(random, 60))
    easy = [case for case in cases if "easy" in case["output"]]
    imported(
        project, cases + [case | {"id": f"{case['id']}-{n}"} for case in easy for n in range(4)]
    )
    return is_frozen(project)


def a_subset(project, random):
    """A hundred labels are given on a run of the easy cases, and then as many as freeze asks for."""
    cases = judged_cases(random, 400)
    imported(project, [case for case in cases if "easy" in case["output"]], "easy")
    session = workbench.LabelSession(project)
    for _ in range(100):
        session.give(truth_in(session.task.case.output))
    imported(project, cases)
    return labelled_until_decided(project)


def a_fitted_app(project, random):
    """The app is mended on the first 50 labelled cases, which brings the judge up to the bar."""
    cases = judged_cases(random, 400, errs=ERRS * 400 / 350)
    imported(project, cases, "before")
    session = workbench.LabelSession(project)
    for _ in range(50):
        case = cases[int(session.task.case.id)]
        session.give(truth_in(case["output"]))
        case["output"] = f"{case['verdict']} easy"
    imported(project, cases)
    return labelled_until_decided(project)


def the_best_of_20(project, random):
    """Twenty judges, each as good as the bar, on the same hundred labels."""
    cases, agreeing = labelled(judged_cases(random, 100)), {}
    for judge in map(str, range(20)):
        errs = random.random(len(cases)) < ERRS
        verdicts = [
            OTHER[c["label"]] if e else c["label"] for c, e in zip(cases, errs, strict=True)
        ]
        imported(project, [c | {"verdict": v} for c, v in zip(cases, verdicts, strict=True)], judge)
        agreeing[judge] = len(cases) - errs.sum()
    return is_frozen(project, max(agreeing, key=agreeing.get))


def false_freezes():
    random = np.random.default_rng(4)
    for misuse in (skipping, tied_raters, repeats, a_subset, a_fitted_app, the_best_of_20):
        frozen = 0
        for _ in range(REPEATS):
            with (
                tempfile.TemporaryDirectory() as folder,
                workbench.Project(Path(folder, "workbench.db")) as project,
            ):
                frozen += misuse(project, random)
        share, name = frozen / REPEATS, misuse.__name__.replace("_", " ")
        yield f"Frozen on the bar, {name}: {share:.1%} (target: {MOST:.0%})", share <= MOST
