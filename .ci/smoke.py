"""Opens every screen of an installed wheel, in a folder that holds the demo."""

import asyncio

from workbench import Project
from workbench.tui.app import Workbench
from workbench.tui.bars import PAGES


async def open_every_screen() -> None:
    with Project() as project:
        async with Workbench(project).run_test() as pilot:
            for name in PAGES:
                await pilot.app.open(name)
                await pilot.pause()
                assert pilot.app.page.name == name
            await pilot.app.open("learn")
            assert len(pilot.app.page.lessons) == 8


asyncio.run(open_every_screen())
print("The wheel works.")
