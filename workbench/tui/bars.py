"""The line of screens at the top, and the line of keys at the bottom."""

from collections.abc import Sequence

from textual import events
from textual.strip import Strip

from workbench.tui.lines import Lines
from workbench.views.blocks import Span
from workbench.views.terminal import Line, fitted, width_of

PAGES = ("overview", "cases", "label", "disputes", "rubric", "bias", "compare", "learn", "review")

Item = tuple[Line, str]  # what is drawn, and the key that a click on it presses


class Bar(Lines):
    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._shown: tuple[Sequence[Item], Sequence[Item], str] = ((), (), "")

    def show(self, items: Sequence[Item], last: Sequence[Item] = (), aside: str = "") -> None:
        """Items that do not fit are left out, but never the `last` ones."""
        if (items, last, aside) != self._shown:
            self._shown = items, last, aside
            self.refresh()

    def _fitting(self) -> list[Item]:
        items, last = list(self._shown[0]), self._shown[1]
        while len(items) > 1 and sum(map(_width, [*items, *last])) > self.size.width:
            items.pop()
        return [*items, *last]

    def render_line(self, y: int) -> Strip:
        items = self._fitting()
        aside = fitted(
            self._shown[2], max(0, self.size.width - sum(map(_width, items)) - 1), right=True
        )
        return self.strip([*(span for line, _ in items for span in line), Span(aside, "accent")])

    def on_click(self, event: events.Click) -> None:
        end = 0
        for item in self._fitting():
            if (end := end + _width(item)) > event.x:
                if item[1].startswith("app."):
                    self.call_next(self.app.run_action, item[1])
                elif item[1]:
                    self.app.simulate_key(item[1])
                return


def _width(item: Item) -> int:
    return width_of(item[0])


def key_item(key: str, shown: str, description: str) -> Item:
    return [Span(f" {shown}", "strong"), Span(f" {description} ")], key


def tab_items(current: str, is_roomy: bool) -> list[Item]:
    """On a narrow terminal they stand closer, which leaves room for the run's name."""
    items: list[Item] = []
    for name in PAGES:
        title = name.capitalize()
        line = [Span(f" {title} " if is_roomy else f"{title} ")]
        if name == current:
            line = [Span(f"[{title}]", "cursor"), Span("" if is_roomy else " ")]
        items.append((line, f"app.open('{name}')"))
    return items
