"""Streams tables between two databases of either kind, and carries their ID counters along."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from typing import Any

from sqlalchemy import (
    Connection,
    LargeBinary,
    MetaData,
    Row,
    Table,
    exc,
    func,
    insert,
    select,
    text,
)

MAX_ROWS_AT_ONCE = 1_000
MAX_BYTES_AT_ONCE = 8 << 20


def tables_in(db: Connection, names: Collection[str]) -> list[Table]:
    """Return the named tables, each after the tables that its foreign keys refer to."""
    schema = MetaData()
    schema.reflect(db, only=list(names))
    return schema.sorted_tables


def copy_rows(source: Connection, target: Connection, names: Collection[str]) -> int:
    """Copy the named tables, and return the number of rows.

    Each database is reflected separately, so that dates and booleans take its own form.
    """
    originals, copied = {table.name: table for table in tables_in(source, names)}, 0
    for table in tables_in(target, names):
        original = originals[table.name]
        query = select(*(original.c[column.name] for column in table.columns))
        query = query.execution_options(yield_per=_rows_at_once(source, original))
        with source.execute(query) as result:
            for rows in result.partitions():
                _insert_rows(target, table, rows)
                copied += len(rows)
    return copied


def _insert_rows(db: Connection, table: Table, rows: Sequence[Row[Any]]) -> None:
    if db.dialect.name == "sqlite":
        names = table.columns.keys()
        db.execute(insert(table), [dict(zip(names, row, strict=True)) for row in rows])
    else:
        _copy_into_postgresql(db, table, rows)


def _copy_into_postgresql(db: Connection, table: Table, rows: Sequence[Row[Any]]) -> None:
    """Insert rows with COPY, which is several times quicker and which SQLAlchemy does not offer."""
    quote, driver = db.dialect.identifier_preparer.quote, db.dialect.loaded_dbapi
    statement = f"COPY {quote(table.name)} ({', '.join(map(quote, table.c.keys()))}) FROM STDIN"
    try:
        with closing(db.connection.cursor()) as cursor, cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)
    except driver.Error as error:  # as SQLAlchemy would raise it
        raise exc.DBAPIError.instance(statement, None, error, driver.Error) from None


def last_ids(db: Connection, names: Collection[str]) -> dict[str, int]:
    """Return the highest ID that each table has given out, even if that row has been deleted."""
    found = {}
    for table in tables_in(db, names):
        if len(table.primary_key) == 1 and (column := table.c.get("id")) is not None:
            counter = (
                text("SELECT seq FROM sqlite_sequence WHERE name = :name")
                if db.dialect.name == "sqlite"
                else text("SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id'))")
            )
            highest = db.scalar(select(func.max(column))), db.scalar(counter, {"name": table.name})
            found[table.name] = max(number or 0 for number in highest)
    return found


def set_last_ids(db: Connection, ids: Mapping[str, int]) -> None:
    """Set the ID counter of each table. A table with no counter is skipped."""
    statements = (
        (
            "DELETE FROM sqlite_sequence WHERE name = :name",
            "INSERT INTO sqlite_sequence SELECT name, :id FROM sqlite_master "
            "WHERE name = :name AND sql LIKE '%AUTOINCREMENT%'",
        )
        if db.dialect.name == "sqlite"
        else ("SELECT setval(pg_get_serial_sequence(:name, 'id'), :id)",)
    )
    for name, number in ids.items():
        for statement in statements:
            db.execute(text(statement), {"name": name, "id": number})


def _rows_at_once(db: Connection, table: Table) -> int:
    """Return how many rows of a table to copy at a time.

    One agent's batch can be as large as thousands of other rows.
    """
    blobs = (column for column in table.columns if isinstance(column.type, LargeBinary))
    widest = sum(db.scalar(select(func.max(func.length(column)))) or 0 for column in blobs)
    return min(MAX_ROWS_AT_ONCE, MAX_BYTES_AT_ONCE // (widest + 1) + 1)
