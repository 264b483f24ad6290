"""Where label and verdict differ: one key gives the cause, and each cause has its remedy."""

from functools import partial

from textual.binding import Binding

from workbench.tui.dialogs import Choice, Form
from workbench.tui.rows import Cells
from workbench.tui.sealed import SealedPage
from workbench.views import cases
from workbench.views.blocks import Block, Quote, Span
from workbench.views.words import counted, verdict
from workbench.workflows.labels.disputes import REMEDIES, Dispute, ReadDisputes, triage
from workbench.workflows.rubrics.library import promote

COLUMNS = (("Case", 12), ("Kind", 11), ("Label", 6), ("Judge", 6), ("Cause", 6), ("Input", 0))


class DisputesPage(SealedPage):
    ABOUT = (
        "The cases where a label and the verdict differ, missed failures first. Give each its cause. "
        "They are kept for good, and every trial of a rubric judges them again."
    )
    BINDINGS = [
        Binding("r", "unclear", "Rubric unclear", tooltip="Note what the rubric should say"),
        Binding(
            "l", "relabel", "Label wrong", tooltip="Label it again, now or later with fresh eyes"
        ),
        Binding("t", "taste", "Taste", tooltip="Mark it as a matter of taste"),
        Binding("e", "example", "Example", tooltip="Make it a worked example in the prompt"),
        Binding("u", "unseal", "Unseal", tooltip="Show the disputes that are sealed"),
        Binding("enter", "zoom", "Zoom", tooltip="Give the case the whole screen, and back"),
    ]

    disputes: list[Dispute]

    def fill(self) -> None:
        self.fetch(partial(self.browser.disputes, self.bench.rubric), self._show)

    def _show(self, found: ReadDisputes) -> None:
        self.disputes, hidden = found.shown, found.sealed
        self.withhold(hidden)
        if not self.disputes:
            sealed = (
                f" {counted(hidden, 'dispute')} with other raters' labels are sealed; u unseals."
                * bool(hidden)
            )
            self.show_empty(
                f"No label differs from a verdict so far. Press 3 and label some cases.{sealed}"
            )
            return
        self._list(self.rows.cursor)

    def _list(self, cursor: int) -> None:
        causes = [dispute.cause for dispute in self.disputes if not dispute.settled]
        untriaged = f" · {causes.count(None)} without a cause" * any(causes)
        sealed = f" · {self.withheld} more sealed" * bool(self.withheld)
        self.rows.name_as(counted(len(causes), "open dispute") + untriaged + sealed)
        self.rows.show(
            cases.fitting(COLUMNS, self.run.kind), len(self.disputes), self._cells, cursor
        )

    def case_rows(self, index: int) -> list[int]:
        return [self.disputes[index].row]

    def _cells(self, index: int) -> Cells:
        d = self.disputes[index]
        kind, case = (
            Span(d.kind, "dim" if d.settled else "bad" if d.kind == "missed" else "warn"),
            self.entry(d.row).case,
        )
        return (
            d.case,
            kind,
            verdict(d.label),
            verdict(d.verdict),
            d.cause or "",
            case.input or case.output or "",
        )

    @property
    def current(self) -> Dispute:
        return self.disputes[self.rows.cursor]

    def preview(self) -> None:
        dispute, cause = self.current, list[Block]()
        if dispute.cause:
            cause.append(
                Quote(
                    "Cause", f"{dispute.cause}: {dispute.note or REMEDIES[dispute.cause]}", "accent"
                )
            )
        self.pane.show(
            [*cause, *cases.entry_view(self.entry(dispute.row), opinions_first=True)], dispute.case
        )

    def offers(self, action: str) -> bool:
        return super().offers(action) and (action == "unseal" or self.rows.count > 0)

    def _record(self, cause: str, note: str = "") -> None:
        dispute, bench = self.current, self.bench
        triage(bench.project, dispute.case, cause, self.run, note=note, rater=bench.rater)
        dispute.cause, dispute.note = cause, note
        self._list(self.rows.cursor + 1)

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
