"""What paid work will cost, and whether it may. Every workflow that calls a judge starts here."""

import functools
import math
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, NoReturn, ParamSpec, Protocol, TypeVar, overload

from workbench.judging.apps import App
from workbench.judging.budget import Budget, Confirm
from workbench.judging.judges import Judge
from workbench.judging.prices import (
    CHARACTERS_A_TOKEN,
    FREE,
    GUESSED_REPLY_TOKENS,
    assumed_price,
    cost,
    price_of,
)
from workbench.judging.stand_ins import Collector
from workbench.model.config import Service
from workbench.model.errors import WorkbenchError
from workbench.model.printable import Printable
from workbench.store import replies
from workbench.workflows.project import Project
from workbench.workflows.runs.engine import Engine

__all__ = ["Confirm", "Forecast", "Spending", "forecast_each", "forecast_of", "or_forecast"]

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R", covariant=True)

IF_TYPICAL = " at a typical price, since this server's is unknown (give it with --price)"


@dataclass
class Forecast(Printable):
    """Costs are in dollars, and None where the price is unknown."""

    cases: int
    calls: int
    app_calls: int
    prompt_tokens: int
    completion_tokens: int
    cost: float | None  # of the judge
    judge: str
    app_cost: float | None = None
    at_most: bool = False  # whether fewer calls may do
    _assumed_cost: float = 0.0  # of judge and app, at a typical price where theirs is unknown

    def __add__(self, other: "Forecast") -> "Forecast":
        """The forecast for the work of two judges."""
        total = replace(self, judge=" and ".join(dict.fromkeys([self.judge, other.judge])))
        for name in ("cases", "calls", "prompt_tokens", "completion_tokens", "_assumed_cost"):
            setattr(total, name, getattr(self, name) + getattr(other, name))
        total.cost = None if self.cost is None or other.cost is None else self.cost + other.cost
        return total

    def add_app(self, app: Service, calls: int, characters: int) -> None:
        self.app_calls = calls
        tokens = characters // CHARACTERS_A_TOKEN, calls * GUESSED_REPLY_TOKENS
        self.app_cost = self._add(app, calls, tokens, batched=False)

    def _add(
        self, service: Service, calls: int, tokens: tuple[int, int], batched: bool
    ) -> float | None:
        each = tokens[0] / max(1, calls)
        self._assumed_cost += cost(assumed_price(service, each), *tokens, batched)
        price = price_of(service, each)
        return cost(price, *tokens, batched) if price else None


def forecast_of(
    project: Project, collector: Collector, cases: int, batched: bool = False
) -> Forecast:
    """Replies are taken to be as long as this judge's earlier ones, reasoning included."""
    calls = len(collector.keys)
    each_reply = replies.mean_tokens(project.db, collector.key) or GUESSED_REPLY_TOKENS
    tokens = collector.characters // CHARACTERS_A_TOKEN, round(calls * each_reply)
    forecast = Forecast(cases, calls, 0, *tokens, None, collector.name)
    forecast.cost = forecast._add(collector.config, calls, tokens, batched)
    return forecast


def forecast_each(
    project: Project,
    engine: Engine,
    items: Iterable[T],
    handle: Callable[[Engine, T], Awaitable[None]],
) -> Forecast:
    """What the engine would ask to handle the items. Here `handle` gets no new verdict."""
    collector, items = Collector(engine.judge), list(items)
    rehearsal = Engine(project, collector, engine.run_id, engine.purpose)
    rehearsal.columns = engine.columns
    rehearsal.each(items, functools.partial(handle, rehearsal))
    return forecast_of(project, collector, len(items))


class _DryRunEnds(Exception):
    def __init__(self, forecast: Forecast) -> None:
        self.forecast = forecast


class Spending:
    """The budget of one command, and what the user has said about it."""

    def __init__(
        self,
        project: Project,
        max_cost: float | None = None,
        dry_run: bool = False,
        confirm: Confirm | None = None,
    ) -> None:
        if max_cost is not None and not 0 <= max_cost < math.inf:
            raise WorkbenchError("--max-cost needs a number from 0 up.")
        self._project, self.is_dry = project, dry_run
        self.budget = Budget(max_cost, confirm=confirm)

    def require_prices(self, *services: Judge | App | None) -> None:
        """A cap cannot hold for calls whose price is unknown."""
        if not self.budget.is_capped or self.is_dry:
            return
        for service in services:
            if isinstance(service, Judge) and not price_of(service.config):
                raise WorkbenchError(
                    f"--max-cost needs the price of {service.name}, which is unknown here. "
                    "Give it in dollars for a million tokens, as in --price 0.15,0.6. "
                    "If it costs nothing, that is --price 0,0."
                )
            if service and service.endpoint and not price_of(service.config):
                raise WorkbenchError(
                    f"--max-cost needs the price of the app {service.name}, which is unknown here. "
                    "Give it as `price` under [apps.NAME] in workbench.toml."
                )

    def admit(self, forecast: Callable[[], Forecast], *services: Judge | App | None) -> None:
        """Let the work begin, if need be after asking. A dry run ends here."""
        if self.is_dry:
            self.end_at(forecast())
        self.require_prices(*services)
        paid = [service for service in services if service and service.paid]
        if paid:
            self._project.require_writable()  # or the replies would be paid for and lost
        if self.set_limit(*paid):
            self.allow(forecast(), *paid)

    def end_at(self, forecast: Forecast) -> NoReturn:
        """End a dry run, so that its workflow returns the forecast."""
        raise _DryRunEnds(forecast)

    def set_limit(self, *services: Judge | App | None) -> bool:
        """Take from the settings where to ask. False if there will be nothing to ask about."""
        is_free = all(assumed_price(one.config) == FREE for one in services if one)
        if is_free or self.budget.is_capped:
            return False
        if self.budget.limit == math.inf:
            self.budget.limit = self._project.config.cost.ask_above
        return True

    def allow(self, forecast: Forecast, *services: Judge | App) -> None:
        is_known = all(price_of(one.config) for one in services if one.endpoint)
        self.budget.allow(forecast._assumed_cost, "" if is_known else IF_TYPICAL)


class Paid(Protocol[P, R]):
    """A workflow that returns its result, or with `dry_run=True` a forecast."""

    @overload
    def __call__(self, *args: Any, dry_run: Literal[True], **kwargs: Any) -> Forecast: ...

    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...


def or_forecast(workflow: Callable[P, R]) -> Paid[P, R]:
    """Let a workflow return the forecast at which its dry run ends."""

    @functools.wraps(workflow)
    def call(*args: P.args, **kwargs: P.kwargs) -> R | Forecast:
        try:
            return workflow(*args, **kwargs)
        except _DryRunEnds as end:
            return end.forecast

    return call  # type: ignore[return-value]
