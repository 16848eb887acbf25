"""The tables, their migrations, and all of Hullsong's SQL.

Other packages only pass a `Session` or a `Clause` from one function here to another.
"""

from sqlalchemy import ColumnElement
from sqlalchemy.orm import Session

Clause = ColumnElement[bool]

__all__ = ["Clause", "Session"]
