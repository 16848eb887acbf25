"""Why an attempt to send an alert failed."""

from dataclasses import dataclass
from http import HTTPStatus

_BUSY = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)


@dataclass(frozen=True)
class Failure:
    """`reason` is stored and shown, so it never quotes the address or the receiver's answer.

    `is_down` says that any other message would have failed too.
    """

    reason: str
    is_down: bool = False


def refusal(status: int) -> Failure:
    if 300 <= status < 400:
        return Failure(f"The receiver answered {status}, and redirects are not followed.")
    return Failure(f"The receiver answered {status}.", is_down=status in _BUSY)


def no_answer(deadline_s: float) -> Failure:
    return Failure(f"The receiver did not answer within {deadline_s:g} s.")
