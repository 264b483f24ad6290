"""All SQL. Each module serves one group of tables; docs/database.md describes them."""
