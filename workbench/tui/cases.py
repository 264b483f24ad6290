"""The cases of a run: what the app answered, and what the judge made of it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from textual.binding import Binding

from workbench.model.case import TEXT_FIELDS
from workbench.tui.dialogs import Choice, Form
from workbench.tui.rows import Cells
from workbench.tui.sealed import SealedPage
from workbench.views import cases
from workbench.views.blocks import Para, Span
from workbench.views.words import verdict
from workbench.workflows.labels.browser import SORTS, Entry, Query

COLUMNS = (("Case", 12), ("Judge", 12), ("Label", 8), ("Input", 0))
NOTES_COLUMN = ("Notes", 16)


class CasesPage(SealedPage):
    ABOUT = "Each case with the app's raw output and the judge's reasoning. ≠ marks a label that differs."
    BINDINGS = [
        Binding("slash", "search", "Search", tooltip="Search ids, texts, reasoning and notes"),
        Binding(
            "f",
            "filter",
            "Filter",
            tooltip="Show only one verdict or failure mode, errors, or disputed cases",
        ),
        Binding("t", "tag", "Tag", tooltip="Show only one tag"),
        Binding("s", "sort", "Sort"),
        Binding(
            "p",
            "prompt",
            "Prompt",
            tooltip="Switch to the exact prompt and the raw reply, and back",
        ),
        Binding("y", "copy", "Copy", tooltip="Copy a text to your own clipboard, also over SSH"),
        Binding("u", "unseal", "Unseal", tooltip="Show the verdicts that are sealed"),
        Binding("enter", "zoom", "Zoom", tooltip="Give the case the whole screen, and back"),
        Binding(
            "l",
            "label",
            "Label",
            tooltip="Label this case; being hand-picked, it enters no estimate",
        ),
        Binding("n", "review", "Note", tooltip="Review this case; it enters no rate"),
    ]

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.wanted = Query()
        self.found: Sequence[int] = ()
        self.shows_prompt, self._run_id = False, 0

    def fill(self) -> None:
        if self._run_id != self.run.id:
            self.wanted, self._run_id, self.rows.cursor = Query(), self.run.id, 0
        self.fetch(partial(self.browser.rows, self.wanted), partial(self._show, self.rows.cursor))
        self.withhold(self.browser.sealed_count)

    def _change(self, **changes: str | None) -> None:
        self.wanted = replace(self.wanted, **changes)  # type: ignore[arg-type]
        self.fetch(partial(self.browser.rows, self.wanted), partial(self._show, 0))

    def _show(self, cursor: int, found: Sequence[int]) -> None:
        self.found, q = found, self.wanted
        conditions = [
            q.show * (q.show != "all"),
            q.tag and f"tag {q.tag}",
            q.search and f"“{q.search}”",
        ]
        conditions += [
            f"by {q.sort}" * (q.sort != "order"),
            f"{self.browser.sealed_count} sealed" * bool(self.browser.sealed_count),
        ]
        self.rows.name_as(
            " · ".join(filter(None, [f"{len(found):,} case{'s' * (len(found) != 1)}", *conditions]))
        )
        columns = cases.fitting(COLUMNS, self.run.kind)
        if self.browser.has_reviews:
            columns.insert(-1, NOTES_COLUMN)
        if self.run.status == "unjudged":
            columns = [(title, width) for title, width in columns if title != "Judge"]
        self.pane.sought = q.search
        self.rows.show(columns, len(found), self._cells, cursor)

    def case_rows(self, index: int) -> list[int]:
        return [self.found[index]]

    def _cells(self, index: int) -> Cells:
        entry = self.entry(self.found[index])
        case, judgment = entry.case, entry.judgment
        judged = Span("sealed" if entry.sealed else "–", "dim")
        if judgment:
            judged = verdict(None if judgment.outcome == "scored" else judgment.outcome)
            if "counts_as" in judgment.details and judgment.checks_passed is not False:
                judged = Span(str(judgment.verdict), judged.tone)
            if judgment.overall is not None:
                judged = judged._replace(
                    text=f"{judged.text.strip('–')} {judgment.overall:.1f}".strip()
                )
        said = verdict(entry.said) if entry.said else Span("")
        said = Span(f"≠ {said.text.lstrip('✓✗ ')}", "warn") if entry.disputed else said
        cells: dict[str, str | Span] = {
            "Case": case.id,
            "Judge": judged,
            "Label": said,
            "Notes": cases.in_brief(entry.reviews),
            "Input": case.question or case.output or "",
        }
        return [cells[title] for title, _ in self.rows.columns]

    @property
    def current(self) -> Entry:
        return self.entry(self.found[self.rows.cursor])

    def preview(self) -> None:
        if not self.rows.count:
            self.pane.show([Para("No case matches. Esc shows all of them again.")], "")
        elif self.shows_prompt:
            blocks = cases.exchanges_view(self.current, self.browser.exchanges(self.current))
            self.pane.show(blocks, f"{self.current.case.id}: prompt and reply", spaced=True)
        else:
            entry = self.current
            self.pane.read(entry.case, partial(cases.entry_view, entry), entry.case.id)

    def offers(self, action: str) -> bool:
        return super().offers(action) and (
            action not in ("copy", "label", "review", "zoom", "prompt") or self.rows.count > 0
        )

    def _pick(
        self, title: str, options: Sequence[str], now: str, chosen: Callable[[str], None]
    ) -> None:
        start = options.index(now) if now in options else 0
        self.bench.ask(Choice(title, options, start=start), lambda index: chosen(options[index]))

    def action_search(self) -> None:
        form = Form("Search", {"Text": (self.wanted.search, "in ids, texts, reasoning and notes")})
        self.bench.ask(form, lambda values: self._change(search=values[0]))

    def action_filter(self) -> None:
        counts = {name: len(rows) for name, rows in self.browser.by_reviews.items()}
        everything, *others = self.browser.filters()
        filters = [everything, *counts, *others]
        titles = [f"{name} ({counts[name]:,})" if name in counts else name for name in filters]
        start = filters.index(self.wanted.show) if self.wanted.show in filters else 0
        self.bench.ask(
            Choice("Show", titles, start=start), lambda index: self._change(show=filters[index])
        )

    def action_sort(self) -> None:
        self._pick("Sort by", SORTS, self.wanted.sort, lambda sort: self._change(sort=sort))

    def action_tag(self) -> None:
        if not (tags := self.browser.tags()):
            self.bench.say("No case has a tag. A `tags` column gives them.")
            return
        self._pick(
            "Tag",
            ["(any)", *tags],
            self.wanted.tag or "",
            lambda t: self._change(tag=t if t in tags else None),
        )

    def key_escape(self) -> None:
        if self.has_class("zoomed"):
            self.action_zoom()
        elif self.wanted != Query():
            self._change(**vars(Query()))

    def action_prompt(self) -> None:
        self.shows_prompt = not self.shows_prompt
        self.preview()

    def action_copy(self) -> None:
        entry = self.current
        texts = {
            name.replace("_", " "): getattr(entry.case, name)
            for name in ("output", *TEXT_FIELDS, "id")
        }
        texts["reasoning"] = entry.judgment.reason if entry.judgment else None
        if exchanges := self.browser.exchanges(entry):
            texts["prompt"] = "\n\n".join(
                f"{call.instructions}\n\n{call.data}" for call in exchanges
            )
            texts["raw reply"] = "\n\n".join(call.reply.text for call in exchanges)

        def copy(name: str) -> None:
            self.app.copy_to_clipboard(texts[name])
            self.bench.say(f"Sent the {name} to your terminal's clipboard.")

        self._pick("Copy", [name for name, text in texts.items() if text is not None], "", copy)

    def action_label(self) -> None:
        self.bench.go("label", rows=[self.current.case.row], back="cases")

    def action_review(self) -> None:
        self.bench.go("review", rows=[self.current.case.row], back="cases")
