"""What every screen can ask of the App: the open run, the rater, dialogs and messages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol, TypeVar

from rich.cells import cell_len
from textual import events
from textual.app import App

from workbench.model.errors import WorkbenchError
from workbench.model.run import Run
from workbench.model.waiting import Locked, impatient
from workbench.tui.dialogs import Dialog, Notice, Waiting
from workbench.tui.jobs import Jobs
from workbench.workflows.errors import explanation
from workbench.workflows.project import Project, login_name

T = TypeVar("T")


class OpenPage(Protocol):
    """The screen that is open."""

    @property
    def name(self) -> str | None: ...

    def enter(self, **options: Any) -> None: ...

    def update_bars(self) -> None: ...


class Bench(App[None], inherit_bindings=False):
    page: OpenPage

    def __init__(
        self, project: Project, run: Run | None, rater: str | None, rubric: str | None
    ) -> None:
        # Without ansi_color, NO_COLOR would turn the terminal's own colours into black on black.
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.animation_level = "none"
        self.project = project
        self.rater = rater or login_name()
        self.current = run or next(iter(project.runs()), None)
        self.rubric = rubric  # of a run that mixes rubrics, the one being worked on
        self.jobs = Jobs(self, project, self.say, self.complain, self.attempt, self._show_progress)
        self.typed: dict[object, list[str]] = {}  # what each form was last given
        self.failure: WorkbenchError | None = None  # what ended the screens, if anything
        self._notice = ""
        self._unwritten: list[Callable[[], None]] = []

    async def open(self, name: str, **options: Any) -> None:
        """Go to a screen."""
        raise NotImplementedError

    def action_task(self, name: str) -> None:
        """Start one of the tasks of the command palette."""
        raise NotImplementedError

    def _show_progress(self) -> None:
        self.page.update_bars()

    def go(self, name: str, **options: Any) -> None:
        """`open`, for callers that cannot wait."""
        self.call_later(self.open, name, **options)

    def choose(self, run: Run) -> None:
        self.current, self.rubric = run, self.rubric if self.rubric in run.rubrics else None

    def ask(self, dialog: Dialog[T], then: Callable[[T], None] = lambda _: None) -> None:
        def answered(answer: T | None) -> None:
            if answer is not None:
                self.attempt(partial(then, answer))

        self.push_screen(dialog, answered)

    @property
    def status(self) -> str:
        return self._notice or self.jobs.progress

    def say(self, text: str) -> None:
        """In place of the keys until the next one is pressed, if it fits there."""
        if cell_len(text) + 2 > self.size.width:
            self.ask(Notice("", text))
        else:
            self._notice = text
            self.page.update_bars()

    def complain(self, error: WorkbenchError) -> None:
        self.ask(Notice("That did not work", str(error)))

    @contextmanager
    def explaining(self, again: Callable[[], object]) -> Iterator[None]:
        """Inside this, an error is a message instead of a crash, and no lock freezes the screen.

        If another program has the database, `again` is called once that is free.
        """
        try:
            with self.project.explaining(), impatient():
                yield
        except Locked:
            if not isinstance(self.screen, Waiting):
                self.ask(Waiting(lambda: self.project.is_free), lambda _: self._soon(again))
        except (WorkbenchError, OSError) as error:
            self.complain(explanation(error))

    def _soon(self, step: Callable[[], object]) -> None:
        self.call_after_refresh(step)

    def attempt(self, step: Callable[[], None]) -> None:
        """Take a step, and take it again if it has to wait for the database."""
        self._write_unwritten_if_free()
        with self.explaining(again=partial(self.attempt, step)):
            step()

    def write_when_free(self, step: Callable[[], None]) -> None:
        """For a write that nobody has to wait for, and that must not be cancelled."""
        self._unwritten.append(step)
        if len(self._unwritten) == 1:
            self._write_unwritten()

    def _write_unwritten_if_free(self) -> None:
        """What a rater was shown has to be on record before their next label is."""
        if self._unwritten and self.project.is_free:
            self._write_unwritten()

    def _write_unwritten(self) -> None:
        while self._unwritten:
            try:
                with self.project.explaining(), impatient():
                    self._unwritten[0]()
            except Locked:
                self.set_timer(1, self._write_unwritten)
                return
            except WorkbenchError as error:
                self.complain(error)
            self._unwritten.pop(0)

    async def run_action(self, *arguments: Any, **options: Any) -> bool:
        with self.explaining(again=partial(self.run_action, *arguments, **options)):
            return await super().run_action(*arguments, **options)
        return True

    def _fatal_error(self) -> None:
        """Textual would print a traceback with the values of all variables, keys included."""
        error = getattr(self._exception, "error", self._exception)  # a worker's is wrapped
        self.failure = explanation(error or RuntimeError())
        self.exit()

    async def on_event(self, event: events.Event) -> None:
        if (
            self._notice
            and isinstance(event, events.Key | events.MouseDown)
            and not event.is_forwarded
        ):
            self._notice = ""
            self.page.update_bars()
        await super().on_event(event)
