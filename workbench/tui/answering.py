"""A screen on which one key answers for a case. Nobody answers for what they have not seen."""

from collections.abc import Callable

from textual import events

from workbench.tui.case_page import CasePage
from workbench.tui.held import Keystrokes


class AnsweringPage(CasePage):
    AUTO_FOCUS = "#text"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._keys = Keystrokes()
        self._painted: object = None

    @property
    def asked(self) -> object:
        """What a key would answer just now, or None."""
        raise NotImplementedError

    def show_asked(self) -> None:
        raise NotImplementedError

    def on_key(self, event: events.Key) -> None:
        self._keys.note(event.key, event.time)

    def await_painting(self) -> None:
        """To be called when a case is put on the screen."""
        self.call_after_refresh(setattr, self, "_painted", self.asked)

    def once(self, act: Callable[[], object]) -> None:
        """Act only on a case that has been drawn, and only once for a held key."""
        keys, asked, count = self._keys, self.asked, self._keys.count

        def act_and_show() -> None:
            act()
            self.bench.attempt(self.show_asked)

        def go_ahead() -> None:
            is_held = keys.count != count and keys.is_repeat
            if self.asked is asked and not is_held and self.is_active:
                self.bench.attempt(act_and_show)

        if keys.is_repeat or (asked and self._painted is not asked):
            return
        if keys.doubt:
            self.set_timer(keys.doubt, go_ahead)
        else:
            go_ahead()
