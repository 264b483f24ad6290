"""Short lessons that run on the real engine and check the student's answers."""

from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widgets import Input

from workbench.tui.bars import key_item
from workbench.tui.dialogs import text_input
from workbench.tui.page import Page
from workbench.tui.rows import Cells, Rows
from workbench.views import lessons as view
from workbench.views.blocks import Para, Span
from workbench.workflows.teaching import lessons as learning
from workbench.workflows.teaching.lessons import Attempt


class LearnPage(Page):
    ABOUT = "Lessons of a few minutes each. Their figures come from the same engine as yours. They need no network."
    BINDINGS = [
        Binding("enter", "start", "Start", tooltip="Start the lesson"),
        Binding("l", "language", "Deutsch / English", tooltip="Switch the lessons' language"),
    ]

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.rows, self.input = Rows(self._preview), text_input()
        self.box = Container(self.input, id="answer", classes="box")
        self.language = learning.default_language()
        self.attempt: Attempt | None = None
        self.lessons: list[learning.Named] = []

    def parts(self) -> ComposeResult:
        yield from (self.rows, self.pane, self.box)

    def aside(self) -> str:
        return self.bench.rater

    def enter(self, **options: Any) -> None:
        if not self.attempt:
            self._list(self.rows.cursor)
        self.update_bars()

    def _list(self, cursor: int) -> None:
        project = self.bench.project
        self.lessons, self._done = (
            learning.lessons(project, self.language),
            learning.done(project, self.bench.rater),
        )
        self.remove_class("zoomed")
        self.rows.name_as(view.PHRASES[self.language]["lessons"])
        self.rows.show((("", 2), ("", 0)), len(self.lessons), self._cells, cursor)
        self.set_focus(self.rows)

    def _cells(self, index: int) -> Cells:
        name, lesson = self.lessons[index]
        return Span("✓" * (name in self._done), "good"), f"{index + 1}. {lesson.title}"

    def _preview(self) -> None:
        lesson = self.lessons[self.rows.cursor].lesson
        self.pane.show([Para(lesson.summary)], lesson.title)

    def offers(self, action: str) -> bool:
        return not self.attempt

    def update_bars(self) -> None:
        super().update_bars()
        if self.attempt and not self.bench.status:
            say = view.PHRASES[self.language]
            keys = (
                ("enter", "Enter", "go on"),
                ("down", "↑↓", "scroll"),
                ("escape", "Esc", "lessons"),
            )
            self.keys.show([key_item(key, shown, say[phrase]) for key, shown, phrase in keys])

    def action_language(self) -> None:
        self.language = "de" if self.language == "en" else "en"
        self._list(self.rows.cursor)

    def action_start(self) -> None:
        self.attempt = Attempt(self.bench.project, self.lessons[self.rows.cursor], self.bench.rater)
        self.add_class("zoomed")
        self.set_focus(self.input)
        self._show()

    def _show(self) -> None:
        attempt = self.attempt
        assert attempt
        title = (
            f"{attempt.lesson.title} · {min(attempt.number + 1, attempt.length)}/{attempt.length}"
        )
        self.pane.more = "↓"
        self.pane.show(view.attempt_view(attempt), title, spaced=False)
        if attempt.feedback:
            self.pane.action_move(10_000)
        self.box.border_title = view.invitation(attempt)
        self.update_bars()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if not self.attempt:
            return
        with self.bench.explaining(again=self._show):
            if self.attempt.is_over:
                self._leave(step=1)
            else:
                self.attempt.answer(event.value)
                # A try that missed its goal stays, to be changed rather than typed again.
                self.input.value = event.value if self.attempt.may_retry else ""
                self._show()

    def _leave(self, step: int = 0) -> None:
        if self.attempt:
            self.attempt.close()
            self.attempt, self.input.value = None, ""
            self._list(self.rows.cursor + step)
            self.update_bars()

    def key_escape(self) -> None:
        self._leave()

    def key_down(self) -> None:
        if self.attempt:
            self.pane.action_move(3)

    def key_up(self) -> None:
        if self.attempt:
            self.pane.action_move(-3)
