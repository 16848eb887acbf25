"""Keep the libraries that send alerts from logging their addresses."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_LOGGERS = """apprise httpx httpcore.connection httpcore.http11 httpcore.proxy httpcore.socks
urllib3.connection urllib3.connectionpool urllib3.poolmanager urllib3.util.retry""".split()
_withheld: ContextVar[list[logging.LogRecord] | None] = ContextVar("withheld", default=None)


@contextmanager
def withheld_logs() -> Iterator[list[logging.LogRecord]]:
    """Yield what they try to log in this context. The program's other uses of them still log."""
    for name in _LOGGERS:
        logging.getLogger(name).addFilter(_may_log)
    records: list[logging.LogRecord] = []
    token = _withheld.set(records)
    try:
        yield records
    finally:
        _withheld.reset(token)


def _may_log(record: logging.LogRecord) -> bool:
    if (records := _withheld.get()) is not None:
        records.append(record)
    return records is None
