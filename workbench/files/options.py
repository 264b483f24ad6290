"""What the user says about a file, where its column names and words do not."""

import codecs
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from workbench.files.fields import check_mapping
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import mistake_in


@dataclass(frozen=True)
class Reading:
    """How to read a file, where its column names and words do not say."""

    map: Mapping[str, str] = field(default_factory=dict)  # field -> column, path or number
    words: Mapping[str, str] = field(default_factory=dict)  # the file's word -> its meaning
    rater: str | None = None
    scale: tuple[float, float] | None = None
    threshold: float | None = None  # recorded scores from here up are passes
    sheet: str | None = None
    where: Mapping[str, str] = field(default_factory=dict)  # only rows with these values
    random_sample: bool = False  # the labelled cases of a partly labelled file were drawn at random
    records: str | None = None  # the dotted path of the list of cases in a JSON file
    lower_is_better: bool | None = None  # with None, a file that looks so is refused
    encoding: str | None = None
    classes: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_mapping(self.map)
        if not isinstance(self.classes, str):  # a notebook may give numbers, or a frame's column
            object.__setattr__(self, "classes", tuple(map(str, self.classes)))
        if not all(map(math.isfinite, [*(self.scale or ()), self.threshold or 0])):
            raise WorkbenchError("--scale and --threshold need ordinary numbers.")
        if self.scale and self.scale[0] >= self.scale[1]:
            raise WorkbenchError("--scale runs upwards, as in 1-5. See also --lower-is-better.")
        if self.classes:
            self._check_classes()
        if self.encoding:
            _check_encoding(self.encoding)

    def _check_classes(self) -> None:
        mistake = "give a list" if isinstance(self.classes, str) else mistake_in(self.classes)
        if mistake:
            raise WorkbenchError(f"--classes: {mistake}.")
        if self.scale or self.threshold is not None:
            raise WorkbenchError("--classes goes without --scale and --threshold.")


def _check_encoding(name: str) -> None:
    try:
        "".encode(codecs.lookup(name).name)
    except (LookupError, ValueError):
        raise WorkbenchError(
            f"--encoding: there is no '{name}'. Use utf-8, cp1252, mac-roman or another of Python's."
        ) from None
