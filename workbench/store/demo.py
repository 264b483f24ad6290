"""Removing the demo, and nothing else."""

from workbench.store.database import Database

# Answers that stand in a demo run and in no other.
DEMO_ONLY = """
(case_id, answer_hash) in (
    select case_id, answer_hash from cases where run in (select id from runs where demo)
    except select case_id, answer_hash from cases where run in (select id from runs where not demo)
)"""


def remove(db: Database) -> list[str]:
    """Returns the names of the rubrics that only the demo used."""
    used = "select name from run_rubrics where run in (select id from runs where {})"
    rubrics = [
        name for (name,) in db.execute(f"{used.format('demo')} except {used.format('not demo')}")
    ]
    for table in ("labels", "marks", "disputes"):
        db.execute(f"delete from {table} where {DEMO_ONLY}")
    db.execute("delete from goals where answers_run in (select id from runs where demo)")
    db.execute("delete from runs where demo")
    for name in rubrics:
        db.execute(
            "delete from first_runs where version in (select version from rubrics where name = ?)",
            [name],
        )
        db.execute("delete from trials where rubric = ?", [name])
    db.execute("delete from lessons")
    db.execute("delete from raters where not exists (select 1 from runs)")
    return rubrics
