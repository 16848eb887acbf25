"""Save AIS from sockets as logs, and store what logs gain as they grow."""

from hullsong.live.ais.follower import AisFollower
from hullsong.live.ais.sockets import check_ais_address, record_ais

__all__ = ["AisFollower", "check_ais_address", "record_ais"]
