"""The App: it opens the screens, and holds the keys and commands that work on all of them."""

from collections.abc import Iterable
from functools import partial
from importlib import import_module
from typing import Any

from textual.app import SystemCommand
from textual.binding import Binding
from textual.screen import Screen

from workbench.model.run import Run
from workbench.tui.bars import PAGES
from workbench.tui.bench import Bench
from workbench.tui.dialogs import Choice, Notice
from workbench.tui.page import Page
from workbench.workflows.project import Project


class Workbench(Bench, inherit_bindings=False):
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
        super().__init__(project, run, rater, rubric)
        self._pages: dict[str, Page] = {}
        self._first = partial(self.open, page, **page_options)
        self.page: Page

    async def on_mount(self) -> None:
        await self._first()

    async def open(self, name: str, **options: Any) -> None:
        if name not in self._pages:
            self._pages[name] = getattr(
                import_module(f"workbench.tui.{name}"), f"{name.capitalize()}Page"
            )(name)
            self.install_screen(self._pages[name], name)
        is_first, self.page = not hasattr(self, "page"), self._pages[name]
        with self.batch_update():
            while len(self.screen_stack) > 2:
                await self.pop_screen()
            await (self.push_screen(name) if is_first else self.switch_screen(name))
            self.attempt(partial(self.page.enter, **options))

    async def action_open(self, name: str) -> None:
        await self.open(name)

    async def action_turn(self, step: int) -> None:
        await self.open(PAGES[(PAGES.index(self.page.tab) + step) % len(PAGES)])

    def action_help(self) -> None:
        self.ask(Notice(str(self.page.name).capitalize(), self.page.help()))

    def action_cancel(self) -> None:
        self.jobs.cancel()

    def action_choose_run(self) -> None:
        def chosen(index: int) -> None:
            self.choose(runs[index])
            self.page.enter()

        if runs := self.project.runs():
            start = next(
                (i for i, run in enumerate(runs) if self.current and run.id == self.current.id), 0
            )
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
        for binding in (
            binding for binding in self.page.own_bindings() if binding.description not in titles
        ):
            yield command(binding.description, binding.tooltip, binding.action, self.page)
        yield from (command("Keys", "Help for this screen", "help"), command("Quit", "", "quit"))
