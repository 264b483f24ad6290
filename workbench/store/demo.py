"""Removing what was said about the demo's cases, and nothing else."""

from sqlite_utils import Database


def _demo_only(columns: str, table: str) -> str:
    """SQL for the values that stand in a demo run and in no other."""
    of_runs = f"select {columns} from {table} where run in (select id from runs where {{}})"
    return f"({columns}) in ({of_runs.format('demo')} except {of_runs.format('not demo')})"


def forget(db: Database) -> list[str]:
    """To be called while the demo's runs exist. Returns the rubrics that only the demo used."""
    query = f"select distinct name from run_rubrics where {_demo_only('name', 'run_rubrics')}"
    rubrics = [name for (name,) in db.execute(query)]
    for table in ("labels", "marks", "disputes", "reviews"):
        db.execute(f"delete from {table} where {_demo_only('case_id, answer_hash', 'run_cases')}")
    for table in ("shown", "seals"):
        db.execute(f"delete from {table} where {_demo_only('text_key', 'run_cases')}")
    for table in ("samples", "judges_tried"):
        db.execute(f"delete from {table} where {_demo_only('outputs', 'run_rubrics')}")
    db.execute(
        "delete from samples where rubric = '' and not exists (select 1 from sample_cases"
        " join reviews using (case_id) where sample = samples.id)"
    )
    db.execute("delete from modes where name not in (select value from notes, json_each(modes))")
    for name in rubrics:
        db.execute("delete from trials where rubric = ?", [name])
    db.execute("delete from lessons")
    db.execute("delete from raters where not exists (select 1 from runs where not demo)")
    return rubrics
