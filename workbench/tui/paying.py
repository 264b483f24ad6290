"""One key never spends money or runs someone's code: that is confirmed first, with its cost."""

from collections.abc import Callable, Sequence
from typing import Any

from workbench.model.config import is_fake
from workbench.model.errors import WorkbenchError
from workbench.tui.bench import Bench
from workbench.tui.dialogs import Choice, Form
from workbench.tui.forms import number_in
from workbench.views.blocks import Block, Para
from workbench.views.runs import forecast_view
from workbench.workflows.runs.spending import Forecast

YES, NO, CAPPED, DRY_RUN = range(4)
OPTIONS = ("Yes", "No", "Yes, up to a cost that I set (--max-cost)", "Estimate first (--dry-run)")


class PaidWork:
    """`work` is a workflow that still lacks its `progress`, `max_cost`, `confirm` and `dry_run`."""

    def __init__(
        self,
        bench: Bench,
        work: Callable[..., Any],
        done: Callable[[Any], None],
        verb: str = "Judging",
    ) -> None:
        self._bench, self._work, self._done, self._verb = bench, work, done, verb
        self._text = ""

    def offer(self, names: Sequence[str | None], what: str) -> None:
        """Ask whether these judges, apps and checks may be called. The fake needs no asking."""
        real = [name for name in names if name and not is_fake(name)]
        self._text = f"{' and '.join(real)} will be asked about {what}."
        if not real:
            self._start()
        elif any(name.startswith("py:") for name in real):
            self._ask(None)  # an estimate would load the code already
        else:
            self._estimate()

    def _estimate(self) -> None:
        self._bench.jobs.start("Estimating", lambda _: self._work(dry_run=True), self._ask)

    def _ask(self, forecast: Forecast | None) -> None:
        blocks: list[Block] = [Para(self._text), *(forecast_view(forecast) if forecast else ())]
        options = OPTIONS[:DRY_RUN] if forecast else OPTIONS
        keys = "ynmd"[: len(options)]
        self._bench.ask(Choice("Ask the judge?", options, blocks, keys), self._answered)

    def _answered(self, choice: int) -> None:
        if choice == YES:
            self._start()
        elif choice == CAPPED:
            self._bench.ask(Form("Spend at most", {"Dollars": ("", "such as 2")}), self._capped)
        elif choice == DRY_RUN:
            self._estimate()

    def _capped(self, typed: list[str]) -> None:
        max_cost = number_in("The cost", typed[0].strip("$ "))
        if max_cost is None:
            raise WorkbenchError("Nothing was started. The cost needs a number, such as 2.")
        self._start(max_cost)

    def _start(self, max_cost: float | None = None) -> None:
        jobs = self._bench.jobs
        jobs.start(
            self._verb,
            lambda progress: self._work(progress=progress, max_cost=max_cost, confirm=jobs.confirm),
            self._done,
        )
