"""A period's traffic, and its source levels by class and by ship."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import median, mode
from typing import Any, TypeVar

from hullsong.acoustics.jomopans import ship_class_of
from hullsong.analysis.noise.periods import Period
from hullsong.analysis.noise.survey import Survey
from hullsong.db import Session
from hullsong.index.passages import passages_during
from hullsong.records.report import ClassLevels, ShipLevels, SourceLevels, TrafficSummary
from hullsong.records.results import Passage

Key = TypeVar("Key")


def passages_of(session: Session, period: Period) -> list[Passage]:
    """Those that came closest in it, so that two periods never share one."""
    from_s, to_s = period.reach_s
    passages = passages_during(session, period.site.id, from_s, to_s)
    return [each for each in passages if from_s <= each.closest.timestamp() < to_s]


def class_of(passage: Passage) -> str:
    return ship_class_of(passage.type, passage.speed_kn, passage.length_m or 0)


def usable_among(passages: Iterable[Passage]) -> list[Passage]:
    return [each for each in passages if each.usable and each.source_level_db is not None]


def grouped(passages: Iterable[Passage], key: Callable[[Passage], Key]) -> dict[Key, list[Passage]]:
    groups = defaultdict(list)
    for each in passages:
        groups[key(each)].append(each)
    return groups


def summarise_traffic(survey: Survey, passages: Sequence[Passage]) -> TrafficSummary | None:
    ships, site = survey.sums.ship_seconds(), survey.period.site
    if not (passages or ships.with_ais_s):
        return None
    with_vessel_db, without_db = (
        None if math.isnan(level_db) else round(level_db, 2)
        for level_db in survey.sums.total.medians_by_traffic_db().tolist()
    )
    return TrafficSummary(
        near_km=site.near_km,
        clear_km=site.clear_km,
        passages=len(passages),
        vessels=len({each.mmsi for each in passages}),
        passages_by_class=dict(Counter(map(class_of, passages)).most_common()),
        vessel_share=share(ships.with_vessel_s, ships.with_ais_s),
        dominated_share=share(ships.dominated_s, ships.judged_s),
        loud_without_vessel_share=share(
            ships.loud_without_vessel_s, ships.judged_s - ships.judged_with_vessel_s
        ),
        median_with_vessel_db=with_vessel_db,
        median_without_vessel_db=without_db,
    )


def share(part: float, whole: float) -> float | None:
    return round(part / whole, 6) if whole else None


def summarise_sources(passages: Sequence[Passage]) -> SourceLevels | None:
    """The loudest class comes first."""
    if not passages:
        return None
    usable = usable_among(passages)
    by_class = [
        ClassLevels(**_statistics(own), vessels=len({each.mmsi for each in own}))
        for own in grouped(usable, class_of).values()
    ]
    reasons = Counter(reason for each in passages if not each.usable for reason in each.reasons)
    return SourceLevels(
        usable_passages=len(usable),
        unusable_passages=len(passages) - len(usable),
        reasons=dict(reasons.most_common()),
        by_class=sorted(by_class, key=lambda each: -each.source_level_db),
    )


def rank_ships(passages: Sequence[Passage]) -> list[ShipLevels]:
    """By the median of each one's usable passages, so that passing often is no handicap."""
    ships = map(_ship_levels, grouped(usable_among(passages), lambda each: each.mmsi).values())
    return sorted(ships, key=lambda each: -each.source_level_db)


def _ship_levels(passages: Sequence[Passage]) -> ShipLevels:
    loudest = max(passages, key=lambda each: each.source_level_db or 0)
    return ShipLevels(
        **_statistics(passages),
        mmsi=loudest.mmsi,
        name=next((each.name for each in reversed(passages) if each.name), None),
        length_m=loudest.length_m,
        loudest=loudest.closest,
        clip_id=loudest.clip_id,
    )


def _statistics(passages: Sequence[Passage]) -> dict[str, Any]:
    def known(name: str) -> list[float]:
        return [value for each in passages if (value := getattr(each, name)) is not None]

    names = "speed_kn", "source_level_db", "radiated_noise_level_db", "excess_db"
    return {
        "ship_class": mode(map(class_of, passages)),
        "passages": len(passages),
        "lowest_source_level_db": min(known("source_level_db")),
        "highest_source_level_db": max(known("source_level_db")),
        **{name: round(median(own), 2) if (own := known(name)) else None for name in names},
    }
