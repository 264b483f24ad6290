"""Asking a model for failure modes, and the user about each one that it proposes."""

from functools import partial

from workbench.tui.bench import Bench
from workbench.tui.dialogs import Choice, Notice
from workbench.tui.forms import ask_form, filled_in
from workbench.tui.paying import PaidWork
from workbench.tui.tasks import JUDGE_HINT, SERVER_FIELDS
from workbench.views import modes
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.rubrics.grouping import Suggestions, accept_groups, suggest_modes


def start_suggesting(bench: Bench) -> None:
    project, run = bench.project, bench.current
    assert run

    def start(judge: str, base_url: str, key_env: str) -> None:
        options = filled_in(judge=judge, base_url=base_url, key_env=key_env)
        viewer = Viewer(project, run, bench.rater)
        work = partial(suggest_modes, project, run, viewer=viewer, **options)
        paid = PaidWork(bench, work, partial(_ask_about, bench, 0), "Sorting")
        paid.offer([project.judge_config(judge or "fake").use], "the notes that are in no mode")

    fields = {"Judge": ("", f"fake, {JUDGE_HINT}")} | SERVER_FIELDS
    text = "A model proposes groups for the notes that are in no mode. You accept each, or not."
    ask_form(bench, "Suggest modes", fields, start, text)


def _ask_about(bench: Bench, place: int, found: Suggestions) -> None:
    """Show one group, and after the answer the next."""
    if not found.groups:
        bench.ask(Notice("Suggest modes", modes.proposal(found)))
        return
    group = found.groups[place]

    def answered(choice: int) -> None:
        if choice == 0:
            accept_groups(bench.project, [group])
            bench.page.enter()
        if place + 1 < len(found.groups):
            _ask_about(bench, place + 1, found)

    title = f"Proposal {place + 1} of {len(found.groups)}, by {found.judge}"
    options = ["Make it a failure mode", "Leave these notes as they are"]
    bench.ask(Choice(title, options, modes.group_view(group), keys="yn"), answered)
