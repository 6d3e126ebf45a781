"""Column types, and helpers that read and write rows in the same way in both databases."""

import json
from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum
from functools import cached_property
from importlib import import_module
from typing import Any, TypeVar

import polars as pl
from pydantic import TypeAdapter
from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    Connection,
    Dialect,
    Integer,
    Select,
    Table,
    Text,
    TypeDecorator,
    any_,
    func,
    literal,
    select,
)
from sqlmodel import Session, SQLModel

# SQLite counts up only a column that is declared INTEGER, which is 64 bits there.
ID = BigInteger().with_variant(Integer, "sqlite")

_FEW_VALUES = 50
_VALUES_AT_ONCE = 250_000

Model = TypeVar("Model", bound=SQLModel)


class JsonText(TypeDecorator[Any]):
    """A text column that holds a value of the given type as JSON, such as a dataclass."""

    impl, cache_ok = Text, True

    def __init__(self, shape: Any, null_as: str = "") -> None:
        super().__init__()
        self.shape, self.null_as = shape, null_as  # the JSON to read in place of NULL

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.shape)

    def process_bind_param(self, value: Any, _: Dialect) -> str | None:
        return None if value is None else json.dumps(self._adapter.dump_python(value, mode="json"))

    def process_result_value(self, value: Any, _: Dialect) -> Any:
        return self._adapter.validate_json(text) if (text := value or self.null_as) else None


class EnumText(TypeDecorator[Any]):
    """A text column that holds the value of a member of the given StrEnum."""

    impl, cache_ok = Text, True

    def __init__(self, members: type[StrEnum]) -> None:
        super().__init__()
        self.members = members

    def process_bind_param(self, value: Any, _: Dialect) -> str | None:
        return None if value is None else str(value)

    def process_result_value(self, value: Any, _: Dialect) -> Any:
        return None if value is None else self.members(value)


def models_where(db: Connection, model: type[Model], *filters: ColumnElement[bool]) -> list[Model]:
    """Return the matching rows as models, in the order of their primary key."""
    query = select(model).where(*filters).order_by(*table_of(model).primary_key)
    with Session(db) as session:
        return list(session.scalars(query))


def frame_of(db: Connection, query: Select[Any], schema: pl.Schema) -> pl.DataFrame:
    """Return a query's rows as a frame, whose schema names the query's columns in order."""
    frames = []
    # In batches, since a value takes several times as much memory in Python as in a frame.
    for rows in db.execute(query).partitions(_VALUES_AT_ONCE // len(schema)):
        columns = zip(schema.items(), zip(*rows, strict=True), strict=True)
        frames.append(pl.DataFrame([pl.Series(name, each, kind) for (name, kind), each in columns]))
    return pl.concat(frames, rechunk=True) if frames else pl.DataFrame(schema=schema)


def table_of(model: Any) -> Table:
    return SQLModel.metadata.tables[str(model.__tablename__)]


def among(
    db: Connection, column: ColumnElement[Any], values: Collection[Any]
) -> ColumnElement[bool]:
    """Return `column IN values` with one bound parameter, since a fleet outgrows the limit on
    parameters.
    """
    if db.dialect.name == "sqlite":
        if len(values) <= _FEW_VALUES:  # this statement is several times quicker to build
            return column.in_(list(values))
        listed = func.json_each(json.dumps(list(values))).table_valued("value")
        return column.in_(select(listed.c.value))
    return column == any_(literal(list(values), ARRAY(column.type)))


def upsert(db: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows. Where a primary key already exists, overwrite the given columns of that row."""
    if not rows:
        return
    insert = import_module(f"sqlalchemy.dialects.{db.dialect.name}").insert(table)
    keys = table.primary_key.columns.keys()
    changes = {name: insert.excluded[name] for name in rows[0] if name not in keys}
    db.execute(insert.on_conflict_do_update(index_elements=keys, set_=changes), rows)
