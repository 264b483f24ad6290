"""Telling a held key from one that is pressed again. A terminal reports both the same way."""

REPEAT_SECONDS = 0.095  # keyboards repeat faster than this, and fingers do not
FIRST_REPEAT_SECONDS = 0.7  # the longest pause that a keyboard makes before it starts to repeat


class Keystrokes:
    def __init__(self) -> None:
        self.count = 0
        self._key, self._time, self._gap = "", 0.0, float("inf")

    def note(self, key: str, time: float) -> None:
        self._gap = time - self._time if key == self._key else float("inf")
        self._key, self._time = key, time
        self.count += 1

    @property
    def is_repeat(self) -> bool:
        return self._gap < REPEAT_SECONDS

    @property
    def doubt(self) -> float:
        """The seconds to wait: if this key is the first repeat of a held one, the second comes within them."""
        return REPEAT_SECONDS if self._gap < FIRST_REPEAT_SECONDS else 0
