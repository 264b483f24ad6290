"""This run against an earlier one: the test, and what broke and what was fixed."""

from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container

from workbench.model.errors import WorkbenchError
from workbench.model.run import Run
from workbench.tui import tasks
from workbench.tui.dialogs import Choice
from workbench.tui.pane import Pane
from workbench.tui.paying import PaidWork
from workbench.tui.rows import Cells
from workbench.tui.sealed import SealedPage
from workbench.views.blocks import Para, Span
from workbench.views.comparison import comparison_view, flip_view
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.measure.compare import Flip, SeenComparison, Unlike, compare_for
from workbench.workflows.measure.overview import baseline_for
from workbench.workflows.runs.run import run as judge

ALONE = "No run has other outputs for these cases. Judge your app's next version on the same file; b chooses any run."


class ComparePage(SealedPage):
    ABOUT = "The open run against a baseline, case by case. Only the cases that flip are evidence of a change."
    BINDINGS = [
        Binding("b", "baseline", "Baseline", tooltip="Choose the run to compare with"),
        Binding(
            "a",
            "align",
            "Judge baseline again",
            tooltip="Judge the baseline's outputs as this run was judged",
        ),
        Binding("g", "gate", "Gate", tooltip="Decide as CI would"),
        Binding("u", "unseal", "Unseal", tooltip="Show the flips that are sealed"),
        Binding("enter", "zoom", "Zoom", tooltip="Give the case the whole screen, and back"),
    ]

    flips: list[Flip]

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.summary = Pane("verdict", more="Tab, ↓")
        self._chosen: dict[int, Run] = {}
        self.old: Run | None = None
        self._is_unlike = False

    def parts(self) -> ComposeResult:
        yield from (self.summary, Container(self.rows, self.pane, id="flips"))

    def fill(self) -> None:
        self.old, self._is_unlike = (
            self._chosen.get(self.run.id) or baseline_for(self.bench.project, self.run),
            False,
        )
        if not self.old:
            self.show_empty(ALONE + " In the demo, press o and open gifts-v2." * self.run.demo)
            return
        self.summary.show([], f"{self.old.name} → {self.run.name}")
        self._old_viewer = Viewer(self.bench.project, self.old, self.bench.rater)
        self.fetch(partial(self._compared, self._old_viewer, self.browser.viewer), self._show)

    def _compared(self, old: Viewer, new: Viewer) -> SeenComparison | WorkbenchError:
        try:
            return compare_for(old, new, self.bench.rubric)
        except WorkbenchError as refusal:
            return refusal

    def _show(self, result: SeenComparison | WorkbenchError) -> None:
        if isinstance(result, WorkbenchError):
            self._is_unlike = isinstance(result, Unlike) and bool(self.run.judge_config)
            self.show_empty(
                f"{result}\n\n{'a does that now. ' * self._is_unlike}b chooses another baseline."
            )
            return
        comparison, hidden = result
        self.flips = comparison.flips
        self.withhold(hidden)
        heading, *rest = comparison_view(comparison, with_cases=False)
        self.summary.show(rest, f"{heading.text} · {heading.aside}", spaced=False)  # type: ignore[union-attr]
        self.summary.refresh(layout=True)
        self.rows.name_as(f"{hidden} more sealed" if hidden else "Flips")
        self.rows.show((("", 6), ("", 0)), len(self.flips), self._cells, self.rows.cursor)

    def case_rows(self, index: int) -> list[int]:
        return [self.flips[index].old_row, self.flips[index].new_row]

    def _cells(self, index: int) -> Cells:
        flip = self.flips[index]
        return Span(flip.change, "good" if flip.change == "fixed" else "bad"), flip.case

    def preview(self) -> None:
        if not self.flips:
            self.pane.show([Para("No case to show.")], "")
            return
        old, new = map(self.entry, self.case_rows(self.rows.cursor))
        view = partial(flip_view, (old.case, old.judgment), (new.case, new.judgment))
        self.pane.read(new.case, view, new.case.id)

    def offers(self, action: str) -> bool:
        if action in ("baseline", "gate"):
            return bool(self.bench.current)
        return self._is_unlike if action == "align" else super().offers(action)

    def action_unseal(self) -> None:
        if self.old:
            self._old_viewer.unseal()
        super().action_unseal()

    def action_baseline(self) -> None:
        others = [run for run in self.bench.project.runs() if run.id != self.run.id]
        if not others:
            raise WorkbenchError("There is no other run yet.")
        self.bench.ask(
            Choice("Compare with", [run.name for run in others]),
            lambda index: self._use(others[index]),
        )

    def _use(self, baseline: Run) -> None:
        self._chosen[self.run.id] = baseline
        self.bench.page.enter()

    def action_align(self) -> None:
        project, old, new = self.bench.project, self.old, self.run
        config, rubric = (
            project.judge_config_of(new),
            new.main_rubric.name if len(new.rubrics) == 1 else None,
        )
        assert old and config
        again = partial(judge, project, old, judge=config, rubric=rubric)
        work = PaidWork(self.bench, again, lambda summary: self._use(project.run(summary.run)))
        checks = tasks.python_checks(project, new, old)
        work.offer([config.use, *checks], f"the outputs of {old.name}")

    def action_gate(self) -> None:
        self.bench.action_task("gate")
