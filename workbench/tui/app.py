"""The App: which screen is open, on which run, for which rater."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

from rich.cells import cell_len
from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.screen import Screen

from workbench.model.errors import WorkbenchError
from workbench.model.run import Run
from workbench.tui.bars import PAGES
from workbench.tui.dialogs import Choice, Dialog, Notice
from workbench.tui.jobs import Jobs
from workbench.tui.page import Page
from workbench.workflows.project import Project, login_name

T = TypeVar("T")


class Workbench(App[None], inherit_bindings=False):
    TITLE = "judge-workbench"
    CSS_PATH = "app.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (120, "wide")]
    BINDINGS = [
        *(Binding(str(number), f"open('{name}')") for number, name in enumerate(PAGES, 1)),
        Binding("right_square_bracket,right", "turn(1)"),
        Binding("left_square_bracket,left", "turn(-1)"),
        Binding("o", "choose_run"),
        Binding("question_mark,f1", "help"),
        Binding("escape", "cancel"),
        Binding("q", "quit"),
        Binding("ctrl+c,ctrl+q", "quit", priority=True),
    ]

    def __init__(
        self,
        project: Project,
        run: Run | None = None,
        rater: str | None = None,
        rubric: str | None = None,
        page: str = "overview",
        **page_options: Any,
    ) -> None:
        super().__init__(ansi_color=True)  # or NO_COLOR would turn the terminal's own colours into black on black
        self.theme, self.animation_level = "ansi-dark", "none"
        self.project, self.rater = project, rater or login_name()
        self.current = run or next(iter(project.runs()), None)
        self.rubric = rubric  # of a run that mixes rubrics, the one being worked on
        self.jobs, self._notice = Jobs(self), ""
        self.typed: dict[object, list[str]] = {}  # what each form was last given
        self._pages: dict[str, Page] = {}
        self._first = partial(self.open, page, **page_options)
        self.page: Page

    async def on_mount(self) -> None:
        await self._first()

    async def open(self, name: str, **options: Any) -> None:
        if name not in self._pages:
            self._pages[name] = getattr(import_module(f"workbench.tui.{name}"), f"{name.capitalize()}Page")(name)
            self.install_screen(self._pages[name], name)
        is_first, self.page = not hasattr(self, "page"), self._pages[name]
        with self.batch_update():
            while len(self.screen_stack) > 2:
                await self.pop_screen()
            await (self.push_screen(name) if is_first else self.switch_screen(name))
            with self.explaining():
                self.page.enter(**options)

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
        if self._notice and isinstance(event, events.Key | events.MouseDown) and not event.is_forwarded:
            self._notice = ""
            self.page.update_bars()
        await super().on_event(event)

    async def action_open(self, name: str) -> None:
        await self.open(name)

    async def action_turn(self, step: int) -> None:
        await self.open(PAGES[(PAGES.index(str(self.page.name)) + step) % len(PAGES)])

    def action_help(self) -> None:
        self.ask(Notice(str(self.page.name).capitalize(), self.page.help()))

    def action_cancel(self) -> None:
        self.jobs.cancel()

    def action_choose_run(self) -> None:
        def chosen(index: int) -> None:
            self.choose(runs[index])
            self.page.enter()

        if runs := self.project.runs():
            start = next((i for i, run in enumerate(runs) if self.current and run.id == self.current.id), 0)
            self.ask(Choice("Open a run", [run.name for run in runs], start=start), chosen)

    def action_task(self, name: str) -> None:
        from workbench.tui.tasks import TASKS

        TASKS[name].start(self)

    async def action_quit(self) -> None:
        if self.page.may_quit():
            self.exit()

    def on_unmount(self) -> None:
        self.jobs.cancel()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        from workbench.tui.tasks import TASKS

        def command(title: str, about: str, action: str, node: Any = None) -> SystemCommand:
            return SystemCommand(title, about, partial(self.run_action, action, node))

        for name, task in TASKS.items():
            if self.current or not task.needs_run:
                yield command(task.title, task.about, f"task('{name}')")
        yield command("Open another run", "", "choose_run")
        yield from (command(f"Go to {name.capitalize()}", "", f"open('{name}')") for name in PAGES)
        titles = {task.title for task in TASKS.values()}
        for binding in (binding for binding in self.page.own_bindings() if binding.description not in titles):
            yield command(binding.description, binding.tooltip, binding.action, self.page)
        yield from (command("Keys", "Help for this screen", "help"), command("Quit", "", "quit"))
