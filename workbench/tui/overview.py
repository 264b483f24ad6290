"""The runs, how far each can be trusted, and the next step to take."""

from functools import partial
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding

from workbench.model.run import Run
from workbench.tui.page import Page
from workbench.tui.rows import Cells, Column, Rows
from workbench.views import overview
from workbench.workflows.measure.overview import Details, RunStatus, changes, details_of, status_of

COLUMNS = (
    ("Run", 0),
    ("Cases", -5),
    ("Pass rate", -12),
    ("Errors", -6),
    ("Kappa", -17),
    (" Calibration", 13),
)
WATCH_SECONDS = 2


class OverviewPage(Page):
    ABOUT = "Your runs. A pass rate is only the judge's opinion until it has been held against a person's labels."
    BINDINGS = [
        Binding(
            "enter",
            "next_step",
            "Next step",
            tooltip="Take the step that is suggested for this run",
        ),
        Binding("d", "start('demo')", "Demo", tooltip="Add the sample runs, judged offline"),
        Binding("r", "start('run')", "Run", tooltip="Judge a file, or this run again"),
        Binding(
            "i", "start('import')", "Import", tooltip="Read a file of cases, labels or verdicts"
        ),
        Binding("z", "finish('freeze')", "Freeze", tooltip="Certify this run's rubric and judge"),
        Binding("w", "finish('report')", "Report", tooltip="Write an HTML report"),
        Binding("n", "finish('rename')", "Rename", tooltip="Give this run another name"),
        Binding("x", "finish('delete')", "Delete", tooltip="Delete this run, and keep its labels"),
    ]

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.rows = Rows(self._preview, self._complete)
        self.runs: list[Run] = []
        self._statuses: dict[int, RunStatus] = {}
        self._details: dict[int, Details] = {}
        self._requested: set[int] = set()
        self._changes: object = None
        self._in_sight = range(0)

    def parts(self) -> ComposeResult:
        yield from (self.rows, self.pane)

    def on_mount(self) -> None:
        self.set_interval(WATCH_SECONDS, self._watch)

    def _watch(self) -> None:
        """Other raters and commands write to the same database."""
        if (
            self.is_active
            and not self.bench.jobs.is_busy
            and changes(self.bench.project) != self._changes
        ):
            self.bench.attempt(self.enter)

    def enter(self, **options: Any) -> None:
        project, current = self.bench.project, self.bench.current
        self.runs, self._requested = project.runs(), set()
        if (now := changes(project)) != self._changes:
            self._changes, self._statuses, self._details = now, {}, {}
        self.set_class(not self.runs, "empty")
        if not self.runs:
            self.bench.current = None
            self.pane.show(overview.welcome(), "", spaced=True)
        cursor = next((i for i, run in enumerate(self.runs) if current and run.id == current.id), 0)
        self.rows.show(self._columns(), len(self.runs), self._cells, cursor)
        self.rows.focus()
        self.update_bars()

    def _status(self, run: Run) -> RunStatus:
        if run.id not in self._statuses:
            self._statuses[run.id] = status_of(self.bench.project, run)
        return self._statuses[run.id]

    def _columns(self) -> list[Column]:
        """No figure is cut off, and the names get what is left."""
        known = [overview.cells(status) for status in self._statuses.values()]
        return [
            (title, min([width, *(-len(cell.text) for cell in cells)]) if width < 0 else width)
            for (title, width), *cells in zip(COLUMNS, *known, strict=True)
        ]

    def _cells(self, index: int) -> Cells:
        run = self.runs[index]
        return (
            overview.cells(self._statuses[run.id])
            if run.id in self._statuses
            else [run.name, *["…"] * 5]
        )

    def _complete(self, in_sight: range) -> None:
        """The slower figures follow the first frame, one run at a time, the one under the cursor first."""
        self._in_sight = in_sight
        wanted = [
            self.runs[index] for index in (self.rows.cursor, *in_sight) if index < len(self.runs)
        ]
        run = next((run for run in wanted if run.id not in self._details), None)
        if run and not self._requested:
            self._requested.add(run.id)
            work = partial(details_of, self.bench.project, run, self.bench.rater)
            self.call_after_refresh(self.fetch, work, self._completed)

    def _completed(self, details: Details) -> None:
        run = details.status.run
        self._statuses[run.id], self._details[run.id] = details.status, details
        self._requested.clear()
        self.rows.columns = self._columns()
        self.rows.refresh()
        if self.runs and run.id == self.run.id:
            self._preview()
        self._complete(self._in_sight)

    def _preview(self) -> None:
        if self.runs:
            self.bench.choose(run := self.runs[self.rows.cursor])
            with self.bench.explaining(again=self._preview):
                blocks = overview.status_view(self._status(run), self._details.get(run.id))
                self.pane.show(blocks, run.name)
            self.update_bars()

    def offers(self, action: str) -> bool:
        return action == "start" or bool(self.runs)

    def action_start(self, task: str) -> None:
        self.bench.action_task(task)

    action_finish = action_start

    def action_next_step(self) -> None:
        details = self._details.get(self.run.id) or details_of(
            self.bench.project, self.run, self.bench.rater
        )
        step = overview.next_step(details).leads_to
        if step == "run":
            from workbench.tui.tasks import judge_again

            judge_again(self.bench)
        elif step in ("freeze", "gate"):
            self.bench.action_task(step)
        else:
            self.bench.go(step)
