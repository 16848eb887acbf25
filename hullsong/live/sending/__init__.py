"""Send the stored alerts to webhooks, and through Apprise."""

from hullsong.live.sending.destinations import check_destination
from hullsong.live.sending.queue import Timing
from hullsong.live.sending.sender import Sender

__all__ = ["Sender", "Timing", "check_destination"]
