"""A run at its worst: what the gate cannot see goes against it, and a repeat earns nothing.

So leaving out, renaming, repeating or breaking cases can only make these figures worse.
"""

from collections import Counter
from collections.abc import Callable, Hashable

from workbench.store.judgments import Result
from workbench.workflows.measure.pairing import Pairing

Worth = Callable[[Result], float]  # from 0 to 1, and more is better


def share(pairing: Pairing, worth: Worth) -> float:
    """The mean worth of the run's cases, where one that the baseline has and it lacks has none."""
    counted = [new for _, new in pairing.pairs if not new.example]
    texts = {(case.rubric, case.text_key) for case in counted}
    for case in pairing.added:
        text = case.rubric, case.text_key
        if not case.example and not (text in texts and worth(case)):
            counted.append(case)
            if worth(case):
                texts.add(text)
    size = len(counted) + len(gone(pairing))
    return sum(map(worth, counted)) / size


def gone(pairing: Pairing) -> list[Result]:
    return [case for case in pairing.gone if not case.example]


def changes(pairing: Pairing) -> tuple[int, list[int]]:
    """How many cases the baseline has, and for each cluster its passes now less those before."""
    by_cluster: Counter[Hashable] = Counter()
    pairs = [(old, new) for old, new in pairing.pairs if not (old.example or new.example)]
    for old, new in pairs:
        is_unchanged = old.answer_hash != "" and old.answer_hash == new.answer_hash
        if not (old.outcome == "error" and is_unchanged):
            by_cluster[pairing.cluster(old)] += (new.outcome == "pass") - _may_have_passed(old)
    for old in gone(pairing):
        by_cluster[pairing.cluster(old)] -= _may_have_passed(old)
    for new in pairing.added:
        if new.outcome != "pass" and not new.example:  # the old app might have passed it
            by_cluster[pairing.cluster(new, is_new=True)] -= 1
    return len(pairs) + len(gone(pairing)), list(by_cluster.values())


def _may_have_passed(old: Result) -> bool:
    return old.outcome != "fail"
