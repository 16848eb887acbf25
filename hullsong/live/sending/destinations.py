"""Choose between a webhook and Apprise by a destination's address."""

from hullsong.errors import HullsongError
from hullsong.live.addresses import scheme_of
from hullsong.live.sending.apprise_services import check_service, notify
from hullsong.live.sending.failure import Failure
from hullsong.records.live import AlertMessage

_WEBHOOKS = ("http", "https")


def check_destination(url: str) -> None:
    """Refuse an address that no alert could be sent to. This calls nothing."""
    from hullsong.live.sending.webhook import check_webhook  # httpx is slow to import.

    if (scheme := scheme_of(url)) is None:
        raise HullsongError(
            "A destination must be an address: give a webhook's, such as https://HOST/PATH, or "
            "one that Apprise knows, such as mailtos://USER:PASSWORD@HOST."
        )
    (check_webhook if scheme in _WEBHOOKS else check_service)(url.strip())


def send(url: str, event_id: str, message: str, deadline_s: float) -> Failure | None:
    """`message` is the JSON of an AlertMessage. Returns None if it was delivered."""
    from hullsong.live.sending.webhook import post

    try:
        if scheme_of(url) in _WEBHOOKS:
            return post(url.strip(), event_id, message, deadline_s)
        return notify(url.strip(), AlertMessage.model_validate_json(message), deadline_s)
    except HullsongError as error:
        return Failure(str(error), is_down=True)
    except Exception as error:  # Its text may quote the address.
        return Failure(f"Sending failed with {type(error).__name__}.")
