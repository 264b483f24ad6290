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
    # An id pairs only while it stands for the same question: row numbers are ids too.
    by_id = {(case.case_id, case.rubric, case.question_key): case for case in new}
    for case in old:
        partner = by_id.pop((case.case_id, case.rubric, case.question_key), None)
        if partner:
            pairing.pairs.append((case, partner))
        else:
            pairing.gone.append(case)
    pairing.added = list(by_id.values())
    # The context goes first, to tell apart cases that give one instruction for several texts.
    _pair_the_rest(pairing, lambda case: (case.rubric, case.question_key, case.context_hash))
    _pair_the_rest(pairing, lambda case: (case.rubric, case.question_key))
    pairing.pairs.sort(key=lambda both: both[0].row)
    return pairing


def _pair_the_rest(pairing: Pairing, written: Callable[[Result], Hashable]) -> None:
    """Pair the cases that ask the same, if both runs have equally many of them left."""
    if not (pairing.gone and pairing.added):
        return
    taken = {new.text_key for _, new in pairing.pairs}
    groups: defaultdict[Hashable, tuple[list[Result], list[Result]]] = defaultdict(lambda: ([], []))
    for case in pairing.gone:
        if case.input_key is not None:
            groups[written(case)][0].append(case)
    for case in pairing.added:
        groups[written(case)][1].append(case)
    paired_old: set[int] = set()
    paired_new: set[int] = set()
    for olds, news in groups.values():
        # A repeat of another case must not fill the place of one that was dropped.
        different = {case.text_key for case in news} - taken
        if len(olds) == len(news) and len(different) >= len({case.text_key for case in olds}):
            pairing.pairs += zip(olds, news, strict=True)
            paired_old.update(case.row for case in olds)
            paired_new.update(case.row for case in news)
    pairing.gone = [case for case in pairing.gone if case.row not in paired_old]
    pairing.added = [case for case in pairing.added if case.row not in paired_new]
