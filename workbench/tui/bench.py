"""What every screen can ask of the App: the open run, the rater, dialogs and messages."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

from rich.cells import cell_len
from textual import events
from textual.app import App

from workbench.model.errors import WorkbenchError
from workbench.model.run import Run
from workbench.tui.dialogs import Dialog, Notice
from workbench.tui.jobs import Jobs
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
        self.jobs = Jobs(self, project, self.say, self.complain, self._show_progress)
        self.typed: dict[object, list[str]] = {}  # what each form was last given
        self._notice = ""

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
                with self.explaining():
                    then(answer)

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
    def explaining(self) -> Iterator[None]:
        """Inside this, a WorkbenchError is a message instead of a crash."""
        try:
            with self.project.explaining():
                yield
        except WorkbenchError as error:
            self.complain(error)

    async def run_action(self, *arguments: Any, **options: Any) -> bool:
        with self.explaining():
            return await super().run_action(*arguments, **options)
        return True

    async def on_event(self, event: events.Event) -> None:
        if (
            self._notice
            and isinstance(event, events.Key | events.MouseDown)
            and not event.is_forwarded
        ):
            self._notice = ""
            self.page.update_bars()
        await super().on_event(event)
