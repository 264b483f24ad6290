"""Which case of one run is which case of another.

Cases pair by id, or else by what the user wrote, and never by what the app produced.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from workbench.store.judgments import Result


@dataclass
class Pairing:
    pairs: list[tuple[Result, Result]] = field(default_factory=list)  # the old and the new
    gone: list[Result] = field(default_factory=list)  # old cases without a partner
    added: list[Result] = field(default_factory=list)  # new cases without one
    inputs_differ: bool = False  # one input for all cases is an instruction, and forms no cluster

    def cluster(self, case: Result, is_new: bool = False) -> Hashable:
        if self.inputs_differ and case.input_key is not None:
            return case.input_key
        return is_new, case.row


def pair(old: list[Result], new: list[Result]) -> Pairing:
    pairing = Pairing(inputs_differ=len({case.input_key for case in old} - {None}) > 1)
    _pair_by_id(pairing, old, new)
    if pairing.gone and pairing.added:
        _pair_the_rest(pairing, lambda case: case.all_it_asks)
        # Context and later turns may be the app's work. But where the question alone does not
        # tell the baseline's cases apart, as with one instruction or greeting, they are the user's.
        variants = defaultdict(set)
        for case in old:
            variants[_question(case)].add(case.all_it_asks)
        _pair_the_rest(pairing, lambda c: _question(c) if len(variants[_question(c)]) == 1 else c)
        pairing.pairs.sort(key=lambda both: both[0].row)
    return pairing


def _question(case: Result) -> Hashable:
    return case.rubric, case.question_key


def _pair_by_id(pairing: Pairing, old: list[Result], new: list[Result]) -> None:
    """An id pairs only while it stands for the same question, since row numbers are ids too."""
    by_id = {case.case_id: case for case in new}
    stands_for: dict[Hashable, Result] = {}  # the first old case that each new one was paired with
    for case in old:
        partner = by_id.get(case.case_id)
        if partner and partner.question_key == case.question_key and partner.rubric == case.rubric:
            first = stands_for.setdefault(partner.identity, case)
            # Copies of one case cannot stand for cases that were different.
            if first is case or first.all_it_asks == case.all_it_asks:
                pairing.pairs.append((case, by_id.pop(case.case_id)))
                continue
        pairing.gone.append(case)
    pairing.added = list(by_id.values())


def _pair_the_rest(pairing: Pairing, asks: Callable[[Result], Hashable]) -> None:
    """Pair the cases that ask the same, if both runs have equally many of them left."""
    taken = {new.identity for _, new in pairing.pairs}
    groups: defaultdict[Hashable, tuple[list[Result], list[Result]]] = defaultdict(lambda: ([], []))
    for case in pairing.gone:
        if case.input_key is not None:
            groups[asks(case)][0].append(case)
    for case in pairing.added:
        groups[asks(case)][1].append(case)
    paired_old: set[int] = set()
    paired_new: set[int] = set()
    for olds, news in groups.values():
        # A repeat of another case must not fill the place of one that was dropped.
        different = {case.identity for case in news} - taken
        if len(olds) == len(news) and len(different) >= len({case.identity for case in olds}):
            pairing.pairs += zip(olds, news, strict=True)
            paired_old.update(case.row for case in olds)
            paired_new.update(case.row for case in news)
    pairing.gone = [case for case in pairing.gone if case.row not in paired_old]
    pairing.added = [case for case in pairing.added if case.row not in paired_new]
