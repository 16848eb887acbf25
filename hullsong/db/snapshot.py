"""Read small tables once for each snapshot, however many parts of a request ask for them."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from sqlalchemy import Engine
from sqlalchemy.orm import Session

T = TypeVar("T")
_READ = "already read"


def snapshot_session(reader: Engine) -> Session:
    """A session that writes nothing, so that what it has read stays true for it."""
    return Session(reader, info={_READ: {}})


def once_a_snapshot(load: Callable[[Session], T]) -> Callable[[Session], T]:
    """Callers share the result, so none may change it. A session that writes reads afresh."""

    @wraps(load)
    def remembered(session: Session) -> T:
        read = session.info.get(_READ, {})
        if load not in read:
            read[load] = load(session)
        return read[load]

    return remembered
