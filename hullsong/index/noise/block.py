"""All that the noise tables of one block of a site's time are worked out from."""

from dataclasses import dataclass
from functools import cached_property

from hullsong.ais.traffic import Traffic
from hullsong.db import Session
from hullsong.db.ais_store import day_of, load_traffic
from hullsong.db.noise_store import REACH_S
from hullsong.db.site_store import Deployment, Site
from hullsong.index.noise.seconds import Seconds, load_seconds


@dataclass
class Block:
    """The part of a noise block that lies within one deployment."""

    session: Session
    site: Site
    deployment: Deployment
    from_s: float
    to_s: float

    @cached_property
    def seconds(self) -> Seconds:
        """These reach `REACH_S` beyond both ends, as far as the deployment does."""
        from_s = max(self.from_s - REACH_S, self.deployment.start_s)
        to_s = min(self.to_s + REACH_S, self.deployment.end_s)
        return load_seconds(self.session, self.site, from_s, to_s)

    @cached_property
    def traffic(self) -> Traffic | None:
        """Of the whole days that `seconds` touches. None if the deployment has no AIS."""
        waters = self.site.waters(self.deployment)
        if waters is None or self.deployment.ais_kept_km is None:
            return None
        days = day_of(self.from_s - REACH_S), day_of(self.to_s + REACH_S)
        return load_traffic(self.session, self.site.id, waters, *days)


def blocks_in(session: Session, site: Site, from_s: float, to_s: float) -> list[Block]:
    """One for each deployment in the span."""
    return [
        Block(session, site, each, max(from_s, each.start_s), min(to_s, each.end_s))
        for each in site.deployments
        if each.start_s < to_s and each.end_s > from_s
    ]
