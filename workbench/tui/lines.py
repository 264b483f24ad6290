"""Widgets that draw themselves line by line."""

from textual.binding import Binding
from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget

from workbench.views import terminal
from workbench.views.terminal import Line


class Lines(Widget):
    ALLOW_SELECT = False

    def strip(self, line: Line) -> Strip:
        return (
            Strip(terminal.segments(line))
            .adjust_cell_length(self.size.width)
            .apply_style(self.rich_style)
        )

    def name_as(self, title: str) -> None:
        title = terminal.fitted(title, 200).rstrip()
        if title != getattr(self, "_shown_title", None):
            self._shown_title, self.border_title = title, Content(title)


class Scrolling(Lines, can_focus=True):
    WHEEL_LINES = 1
    BINDINGS = [
        Binding("down,j", "move(1)", show=False),
        Binding("up,k", "move(-1)", show=False),
        Binding("pagedown", "turn(1)", show=False),
        Binding("pageup", "turn(-1)", show=False),
        Binding("home", "move(-100000000)", show=False),
        Binding("end", "move(100000000)", show=False),
    ]

    def action_move(self, lines: int, /) -> None:
        raise NotImplementedError

    def on_mouse_scroll_down(self) -> None:
        self.action_move(self.WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-self.WHEEL_LINES)
