"""Results that print as their command does."""

from collections.abc import Callable
from typing import Any, ClassVar


class Printable:
    """The wording is the views' job. The package's top hands it down, as `worded`."""

    worded: ClassVar[Callable[[Any], str]] = object.__repr__

    def __init_subclass__(cls) -> None:
        # A dataclass writes its own, unless the class has one already.
        cls.__repr__ = Printable.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        return Printable.worded(self)
