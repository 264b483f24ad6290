"""What became of every drawn case."""

from collections.abc import Iterable
from dataclasses import dataclass

from workbench.workflows.labels.evidence import Drawn


@dataclass
class Account:
    """Each drawn case stands in exactly one of the other counts."""

    drawn: int = 0
    labelled: int = 0
    skipped: int = 0
    tied: int = 0
    judge_errors: int = 0
    repeats: int = 0
    tuning: int = 0
    not_blind: int = 0
    revisited: int = 0
    held_out: int = 0


def account_of(sample: Iterable[Drawn]) -> Account:
    account = Account()
    for drawn in sample:
        account.drawn += 1
        person = drawn.person
        if drawn.role == "held out":
            account.held_out += 1
        elif person is None:
            account.skipped += 1
        elif drawn.role == "tuning":
            account.tuning += 1
        elif drawn.role == "not blind":
            account.not_blind += 1
        elif drawn.role == "revisited":
            account.revisited += 1
        elif drawn.role == "repeat":
            account.repeats += 1
        elif not drawn.case.has_verdict:
            account.judge_errors += 1
        elif person.tied:
            account.tied += 1
        else:
            account.labelled += 1
    return account
