"""The few pieces of SQL that the two databases spell differently."""

import json
from collections.abc import Iterable
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Integer,
    String,
    bindparam,
    cast,
    false,
    func,
    literal,
    or_,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

IDS = "clip_ids"


def among(column: Any, ids: list[int] | None = None) -> ColumnElement[bool]:
    """The ids go as one text, as there may be more than a database takes parameters.

    With None, that text is given at execution, under the name IDS.
    """
    text = bindparam(IDS, type_=String) if ids is None else literal(json.dumps(ids), String)
    return column.bool_op("IN")(_Listed(text))


def has_label(column: Any, labels: Iterable[str]) -> ColumnElement[bool]:
    """For a column that holds a JSON list of texts."""
    written = cast(column, String)
    return or_(false(), *(written.contains(json.dumps(each), autoescape=True) for each in labels))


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


class Truncated(FunctionElement[int]):
    """A number without its fraction. PostgreSQL's own cast would round it."""

    type = BigInteger()
    inherit_cache = True


@compiles(Truncated, "sqlite")
def _truncated_in_sqlite(element: Truncated, compiler: SQLCompiler, **options: Any) -> str:
    return f"CAST({compiler.process(element.clauses, **options)} AS BIGINT)"


@compiles(Truncated, "postgresql")
def _truncated_in_postgres(element: Truncated, compiler: SQLCompiler, **options: Any) -> str:
    return f"CAST(trunc({compiler.process(element.clauses, **options)}) AS BIGINT)"


def joined(column: Any, separator: str) -> ColumnElement[str]:
    """A column as one text, which is many times quicker to fetch than as rows."""
    return func.aggregate_strings(cast(column, String), separator)
