"""Send an alert to mail or chat, through Apprise."""

import logging
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hullsong.errors import HullsongError
from hullsong.live.addresses import shown_destination
from hullsong.live.sending.failure import Failure, no_answer, refusal
from hullsong.live.sending.library_logs import withheld_logs
from hullsong.records.live import AlertMessage

if TYPE_CHECKING:
    from apprise import Apprise


def check_service(url: str) -> None:
    with withheld_logs():
        _service_at(url)


def notify(url: str, message: AlertMessage, deadline_s: float) -> Failure | None:
    with withheld_logs() as records:
        result = _service_at(url).notify(
            title=" ".join(f"{message.alert} at {message.site}".split()),
            body=f"{message.text}\n{message.link}\nEvent {message.event_id}",
            notify_type={"match": "info", "fault": "warning", "recovery": "success"}[message.kind],
            body_format="text",
            timeout=deadline_s,
        )
    if result:
        return None
    return no_answer(deadline_s) if result.status.name == "TIMEOUT" else _failure_in(records)


def _service_at(url: str) -> "Apprise":
    try:
        from apprise import Apprise, AppriseAsset
    except ImportError:
        raise HullsongError(
            f"Sending to {shown_destination(url)} needs Apprise: install it with "
            "`pip install 'hullsong[apprise]'`, or give a webhook's http(s) address."
        ) from None
    # Without this, a message asks its reader to fetch Apprise's logo.
    asset = AppriseAsset(
        app_id="Hullsong", app_desc="Hullsong", image_url_mask="", image_url_logo=""
    )
    asset.http_redirects = False
    try:
        service = Apprise.instantiate(url, asset=asset)
    except Exception:  # Each service parses its own address, and may quote it in any error.
        service = None
    if service is None:
        raise HullsongError(
            f"Apprise cannot send to {shown_destination(url)}: write the address as its manual "
            "shows for that service, or give a webhook's http(s) address."
        )
    return Apprise(service, asset=asset)


def _failure_in(records: Sequence[logging.LogRecord]) -> Failure:
    """Apprise gives the cause only in its log, in words that may hold the address."""
    warnings = " ".join(each.getMessage() for each in records if each.levelno >= logging.WARNING)
    if status := re.search(r"error=([345]\d\d)\b", warnings):
        return refusal(int(status[1]))
    if "connection error" in warnings.lower():
        return Failure("Apprise could not reach the service, or was refused by it.")
    return Failure("Apprise could not send it.")
