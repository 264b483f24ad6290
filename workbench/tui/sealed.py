"""A screen that lists cases with their verdicts, and so must keep to the rater's seals."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from textual.app import ComposeResult

from workbench.tui.case_page import CasePage
from workbench.tui.dialogs import Choice
from workbench.tui.rows import Rows
from workbench.views.blocks import Para
from workbench.workflows.labels.browser import Browser, Entry

QUESTION = (
    "A label counts only if you gave it without knowing the judge's verdict. The next cases of your queue can "
    "stay sealed until you have labelled them; u unseals them at any time."
)


class SealedPage(CasePage):
    browser: Browser
    entry: Callable[[int], Entry]

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.rows = Rows(self.preview, self._note_seen)
        self.withheld = 0

    def parts(self) -> ComposeResult:
        yield from (self.rows, self.pane)

    def load(self, **options: Any) -> None:
        self.rows.count = self.withheld = 0
        self.browser = Browser(self.bench.project, self.run, self.bench.rater)
        self.entry = lru_cache(maxsize=256)(self.browser.entry)
        self.remove_class("empty", "zoomed")
        self.rows.refresh()
        self.pane.show([Para("Working …", "dim")], "")
        self.rows.focus()
        self.fill()

    def withhold(self, cases: int) -> None:
        """Note how many are sealed here. The first time that any are, the rater is asked."""
        self.withheld = cases
        if cases and self.is_active and not self.browser.viewer.asked:
            options = ["Label first: keep those verdicts sealed", "Show everything"]
            self.bench.ask(
                Choice("Label first, or show everything?", options, QUESTION, keys="ls"),
                self._answered,
            )

    def _answered(self, choice: int) -> None:
        self.browser.viewer.answer(labels_first=choice == 0)
        self.enter()

    def fill(self) -> None:
        raise NotImplementedError

    def preview(self) -> None:
        raise NotImplementedError

    def case_rows(self, index: int) -> list[int]:
        """The cases whose verdicts this row of the list gives away."""
        raise NotImplementedError

    def _note_seen(self, indices: range) -> None:
        if indices:
            entries = [self.entry(row) for index in indices for row in self.case_rows(index)]
            self.bench.write_when_free(partial(self.browser.note_seen, entries))

    def offers(self, action: str) -> bool:
        if action == "unseal":
            return self.withheld > 0
        return super().offers(action)

    def action_unseal(self) -> None:
        self.browser.viewer.unseal()
        self.enter()
        self.bench.say(
            "Unsealed. A label given after you have seen the verdict is marked not blind."
        )

    def action_zoom(self) -> None:
        self.toggle_class("zoomed")
        (self.pane if self.has_class("zoomed") else self.rows).focus()

    def key_escape(self) -> None:
        if self.has_class("zoomed"):
            self.action_zoom()
