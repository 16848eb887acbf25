"""Make two sites one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hullsong.ais.tracks import MAX_GAP_S
from hullsong.audio.clips import MAX_CLIP_S
from hullsong.db import Session, ais_store, clip_store, recording_store
from hullsong.db.site_merging import absorb_site
from hullsong.db.site_store import Deployment, Site, store_site
from hullsong.errors import HullsongError
from hullsong.index.ingest.deployments import distance_km
from hullsong.index.store import Store
from hullsong.numerals import counted
from hullsong.records.library import Change
from hullsong.upkeep.batches import find_site
from hullsong.upkeep.corrections.consequences import overlap_warnings
from hullsong.upkeep.corrections.timeline import merged_deployments
from hullsong.upkeep.corrections.transaction import alone, correcting
from hullsong.upkeep.corrections.wording import old_name_effect


def merge_sites(store: Store, name: str, into_name: str, preview: bool) -> Change:
    with alone(store):
        with store.database.reading() as session:
            site, into = find_site(session, name), find_site(session, into_name)
            if site.id == into.id:
                raise HullsongError(f"{site.name} cannot be merged into itself: choose another.")
            ids = recording_store.ids_at_sites(session, [site.id])
            own_ids = recording_store.ids_at_sites(session, [into.id])
            paths = {path for path, *_ in recording_store.starts_at_site(session, site.id)}
            arriving, staying = (clip_store.start_ranges_s(session, s.id) for s in (site, into))
        has_untimed = len(staying) < len(own_ids)
        deployments = merged_deployments(site, arriving, into, staying, has_untimed=has_untimed)
        lasts_s = [last_s for _, last_s in (*arriving, *staying)]
        with correcting(store, preview, ids, [*ids, *own_ids]) as (session, change):
            covered = [_with_ais(each, (site, into), into.clear_km) for each in deployments]
            merged = replace(into, deployments=tuple(covered))
            for each in (site, into):
                change.warnings += _forget_what_cannot_vouch(session, each, merged, lasts_s)
            store_site(session, merged)
            absorb_site(session, site, into.id)
            change.effects += _effects(site, into, merged, len(ids))
            change.warnings += overlap_warnings(session, {into.id}, paths)
    return change


def _coverage(site: Site, deployment: Deployment) -> Iterator[tuple[float, float, float]]:
    """Yield a deployment's time in spans, each with how far the AIS of `site` covers it.

    That is the range in km, around the deployment, out to which the stored tracks are complete.
    """
    for own in site.deployments:
        from_s, to_s = max(own.start_s, deployment.start_s), min(own.end_s, deployment.end_s)
        if from_s >= to_s:
            continue
        if own.position and deployment.position and own.ais_kept_km is not None:
            yield from_s, to_s, own.ais_kept_km - distance_km(own.position, deployment.position)
        elif own.position or deployment.position:
            yield from_s, to_s, 0


def _with_ais(deployment: Deployment, sites: Sequence[Site], clear_km: float) -> Deployment:
    """Tracks that fall short of the clear radius still name vessels, but lose their receptions."""
    kept_km = [km for site in sites for *_, km in _coverage(site, deployment) if km > 0]
    complete_km = min((km for km in kept_km if km >= clear_km), default=clear_km)
    return replace(deployment, ais_kept_km=complete_km if kept_km else None)


def _forget_what_cannot_vouch(
    session: Session, site: Site, merged: Site, lasts_s: Sequence[float]
) -> list[str]:
    """Tracks that were kept around another position cannot show "no ship". Returns any warnings."""
    has_forgotten = False
    for deployment in merged.deployments:
        for from_s, to_s, kept_km in _coverage(site, deployment):
            if kept_km >= merged.clear_km:
                continue
            # The next deployment's first clip needs a reception before it, where no clip is misled.
            ends_s = (last_s + MAX_CLIP_S for last_s in lasts_s if from_s <= last_s < to_s)
            until_s = min(to_s, max(to_s - MAX_GAP_S, *ends_s, from_s))
            if ais_store.has_receptions(session, site.id, from_s, until_s):
                ais_store.forget_receptions(session, site.id, from_s, until_s)
                has_forgotten = True
    if not has_forgotten:
        return []
    return [
        f"For some of the time, the AIS of {site.name} does not cover the merged site's position "
        'and clear radius, and cannot show "no ship": add its logs again afterwards.'
    ]


def _effects(site: Site, into: Site, merged: Site, recordings: int) -> Iterator[str]:
    ais = " and the AIS" if site.has_ais else ""
    yield f"{into.name} takes {counted(recordings, 'recording')}{ais} of {site.name}, which goes."
    if len(merged.deployments) != len(into.deployments):
        yield (
            f"{into.name} then has {counted(len(merged.deployments), 'deployment')}, each with its "
            "own position, depths, seabed and sensitivity."
        )
    old_rules, rules = (_rules_in_words(each) for each in (site, into))
    if merged.has_ais and old_rules != rules:
        yield f"The rules of {into.name} apply ({rules}), not those of {site.name} ({old_rules})."
    yield old_name_effect(site.name)


def _rules_in_words(site: Site) -> str:
    moored = ", moored vessels ignored" if site.ignore_moored else ""
    return f"near radius {site.near_km:g} km, clear radius {site.clear_km:g} km{moored}"
