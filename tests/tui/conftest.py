import asyncio
import shutil
from contextlib import asynccontextmanager

import pytest

from workbench import Project
from workbench.tui import held
from workbench.tui.app import Workbench
from workbench.workflows.teaching.demo import start_demo


@pytest.fixture(autouse=True)
def no_key_is_held(monkeypatch):
    """Tests type faster than any keyboard repeats."""
    monkeypatch.setattr(held, "REPEAT_SECONDS", 0)


@pytest.fixture(scope="session")
def judged_demo(tmp_path_factory):
    """A database with the demo's runs, which is made once and then copied."""
    path = tmp_path_factory.mktemp("demo") / "workbench.db"
    with Project(path) as project:
        start_demo(project)
    return path


@pytest.fixture
def demo(project, judged_demo):
    shutil.copy(judged_demo, project.path)
    return start_demo(project)


class User:
    """Presses keys, and reads the screen."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def settle(self):
        await self.pilot.pause()
        while self.app.workers:
            # Work that never ends fails its test instead of stalling the suite.
            await asyncio.wait_for(self.app.workers.wait_for_complete(), 60)
            await self.pilot.pause()
            await self.pilot.pause()

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()
        if self.app.is_running and not self.screen:  # a dialog that is not laid out yet
            await self.settle()
        return self.screen

    async def type(self, text, then="enter"):
        self.app.focused.insert_text_at_cursor(text)
        return await self.press(then)

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def prose(self):
        """The screen's words, as if nothing were wrapped or framed."""
        return " ".join(self.screen.replace("│", " ").split())


@pytest.fixture
def screens(project):
    @asynccontextmanager
    async def opened(size=(80, 24), **options):
        async with Workbench(project, **options).run_test(size=size) as pilot:
            user = User(pilot)
            await user.settle()
            yield user

    return opened
