"""Give all that one site holds to another."""

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from hullsong.db.ais_store import merge_tracks
from hullsong.db.alert_store import follow_site_name
from hullsong.db.outdated_store import mark_passages, mark_span
from hullsong.db.recording_store import ids_at_sites, set_site
from hullsong.db.site_store import Site
from hullsong.db.tables import FOREVER_S, ArrivalRow, EventRow, FeedRow, PassageRow, SiteRow
from hullsong.db.vessel_store import merge_particulars


def absorb_site(session: Session, site: Site, into_id: int) -> None:
    """Its deployments are deleted with it, so the caller first adds them to the other's."""
    set_site(session, ids_at_sites(session, [site.id]), into_id)
    if site.has_ais:
        merge_particulars(session, site.id, into_id)
        merge_tracks(session, site.id, into_id)
        # They keep their ids when they are worked out again.
        passages = update(PassageRow).filter_by(site_id=site.id)
        session.connection().execute(passages.values(site_id=into_id))
        mark_passages(session)
        mark_span(session, into_id, -FOREVER_S, FOREVER_S, needs_join=True)
    _move_live_rows(session, site, into_id)
    session.flush()
    session.execute(delete(SiteRow).filter_by(id=site.id))


def _move_live_rows(session: Session, site: Site, into_id: int) -> None:
    """A feed that both sites follow keeps only the other site's row."""
    for table in (EventRow, ArrivalRow):
        moved = update(table).filter_by(site_id=site.id).values(site_id=into_id)
        session.connection().execute(moved)
    feeds = session.scalars(select(FeedRow).where(FeedRow.site_id.in_([site.id, into_id]))).all()
    followed = {(feed.kind, feed.address) for feed in feeds if feed.site_id == into_id}
    for feed in feeds:
        if (feed.kind, feed.address) not in followed:
            feed.site_id = into_id
    follow_site_name(session, site.name, session.get_one(SiteRow, into_id).name)
