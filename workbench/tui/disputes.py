"""Where label and verdict differ: one key gives the cause, and each cause has its remedy."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from textual.binding import Binding

from workbench.tui.dialogs import Choice, Form
from workbench.tui.rows import Cells
from workbench.tui.sealed import SealedPage
from workbench.views import cases
from workbench.views.blocks import Block, Para, Quote, Span, Tone
from workbench.views.disputes import sides
from workbench.views.words import counted, verdict
from workbench.workflows.labels.disputes import Dispute, ReadDisputes
from workbench.workflows.labels.triage import REMEDIES, Cause, set_cause
from workbench.workflows.rubrics.library import promote

COLUMNS = (("Case", 12), ("Kind", 11), ("Label", 6), ("Judge", 6), ("Cause", 6), ("Input", 0))
CRITERION_COLUMN = ("Criterion", 16)
KIND_TONES: dict[str, Tone] = {"missed": "bad", "settled": "dim"}


class DisputesPage(SealedPage):
    ABOUT = (
        "The cases where a label and the verdict differ, missed failures first. Give each its cause. "
        "They are kept for good, and every trial of a rubric judges them again."
    )
    BINDINGS = [
        Binding(
            "w", "wrong", "Judge wrong", tooltip="The rubric is clear, and the judge missed it"
        ),
        Binding("r", "unclear", "Rubric unclear", tooltip="Note what the rubric should say"),
        Binding(
            "l", "relabel", "Label wrong", tooltip="Label it again, now or later with fresh eyes"
        ),
        Binding("t", "taste", "Taste", tooltip="Mark it as a matter of taste"),
        Binding("z", "undo", "Undo", tooltip="Take the last cause back"),
        Binding("slash", "search", "Search", tooltip="Search ids, texts, reasons and criteria"),
        Binding("e", "example", "Example", tooltip="Make it a worked example in the prompt"),
        Binding("u", "unseal", "Unseal", tooltip="Show the disputes that are sealed"),
        Binding("enter", "zoom", "Zoom", tooltip="Give the case the whole screen, and back"),
    ]

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.disputes: list[Dispute] = []  # those that are listed
        self._all: list[Dispute] = []
        self._search, self._run_id = "", 0
        self._undone_by: list[Dispute] = []  # each as it was before it got a cause

    def fill(self) -> None:
        if self._run_id != self.run.id:
            self._search, self._run_id, self._undone_by = "", self.run.id, []
        self.fetch(partial(self.browser.disputes, self.bench.rubric), self._show)

    def _show(self, found: ReadDisputes) -> None:
        self._all, hidden = found.shown, found.sealed
        self.withhold(hidden)
        if not self._all:
            sealed = (
                f" {counted(hidden, 'dispute')} with other raters' labels are sealed; u unseals."
                * bool(hidden)
            )
            self.show_empty(
                f"No label differs from a verdict so far. Press 3 and label some cases.{sealed}"
            )
            return
        self._narrow_to(self._search, self.rows.cursor)

    def _narrow_to(self, search: str, cursor: int = 0) -> None:
        def listed(found: list[Dispute]) -> None:
            self.disputes = found
            self._list(cursor)

        self._search = self.pane.sought = search
        if search:
            self.fetch(partial(self.browser.disputes_with, search, self._all), listed)
        else:
            listed(self._all)

    def _list(self, cursor: int) -> None:
        causes = [dispute.cause for dispute in self.disputes if not dispute.settled]
        title = [counted(len(causes), "open dispute")]
        if self._search:
            title.append(f"“{self._search}”")
        if any(causes):
            title.append(f"{causes.count(None)} without a cause")
        if self.withheld:
            title.append(f"{self.withheld} more sealed")
        self.rows.name_as(" · ".join(title))
        columns = cases.fitting(COLUMNS, self.run.kind)
        if any(dispute.criterion for dispute in self._all):
            columns.insert(1, CRITERION_COLUMN)
        self.rows.show(columns, len(self.disputes), self._cells, cursor)

    def case_rows(self, index: int) -> list[int]:
        return [self.disputes[index].row]

    def _cells(self, index: int) -> Cells:
        dispute = self.disputes[index]
        case = self.entry(dispute.row).case
        cells: dict[str, str | Span] = {
            "Case": dispute.case,
            "Criterion": dispute.criterion,
            "Kind": Span(dispute.kind, KIND_TONES.get(dispute.kind, "warn")),
            "Label": verdict(dispute.label),
            "Judge": verdict(dispute.verdict),
            "Cause": dispute.cause or "",
            "Input": case.question or case.output or "",
        }
        return [cells[title] for title, _ in self.rows.columns]

    @property
    def current(self) -> Dispute:
        return self.disputes[self.rows.cursor]

    def preview(self) -> None:
        if not self.disputes:
            self.pane.show([Para("No dispute matches. Esc shows all of them again.")], "")
            return
        dispute = self.current
        title = " · ".join(filter(None, (dispute.case, dispute.criterion)))
        self.pane.read(self.entry(dispute.row).case, partial(self._view, dispute), title)

    def _view(self, dispute: Dispute, raw: bool) -> Iterator[Block]:
        entry = self.entry(dispute.row)
        if dispute.cause:
            remedy = dispute.note or REMEDIES[dispute.cause]
            yield Quote("Cause", f"{dispute.cause}: {remedy}", "accent")
        if dispute.criterion:  # what was said of the other criteria would only be in the way
            yield sides(replace(dispute, cause=None))
            entry = replace(entry, judgment=None, labels=[])
        yield from cases.entry_view(entry, raw, opinions_first=True)

    def offers(self, action: str) -> bool:
        if action == "undo":
            return super().offers(action) and bool(self._undone_by)
        return super().offers(action) and (action in ("unseal", "search") or self.rows.count > 0)

    def _set(self, dispute: Dispute, cause: Cause) -> None:
        case = self.entry(dispute.row).case
        set_cause(self.bench.project, case, dispute.criterion, cause, self.bench.rater)
        dispute.cause, dispute.note = cause

    def _record(self, cause: str, note: str = "") -> None:
        before = replace(self.current)
        self._set(self.current, Cause(cause, note))
        self._undone_by.append(before)
        self._list(self.rows.cursor + 1)
        self.update_bars()

    def action_undo(self) -> None:
        before = self._undone_by[-1]
        place = before.row, before.criterion
        dispute = next((one for one in self._all if (one.row, one.criterion) == place), before)
        self._set(dispute, Cause(before.cause, before.note))
        self._undone_by.pop()
        self._list(self.disputes.index(dispute) if dispute in self.disputes else self.rows.cursor)
        self.bench.say("The cause is taken back.")

    def action_search(self) -> None:
        form = Form("Search", {"Text": (self._search, "in ids, texts, reasons and criteria")})
        self.bench.ask(form, lambda values: self._narrow_to(values[0]))

    def key_escape(self) -> None:
        if self.has_class("zoomed"):
            self.action_zoom()
        elif self._search:
            self._narrow_to("")

    def action_wrong(self) -> None:
        self._record("judge")
        self.bench.say("Noted. e makes a case a worked example; on 5, c tries another judge.")

    def action_unclear(self) -> None:
        def noted(values: list[str]) -> None:
            if len(self.run.rubrics) > 1:
                self.bench.rubric = self.current.rubric
            self._record("rubric", values[0])
            self.bench.say("Noted. Press 5 for the rubric, where your notes stand beside it.")

        form = Form("What should the rubric say?", {"Note": (self.current.note, "")})
        self.bench.ask(form.add_class("low"), noted)

    def action_relabel(self) -> None:
        row = self.current.row

        def chosen(index: int) -> None:
            self._record("label")
            if index:
                self.bench.go("label", rows=[row], origin="review", back="disputes")
            else:
                self.bench.say(REMEDIES["label"])

        options = ["Later, with fresh eyes, mixed in among other cases", "Now"]
        why = "The blind kappa keeps your first answer. The reviewed kappa is shown beside it."
        self.bench.ask(Choice("Label it again", options, why, keys="ln"), chosen)

    def action_taste(self) -> None:
        self._record("taste")
        self.bench.say(
            "Marked. Split the criterion: a part that can be decided, and one for taste."
        )

    def action_example(self) -> None:
        dispute, bench = self.current, self.bench

        def add(values: list[str]) -> None:
            file = promote(bench.project, self.run, dispute.case, bench.rater, values[0])
            bench.rubric = file.rubric.name if len(self.run.rubrics) > 1 else None
            bench.say("Added to the rubric. Press 5, then t to try it.")

        why = "The case goes into the prompt with your label. Under that version it counts in no figure."
        bench.ask(
            Form(
                "Make it a worked example",
                {"Reason": (dispute.note, "why your label is right")},
                why,
            ),
            add,
        )
