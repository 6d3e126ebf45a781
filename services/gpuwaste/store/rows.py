"""Reads and writes many rows at a time, in both kinds of database."""

import json
from collections.abc import Collection, Mapping, Sequence
from importlib import import_module
from typing import Any

from sqlalchemy import ARRAY, ColumnElement, Connection, Table, any_, func, literal, select
from sqlmodel import SQLModel


def table_of(model: Any) -> Table:
    return SQLModel.metadata.tables[str(model.__tablename__)]


def among(
    db: Connection, column: ColumnElement[Any], values: Collection[Any]
) -> ColumnElement[bool]:
    """`column IN values` as one parameter, since a fleet outgrows the limit on their number."""
    if db.dialect.name == "sqlite":
        listed = func.json_each(json.dumps(list(values))).table_valued("value")
        return column.in_(select(listed.c.value))
    return column == any_(literal(list(values), ARRAY(column.type)))


def upsert(db: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Inserts rows, or overwrites the given columns of those whose primary key is taken."""
    if not rows:
        return
    insert = import_module(f"sqlalchemy.dialects.{db.dialect.name}").insert(table)
    keys = table.primary_key.columns.keys()
    changes = {name: insert.excluded[name] for name in rows[0] if name not in keys}
    db.execute(insert.on_conflict_do_update(index_elements=keys, set_=changes), rows)
