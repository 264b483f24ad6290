"""A run at its worst: what the gate cannot see goes against it, and a repeat earns nothing.

So leaving out, renaming, repeating or breaking cases can only make these figures worse.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from statistics import fmean

from workbench.store.judgments import Result
from workbench.workflows.measure.pairing import Pairing

Worth = Callable[[Result], float]  # from 0 to 1, and more is better


def share(pairing: Pairing, worth: Worth) -> float:
    """The mean worth of the run's cases, where one that the baseline has and it lacks has none."""
    paired = [new for _, new in pairing.pairs if not new.example]
    known = {_asked(case) for case in paired + pairing.gone}
    worths = [worth(case) for case in paired] + [0] * len(gone(pairing))

    identities = {case.identity for case in paired}
    new_questions = defaultdict(list)
    for case in pairing.added:
        question = _asked(case)
        is_repeat = case.identity in identities or question in known
        if case.example or (is_repeat and worth(case)):
            continue
        if worth(case):
            identities.add(case.identity)
        if question in known:
            worths.append(0)
        else:
            new_questions[question].append(worth(case))

    # An app that words each answer anew hides a repeat, so each question also counts once.
    by_case = worths + [one for answers in new_questions.values() for one in answers]
    by_question = worths + [fmean(answers) for answers in new_questions.values()]
    return min(fmean(by_case), fmean(by_question))


def _asked(case: Result) -> Hashable:
    return case.identity if case.input_key is None else case.all_it_asks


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
