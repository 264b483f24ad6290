"""The bias lab. With the fake, its biases can be turned up and down while the figures follow."""

from functools import partial
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding

from workbench.model.config import JudgeConfig
from workbench.tui.flips import Flips
from workbench.tui.page import Page
from workbench.tui.paying import PaidWork
from workbench.tui.rows import Cells, Rows
from workbench.views import bias as view
from workbench.views import words
from workbench.views.blocks import Block, Para, Span
from workbench.views.terminal import axis
from workbench.workflows.labels.browser import Browser
from workbench.workflows.measure.bias import Bias, bias, free_bias
from workbench.workflows.teaching import playground

COLUMNS = (("Probe", 18), ("Effect", -10), ("95% interval", -15), ("", 0), ("", 14))


class BiasPage(Page):
    ABOUT = (
        "Each probe changes one thing, judges again, and tests the verdicts that flip. Points are percentage "
        "points of the pass rate. Probes never change a run's own figures."
    )
    BINDINGS = [
        Binding(
            "enter",
            "flips",
            "Flipped cases",
            tooltip="The cases that flipped, side by side with both reasonings",
        ),
        Binding("plus,equals_sign", "dial(1)", "Stronger", tooltip="Turn this bias of the fake up"),
        Binding("minus", "dial(-1)", "Weaker", tooltip="Turn it down, or off"),
        Binding(
            "p", "playground", "Playground", tooltip="Type an answer, and watch the fake judge it"
        ),
        Binding(
            "r", "probe", "Run probes", tooltip="Ask the judge; you hear the number of calls first"
        ),
    ]

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.rows = Rows(self._preview)
        self.found: Bias | None = None
        self._fake: str | None = None  # the fake with its dials as they now stand
        self._run_id = 0

    def parts(self) -> ComposeResult:
        yield from (self.rows, self.pane)

    def load(self, **options: Any) -> None:
        if self._run_id != self.run.id:
            self._run_id, self.found = self.run.id, None
            self._fake = (
                self.run.judge if self.run.simulated and self.run.status == "done" else None
            )
            self.show_empty("Probing …")
        self._measure()

    def _measure(self) -> None:
        project, run = self.bench.project, self.run
        fake = JudgeConfig(use=self._fake) if self._fake else None

        def probed() -> Bias | None:
            return bias(project, run, judge=fake) if fake else free_bias(project, run)

        self.fetch(probed, self._show)

    def _show(self, found: Bias | None) -> None:
        is_new, self.found = self.found is None, found or self.found
        if not self.found:
            is_judged = self.run.status == "done"
            self.show_empty(
                "This judge has not been probed. Press r."
                if is_judged
                else "Judge this run first: press 1."
            )
            return
        self.remove_class("empty")
        self.results = view.results(self.found)
        first = next((i for i, result in enumerate(self.results) if result.figure), 0)
        self.rows.name_as(f"Judge {self.found.judge}")
        self.rows.show(
            COLUMNS, len(self.results), self._cells, first if is_new else self.rows.cursor
        )
        self.rows.focus()

    def _cells(self, index: int) -> Cells:
        probe, figure, state, *_ = self.results[index]
        if not figure:
            return Span(probe.capitalize(), "dim"), "", "", "", state
        name, value, interval, _ = words.cells(figure)
        return (
            name,
            Span(value, "strong"),
            interval,
            axis(figure.estimate, figure.unit, self.rows.rest(), figure.tone),
            state,
        )

    def _preview(self) -> None:
        assert self.found
        result = self.results[self.rows.cursor]
        blocks: list[Block] = [*view.explained(result), *view.hints_view(self.found)]
        if not result.figure and result.probe == "position" and self.run.demo:
            blocks.insert(1, Para("Press o and open the run `pairs` to see it."))
        title = result.probe.capitalize()
        if self._fake:
            setting, strength = playground.strength(self._fake, result.probe)
            title += f" · the fake's {setting} setting is {strength:g}"
        self.pane.show(blocks, title)

    def offers(self, action: str) -> bool:
        run = self.bench.current
        return {
            "playground": True,
            "probe": bool(run and run.status == "done" and not self._fake),
            "dial": bool(self._fake and self.found),
        }.get(action, bool(self.found) and super().offers(action))

    def action_dial(self, steps: int) -> None:
        assert self._fake
        self._fake = playground.dialled(self._fake, self.results[self.rows.cursor].probe, steps)
        self._measure()

    def action_flips(self) -> None:
        assert self.found
        probe, browser = (
            self.results[self.rows.cursor].probe,
            Browser(self.bench.project, self.run, self.bench.rater),
        )
        shown, sealed = self.found.flipped(probe, browser.viewer)
        if shown:
            self.app.push_screen(Flips(probe, shown, sealed, browser))
        else:
            self.bench.say(
                "The flipped cases are sealed until you label them."
                if sealed
                else "No case flipped."
            )

    def action_playground(self) -> None:
        from workbench.tui.playground import Playground

        is_german = bool(self.bench.current and "kernaussage" in self.run.rubrics)
        self.app.push_screen(Playground(playground.Playground(self._fake or "fake", is_german)))

    def action_probe(self) -> None:
        project, run = self.bench.project, self.run

        def done(found: Bias) -> None:
            if run.id == self._run_id:
                self._show(found)

        config = project.judge_config_of(run)
        probing = PaidWork(self.bench, partial(bias, project, run), done, "Probing")
        probing.offer(
            [config.use if config else None], "a sample of the cases, each changed in a few ways"
        )
