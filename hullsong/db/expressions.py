"""Small pieces of SQL that several stores share, in both databases' spellings."""

import json
from collections import namedtuple
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Delete, Integer, Result, String, bindparam, literal
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import Session
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

IDS = "clip_ids"


def among(column: Any, ids: list[int] | None = None) -> ColumnElement[bool]:
    """The ids go as one text, as there may be more than a database takes parameters.

    With None, that text is given at execution, under the name IDS.
    """
    text = bindparam(IDS, type_=String) if ids is None else literal(json.dumps(ids), String)
    return column.bool_op("IN")(_Listed(text))


def as_tuples(result: Result[*tuple[Any, ...]]) -> list[Any]:
    """The rows as named tuples, whose fields are quicker to read than SQLAlchemy's."""
    return list(map(_tuple_type(tuple(result.keys()))._make, result.all()))


@cache
def _tuple_type(fields: tuple[str, ...]) -> Any:
    return namedtuple("Row", fields)


def delete_counting(session: Session, statement: Delete) -> int:
    return session.connection().execute(statement).rowcount


class _Listed(FunctionElement[int]):
    type = Integer()
    inherit_cache = True


@compiles(_Listed, "sqlite")
def _listed_in_sqlite(element: _Listed, compiler: SQLCompiler, **options: Any) -> str:
    return f"(SELECT value FROM json_each({compiler.process(element.clauses, **options)}))"


@compiles(_Listed, "postgresql")
def _listed_in_postgres(element: _Listed, compiler: SQLCompiler, **options: Any) -> str:
    ids = compiler.process(element.clauses, **options)
    return f"(SELECT unnest(translate({ids}, '[]', '{{}}')::integer[]))"
