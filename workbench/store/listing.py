"""Filtering, sorting and searching a run's cases. No result depends on a sealed case's judgment."""

import re
from array import array
from collections.abc import Collection

from sqlite_utils import Database

from workbench.model.case import TEXT_FIELDS
from workbench.store.columns import pack, unpack
from workbench.store.texts import behind

CLASS = "class "  # before a named class in place of an outcome
SEALED = "c.id in (select value from json_each(:sealed))"
SEARCHED = ("c.case_id", "c.tags", *(behind(f"c.{name}") for name in TEXT_FIELDS))
SORTS = {
    "order": "c.id",
    "id": "c.case_id",
    "verdict": f"case when {SEALED} then 5 when j.outcome = 'error' then 0 when j.outcome in ('fail', 'b') then 1"
    " when j.outcome = 'tie' then 2 when j.outcome is not null then 3 else 4 end, c.id",
    "score": f"case when {SEALED} then null else j.overall end nulls last, c.id",
    "length": f"length({behind('c.output')}) desc, c.id",
}


def rows(
    db: Database,
    run_id: int,
    *,
    sealed: Collection[int],
    outcome: str | None,
    among: Collection[int] | None,
    outside: Collection[int],
    tag: str | None,
    search: str,
    found_elsewhere: Collection[int],
    sort: str,
) -> "array[int]":
    """The rows that match. `outcome` may also be "flagged".

    `among` and `outside` narrow the result to, or by, known rows. The rows that were
    `found_elsewhere` match the search whatever their texts.
    """
    conditions = ["c.run = :run"]
    if outcome:
        test = {"flagged": "j.flagged", "error": "j.error is not null"}.get(
            outcome, "j.outcome = :outcome"
        )
        if outcome.startswith(CLASS):
            test, outcome = "j.verdict = :outcome", outcome.removeprefix(CLASS)
        conditions.append(f"{test} and not {SEALED}")
    if among is not None:
        conditions.append("+c.id in (select value from json_each(:among))")
    if outside:
        conditions.append("c.id not in (select value from json_each(:outside))")
    if tag:
        conditions.append(
            "c.tags is not null and instr(c.tags, :tag_json) and :tag in (select value from json_each(c.tags))"
        )
    if search:
        # LIKE is quick but knows the case of ASCII letters only, so GLOB confirms a match with umlauts.
        test = "{0} like :like escape '!'" + ("" if search.isascii() else " and {0} glob :glob")
        in_reason = f"{test.format('j.reason')} and not {SEALED}"
        elsewhere = "+c.id in (select value from json_each(:elsewhere))"
        places = [elsewhere, *map(test.format, SEARCHED), in_reason]
        conditions.append(f"({' or '.join(places)})")
    needs_judgments = outcome or search or sort in ("verdict", "score")
    joined = "left join judgments j on j.case_row = c.id" if needs_judgments else ""
    # The narrow indexes spare reading the texts.
    index = (
        "cases_by_tags"
        if tag
        else "cases_by_id"
        if sort == "id" and not search
        else "cases_in_order"
    )
    found = db.execute(
        f"select c.id from run_cases c indexed by {index} {joined}"
        f" where {' and '.join(conditions)} order by {SORTS[sort]}",
        {
            "run": run_id,
            "sealed": pack(list(sealed)) or "[]",
            "among": pack(list(among or ())) or "[]",
            "elsewhere": pack(list(found_elsewhere)) or "[]",
            "outside": pack(list(outside)),
            "outcome": outcome,
            "tag": tag,
            "tag_json": pack(tag),
            "like": "%" + re.sub(r"[^\x00-\x7f]", "_", re.sub(r"[%_!]", r"!\g<0>", search)) + "%",
            "glob": "*" + "".join(map(_either_case, search)) + "*",
        },
    )
    return array("q", [row for (row,) in found])


def _either_case(character: str) -> str:
    cases = {c for c in (character, character.lower(), character.upper()) if len(c) == 1}
    return f"[{''.join(cases)}]" if len(cases) > 1 or character in "*?[" else character


def tags(db: Database, run_id: int) -> list[str]:
    found = db.execute(
        "select distinct tags from run_cases where run = ? and tags is not null", [run_id]
    )
    return sorted({tag for (text,) in found for tag in unpack(text)})
