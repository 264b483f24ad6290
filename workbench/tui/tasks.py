"""What the commands do, from inside the screens: a small form, the work, and its result."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import workbench as api
from workbench.model.run import Run
from workbench.tui.bench import Bench
from workbench.tui.dialogs import Choice, Form, Notice
from workbench.tui.forms import READING_FIELDS, ask_form, filled_in, is_yes, number_in, path_in
from workbench.tui.paying import PaidWork
from workbench.views import decisions, runs
from workbench.views.reading_options import reading_in
from workbench.views.words import counted
from workbench.workflows.measure.standing import criteria_of
from workbench.workflows.project import Project
from workbench.workflows.runs.job import failed_app
from workbench.workflows.runs.run import own_judge, stopped_app
from workbench.workflows.runs.summary import Summary

if TYPE_CHECKING:
    from workbench.workflows.decide.freeze import Freezing
    from workbench.workflows.decide.recheck import Recheck


SERVER_FIELDS = {
    "Base URL": ("", "of an OpenAI-compatible server"),
    "Key variable": ("", "the name of the variable that holds its key"),
}
JUDGE_HINT = "fake:fair, openai:MODEL, or a name from workbench.toml"


def _run(bench: Bench) -> Run:
    assert bench.current
    return bench.current


def _show_run(bench: Bench, summary: Summary) -> None:
    bench.choose(bench.project.run(summary.run))
    if bench.page.name != "label":  # the case in front of a rater stays
        bench.page.enter()
    bench.ask(Notice("Done", runs.summary_view(summary, with_advice=False)))


def python_checks(project: Project, *some_runs: Run) -> list[str]:
    """The functions that judging these runs again would call."""
    files = (project.rubric_now(run, name) for run in some_runs for name in run.rubrics)
    return sorted({f"py:{name}" for file in files if file for name in file.rubric.functions})


def _judge(bench: Bench, source: str | Run, **options: Any) -> None:
    """Code that was typed needs no confirming. A model does, and all that a run brings along."""
    project = bench.project
    earlier = source if isinstance(source, Run) else project.find_run(source)
    judge = project.judge_config(options.get("judge") or own_judge(project, earlier))
    app = stopped_app(earlier) or failed_app(project, earlier)
    if "app" in options:
        app = project.app_config(options["app"])
    names = [
        service.use
        for option, service in (("app", app), ("judge", judge))
        if service and (option not in options or service.use.startswith("openai:"))
    ]
    if earlier:
        names += python_checks(project, earlier)
    which = "the open" if earlier and earlier.status == "incomplete" else "all"
    work = PaidWork(bench, partial(api.run, project, source, **options), partial(_show_run, bench))
    work.offer(names, f"{which} cases of {earlier.name if earlier else source}")


def judge_again(bench: Bench) -> None:
    """The run's outputs, by its own judge, under its rubrics as they now stand. A stopped run is resumed."""
    if _run(bench).judge_config:
        _judge(bench, _run(bench))
    else:
        start_run(bench)


def choose_rubric(bench: Bench, or_all: bool = False) -> None:
    names: list[str | None] = [*_run(bench).rubrics, *[None] * or_all]

    def chosen(index: int) -> None:
        bench.rubric = names[index]
        bench.page.enter()

    bench.ask(Choice("Work on one rubric", [name or "(all)" for name in names]), chosen)


def start_demo(bench: Bench) -> None:
    from workbench.workflows.teaching import demo

    def done(run: Run) -> None:
        bench.choose(run)
        bench.go("overview")

    def start(join: bool) -> None:
        bench.jobs.start(
            "Judging the demo", lambda _: demo.start_demo(bench.project, join=join), done
        )

    if demo.would_join_a_real_project(bench.project):
        text = "Its runs would share the database, the lock and the rubrics with your own."
        _confirm(bench, "Add the demo to this project?", text, lambda: start(join=True))
    else:
        start(join=False)


def _confirm(bench: Bench, title: str, text: str, then: Callable[[], None]) -> None:
    def answered(choice: int) -> None:
        if choice == 0:
            then()

    bench.ask(Choice(title, ["Yes", "No"], text, keys="yn", start=1), answered)


def _show_latest(bench: Bench, message: str) -> None:
    """After runs were deleted."""
    bench.current, bench.rubric = next(iter(bench.project.runs()), None), None
    bench.page.enter()
    bench.say(message)


def remove_demo(bench: Bench) -> None:
    from workbench.workflows.teaching import demo

    def start() -> None:
        bench.jobs.start(
            "Removing",
            lambda _: demo.remove_demo(bench.project),
            lambda names: _show_latest(bench, f"Removed {counted(len(names), 'demo run')}."),
        )

    _confirm(bench, "Remove the demo?", "Its runs go, with the labels on them.", start)


def rename_run(bench: Bench) -> None:
    run = _run(bench)

    def named(values: list[str]) -> None:
        bench.choose(api.rename_run(bench.project, run, values[0]))
        bench.page.enter()

    bench.ask(Form("Rename the run", {"Name": (run.name, "")}), named)


def delete_run(bench: Bench) -> None:
    run = _run(bench)

    def start() -> None:
        bench.jobs.start(
            "Deleting",
            lambda _: api.delete_run(bench.project, run),
            lambda freed: _show_latest(bench, runs.deleted(run.name, freed)),
        )

    _confirm(bench, "Delete the run", runs.deletion_question(run.name), start)


def start_run(bench: Bench, with_rubric: str = "", text: str = "") -> None:
    """Ask what to judge. `with_rubric` proposes the open run under that rubric."""

    def start(
        source: str, rubric: str, judge: str, app: str, base_url: str, key_env: str, reading: str
    ) -> None:
        names = [name.strip() for name in rubric.split(",") if name.strip()]
        options = filled_in(rubric=names, judge=judge, app=app, base_url=base_url, key_env=key_env)
        _judge(bench, path_in(source), reading=reading_in(reading), **options)

    is_open = with_rubric or (bench.current and bench.current.status != "done")
    fields = {
        "File or run": (_run(bench).name if is_open else "", "cases.csv"),
        "Rubric": (with_rubric, "key-statement"),
        "Judge": ("", f"fake, {JUDGE_HINT}"),
        "App": ("", "only if the cases have no outputs: cmd:COMMAND, a URL, …"),
    }
    title = f"Run with {with_rubric}" if with_rubric else "Run"
    ask_form(bench, title, fields | SERVER_FIELDS | READING_FIELDS, start, text)


def start_import(bench: Bench) -> None:
    def start(
        file: str, rubric: str, rater: str, run: str, judge: str, hold_out: str, typed: str
    ) -> None:
        path, reading = path_in(file), replace(reading_in(typed), rater=rater or None)
        options: dict[str, Any] = {
            "rubric": rubric,
            "run": run or None,
            "judge": judge or None,
            "reading": reading,
        }
        options["hold_out"] = number_in("--hold-out", hold_out) or 0
        bench.jobs.start(
            "Reading",
            lambda progress: api.import_files(bench.project, path, progress=progress, **options),
            lambda summary: _show_run(bench, summary),
        )

    fields = {
        "File": ("", "CSV, JSONL or XLSX, or another tool's results"),
        "Rubric": ("", "that its labels and verdicts answer"),
        "Rater": ("", "who gave its labels"),
        "Run": ("", "to make or add to; by default the file's name"),
        "Judge": ("", "who gave its verdicts"),
        "--hold-out": ("", "the share of labels to hide until freezing, such as 0.5"),
    }
    ask_form(bench, "Import", fields | READING_FIELDS, start)


def _writer(title: str, suffix: str, hint: str, function: str) -> Callable[[Bench], None]:
    def start(bench: Bench) -> None:
        run = _run(bench)

        def write(out: str, choice: int | None = None) -> None:
            is_agreed = choice == 0
            if not choice:
                work = getattr(api, function)
                bench.jobs.start(
                    "Writing",
                    lambda _: work(bench.project, out, run, force=is_agreed),
                    lambda _: bench.say(f"Wrote {out}."),
                )

        def named(name: str) -> None:
            if Path(out := path_in(name)).exists():
                bench.ask(
                    Choice(f"{out} exists", ["Replace it", "Leave it"], keys="yn", start=1),
                    lambda c: write(out, c),
                )
            else:
                write(out)

        ask_form(bench, title, {"File": (f"{Path(run.name).name}{suffix}", hint)}, named)

    return start


def start_freeze(bench: Bench) -> None:
    project, run = bench.project, _run(bench)

    def start(kappa: str, recall: str, criterion: str = "") -> None:
        bar: dict[str, Any] = {
            "min_kappa": number_in("Kappa", kappa),
            "min_recall": number_in("Recall", recall),
            "criterion": criterion or None,
        }
        bench.jobs.start(
            "Freezing",
            lambda _: api.freeze(project, run, rubric=bench.rubric, rater=bench.rater, **bar),
            done,
        )

    def done(freezing: "Freezing") -> None:
        bench.page.enter()
        view = decisions.freezing_view(freezing)
        lacking = next((c.rubric for c in freezing.rubrics if c.more_labels), None)
        has_skips = not freezing.frozen and any(c.sample.skipped for c in freezing.rubrics)

        def label(choice: int) -> None:
            if not choice:
                bench.rubric = lacking if len(run.rubrics) > 1 else None
                bench.go("label", skipped=has_skips)

        if lacking or has_skips:
            now = "Label the skipped cases now" if has_skips else "Label them now"
            bench.ask(Choice("Freeze", [now, "Later"], view), label)
        else:
            bench.ask(Notice("Freeze", view))

    fields = {
        "Least kappa": ("", "such as 0.6"),
        "Least recall": ("", "the share of fails to catch; optional"),
    }
    alone = [one.criterion for name in run.rubrics for one in criteria_of(project, run, name)]
    if len(alone) > 1:
        fields["Criterion"] = "", f"to freeze one alone, such as {alone[0]}; optional"
    ask_form(
        bench,
        "Freeze",
        fields,
        start,
        "Set the bar that the judge must clear. There is no built-in good enough.",
    )


def start_gate(bench: Bench) -> None:
    project, run = bench.project, _run(bench)

    def start(least: str, baseline: str, uncalibrated: str) -> None:
        rules: dict[str, Any] = {
            "min_pass_rate": number_in("The pass rate", least),
            "baseline": baseline or None,
        }
        rules["uncalibrated"] = is_yes(uncalibrated) or None
        bench.jobs.start(
            "Deciding",
            lambda _: api.gate(project, run, rubric=bench.rubric, **rules),
            lambda gate: bench.ask(Notice("Gate", decisions.gate_view(gate))),
        )

    fields = {
        "Least pass rate": ("", "such as 0.8; optional"),
        "Baseline": ("", "a run or an export; optional"),
    }
    ask_form(
        bench,
        "Gate",
        fields | {"--uncalibrated": ("", "yes, to do without a frozen calibration")},
        start,
    )


def start_recheck(bench: Bench) -> None:
    def start(judge: str, base_url: str, key_env: str) -> None:
        options = filled_in(judge=judge, base_url=base_url, key_env=key_env)
        recheck = partial(api.recheck, bench.project, rubric=bench.rubric, **options)
        work = PaidWork(bench, recheck, show)
        work.offer([judge or "The frozen judge"], "the test cases, twice and afresh")

    def show(result: "Recheck") -> None:
        bench.ask(Notice("Re-check", decisions.recheck_view(result)))

    fields = {"Judge": ("", "only if it is a command, a function or a name")} | SERVER_FIELDS
    text = "The lock names the model. Anything else has to be named as it was for the run."
    ask_form(bench, "Re-check", fields, start, text)


def change_rater(bench: Bench) -> None:
    def named(values: list[str]) -> None:
        bench.rater = values[0] or bench.rater
        bench.page.enter()

    bench.ask(Form("Who is labelling?", {"Rater": (bench.rater, "")}), named)


class Task(NamedTuple):
    title: str
    about: str
    start: Callable[[Bench], None]
    needs_run: bool = True


TASKS = {
    "run": Task("Run", "Judge a file, or a run again", start_run, needs_run=False),
    "import": Task("Import", "Read cases, labels or verdicts", start_import, needs_run=False),
    "demo": Task("Demo", "Add the sample runs", start_demo, needs_run=False),
    "remove demo": Task("Remove the demo", "Its runs go, with their labels", remove_demo),
    "rename": Task("Rename", "Give this run another name", rename_run),
    "delete": Task("Delete", "Delete this run, and keep its labels", delete_run),
    "export": Task(
        "Export",
        "Write this run and its labels",
        _writer("Export", "-export.jsonl", ".jsonl or .csv", "export"),
    ),
    "report": Task(
        "Report",
        "Write a page about this run",
        _writer("Report", ".html", ".html or .md", "report"),
    ),
    "freeze": Task("Freeze", "Certify rubric and judge", start_freeze),
    "gate": Task("Gate", "Decide as CI would", start_gate),
    "recheck": Task("Re-check", "Ask the frozen judge again, for drift", start_recheck),
    "rater": Task("Change the rater", "Label under another name", change_rater, needs_run=False),
}
