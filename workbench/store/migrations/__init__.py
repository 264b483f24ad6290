"""The database's formats, as forward-only migrations. To change a released one, add another."""

from sqlite_utils import Migrations

from workbench.store.migrations.format1 import APPLICATION_ID, first_schema
from workbench.store.migrations.format2 import second_schema

__all__ = ["APPLICATION_ID", "VERSION", "migrations"]

VERSION = 2

migrations = Migrations("workbench")
migrations()(first_schema)
migrations()(second_schema)
