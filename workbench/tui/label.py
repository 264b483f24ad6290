"""Labelling blind, with the agreement moving after every label."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.widgets import Digits

from workbench.model.errors import WorkbenchError
from workbench.model.label import Origin
from workbench.model.turns import has_turns
from workbench.model.waiting import Locked
from workbench.tui.answering import AnsweringPage
from workbench.tui.dialogs import Form
from workbench.tui.pane import Pane
from workbench.tui.tasks import choose_rubric
from workbench.views import cases, meter
from workbench.views.blocks import Para
from workbench.workflows.labels.browser import high_risk_rows, skipped_rows
from workbench.workflows.labels.session import BREAK_AFTER, LabelSession, Task, typed_score


class LabelPage(AnsweringPage):
    ABOUT = (
        "Give your own verdict without seeing the judge's. Each label is stored at once. Kappa (κ) is agreement "
        "beyond chance: 0 is guessing, 1 is perfect. A moving meter hints at the verdict, so hide it if you "
        "want an undo to stay blind."
    )
    BINDINGS = [
        Binding("p", "verdict('pass')", "Pass", tooltip="Pass the case, or the criterion shown"),
        Binding("f", "verdict('fail')", "Fail", tooltip="Fail the case, or the criterion shown"),
        Binding("a", "side('a')", "A wins"),
        Binding("b", "side('b')", "B wins"),
        Binding("t", "side('tie')", "Tie"),
        Binding(
            "0,1,2,3,4,5,6,7,8,9",
            "digit",
            "Score",
            key_display="0-9",
            tooltip="Score, then Enter; [ and ] change screen",
        ),
        Binding("c", "scores", "Scores", tooltip="Give scores, or yes and no, by criterion"),
        Binding(
            "s",
            "skip",
            "Skip",
            tooltip="Skip; it comes back at the end, and until then counts against the judge",
        ),
        Binding("u", "undo", "Undo", tooltip="Take the last label back, and show its case again"),
        Binding("n", "note", "Note", tooltip="Write a note on this case, before you label it"),
        Binding("m", "meter", "Meter", tooltip="Hide or show the meter"),
        Binding("r", "rubric", "Rubric", tooltip="Label the cases of one rubric only"),
        Binding("enter", "zoom", "Zoom", tooltip="Give the case the meter's room, and back"),
    ]

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.session: LabelSession | None = None
        self.gauge, self.digits = Pane(), Digits()
        self.gauge.can_focus = False
        self.box = Vertical(self.digits, self.gauge, id="meter", classes="box")
        self.box.border_title = "You and the judge"
        self.criterion = Pane("criterion", more="in full below the case")
        self.criterion.can_focus = False
        self._note = ""  # as it was when the case was drawn
        self._drawn: Task | None = None
        self._back: str | None = None
        self._digit = ""

    def parts(self) -> ComposeResult:
        yield from (self.pane, self.box, self.criterion)

    def aside(self) -> str:
        return self.bench.rater  # a run's name may tell which version of the app answered

    def load(
        self,
        rows: Sequence[int] | None = None,
        origin: Origin = "picked",
        high_risk: bool = False,
        skipped: bool = False,
        back: str | None = None,
        **options: Any,
    ) -> None:
        bench, self._back = self.bench, back
        if bench.project.is_read_only:
            self.show_empty("This project is read-only, so a label could not be stored.")
            return
        rows = high_risk_rows(bench.project, self.run) if high_risk else rows
        if skipped:
            rows, origin = skipped_rows(bench.project, self.run), "queue"
        shows_meter = not self.session or self.session.show_meter
        rubric = bench.rubric if rows is None else None
        self.session = LabelSession(
            bench.project,
            self.run,
            bench.rater,
            rubric=rubric,
            show_meter=shows_meter,
            rows=rows,
            origin=origin,
        )
        self.remove_class("empty")
        self.show_asked()

    @property
    def asked(self) -> Task | None:
        return self.session.task if self.session else None

    def _show_task(self, task: Task) -> None:
        """Between two criteria the case stays as it is, and the rater's place in it."""
        if task is not self._drawn or task.note != self._note:
            question = (task.rubric and task.rubric.question) or cases.plain_question(task.use)
            spaced = None if has_turns(task.case) else True
            self.pane.read(task.case, partial(cases.task_view, task), question, spaced)
            self._drawn, self._note = task, task.note
        if task.next_criterion:
            title, blocks = cases.asked_now(task)
            self.criterion.show(blocks, title, spaced=False)
        self.await_painting()

    def show_asked(self) -> None:
        session = self.session
        assert session
        self.set_class(bool(session.task and session.task.criteria), "by-criterion")
        if session.task:
            self._show_task(session.task)
        elif self._back:
            self.bench.go(self._back)
        else:
            done = (
                "Every case is labelled. Press 4 for the disputes."
                if session.is_queue
                else "No such case is left."
            )
            if session.is_queue and not session.done:
                done = "There is nothing to label: these cases have no outputs to read."
            self.pane.show([Para(done)], "Done")
        reading = session.meter() if session.show_meter and session.is_queue else None
        self.gauge.draw(partial(meter.lines, reading, session.is_queue, session.done, session.goal))
        self.digits.update(meter.kappa_digits(reading))
        self.update_bars()

    def offers(self, action: str) -> bool:
        if not (self.session and super().offers(action)):
            return False
        task = self.session.task
        if action in ("undo", "meter", "rubric") or not task:
            is_mixed = len(self.run.rubrics) > 1
            return action == "undo" or (
                self.session.is_queue and (action == "meter" or (action == "rubric" and is_mixed))
            )
        kind, has_rubric = task.use.kind.name, task.rubric is not None
        return {
            "verdict": kind == "pass-fail" or (kind == "scores" and has_rubric),
            "side": kind == "pair",
            "class": kind == "classes",
            "digit": kind == "scores"
            and not has_rubric
            and 0 <= (task.use.low or 0) <= (task.use.high or 0) <= 9,
            "scores": kind == "scores"
            or (kind == "pass-fail" and bool(task.rubric and task.rubric.separately)),
        }.get(action, True)

    def on_key(self, event: events.Key) -> None:
        self._digit = event.key
        if (name := self._class_keys().get(event.key)) and self.offers("class"):
            event.stop()
            event.prevent_default()
            self.action_class(name)

    def _class_keys(self) -> dict[str, str]:
        task = self.asked
        return cases.class_keys(task.use.kind) if task else {}

    def own_bindings(self, offered: bool = True) -> list[Binding]:
        """Named classes come first. Their keys differ from run to run, so `on_key` acts on them."""
        by_class = [
            Binding(key, f"class({name!r})", name, tooltip=f"Label it {name}")
            for key, name in self._class_keys().items()
        ]
        return by_class + super().own_bindings(offered)

    def _give(
        self, verdict: str | None = None, scores: dict[str, float] | float | None = None
    ) -> None:
        session, task = self.session, self._drawn
        assert session and task
        if verdict:
            session.answer(verdict, case=task.case.id)
        else:
            session.give(scores=scores, case=task.case.id)
        if session.task is task:  # another criterion is to come
            return
        if session.is_queue and session.done == session.goal and session.task:
            self.bench.say(
                f"{session.done} labels: a round is done. Go on, or press 4 for the disputes."
            )
        elif session.needs_break:
            self.bench.say(
                f"That was {BREAK_AFTER} in a row. Labels drift with fatigue: take a short break."
            )

    def action_verdict(self, verdict: str) -> None:
        self.once(partial(self._give, verdict))

    action_side = action_class = action_verdict

    def action_digit(self) -> None:
        if self._digit.isdecimal():
            self.action_scores(self._digit)  # to be confirmed: elsewhere a digit changes the screen

    def action_skip(self) -> None:
        assert self.session
        self.once(self.session.skip)

    def action_undo(self) -> None:
        def undo() -> None:
            if self.session and not self.session.undo():
                self.bench.say("There is nothing to undo.")

        self.once(undo)

    def action_scores(self, first: str = "") -> None:
        task = self.asked
        assert task
        fields = cases.score_fields(task)

        def give(typed: list[str]) -> None:
            try:
                scores = {
                    name: typed_score(name, text) for name, text in zip(fields, typed, strict=True)
                }
                self._give(scores=scores if task.rubric else scores["score"])
            except Locked:
                raise
            except WorkbenchError as error:
                ask(typed, str(error))
            self.show_asked()

        def ask(typed: list[str], why: str) -> None:
            shown = {
                name: (text, hint) for (name, hint), text in zip(fields.items(), typed, strict=True)
            }
            form = Form(
                "By criterion" if task.rubric else "Score",
                shown,
                [Para(why, "bad")] if why else (),
                stepwise=True,
            )
            form.add_class("low")  # the case stays in sight
            self.bench.ask(form, give)

        ask([first, *[""] * (len(fields) - 1)], "")

    def action_note(self) -> None:
        session = self.session
        assert session and session.task

        def keep(values: list[str]) -> None:
            session.note(values[0])
            self.show_asked()

        self.bench.ask(
            Form(
                "Note", {"Note": (session.task.note, "why you will label it as you do")}
            ).add_class("low"),
            keep,
        )

    def action_meter(self) -> None:
        assert self.session
        self.session.toggle_meter()
        self.show_asked()

    def action_rubric(self) -> None:
        choose_rubric(self.bench, or_all=True)

    def action_zoom(self) -> None:
        self.toggle_class("case-alone")
