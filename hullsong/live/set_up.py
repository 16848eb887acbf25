"""Check a watcher's settings, and store its sites."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from hullsong.ais.geodesy import Position
from hullsong.ais.reading import TableHints
from hullsong.db import Session, feed_store, recording_store
from hullsong.db.site_store import DEFAULT_SITE, Site, load_sites, site_named
from hullsong.errors import HullsongError
from hullsong.index.files import missing
from hullsong.index.files.digests import storable
from hullsong.index.ingest.deployments import Starts
from hullsong.index.ingest.options import (
    ReadingOptions,
    SiteOptions,
    deployment_start_s,
    read_curve,
)
from hullsong.index.ingest.site_update import update_site
from hullsong.index.ingest.sites import meant_site
from hullsong.index.store import Store
from hullsong.live.addresses import scheme_of, shown_feed
from hullsong.live.ais import check_ais_address
from hullsong.live.sending import check_destination
from hullsong.live.streams import check_stream_address
from hullsong.names import name_key
from hullsong.paths import as_path, real_path
from hullsong.progress import OnProgress
from hullsong.records.depths import read_seabed
from hullsong.records.watching import WatchedSite, WatchSettings

_LONGEST_FOLDER_NAME = 60


@dataclass(frozen=True)
class SitePlan:
    given: WatchedSite
    options: SiteOptions
    reading: ReadingOptions
    hints: TableHints


def checked_plans(store: Store, settings: WatchSettings) -> list[SitePlan]:
    """Refuse settings that make no sense, before anything is written."""
    if scheme_of(settings.page_url) not in ("http", "https") or "@" in settings.page_url:
        raise HullsongError("The page's address must be like http://HOST:PORT, with no password.")
    for url in settings.health_to:
        check_destination(url)
    names = [name_key(each.site or "") for each in settings.sites]
    if len(names) > 1 and ("" in names or len(set(names)) < len(names)):
        raise HullsongError("Several sites are to be watched: give each a `site` name of its own.")
    followed = _followed_before(store)
    for site in settings.sites:
        _check_feeds(site, followed)
    _check_apart(settings)
    return list(map(_plan, settings.sites))


def feed_address(given: str) -> str:
    """The name by which the archive knows a feed."""
    return shown_feed(given) if scheme_of(given) else storable(real_path(as_path(given)))


def folder_name(url: str) -> str:
    """Where a feed is saved. It stays the same when the password changes."""
    address = shown_feed(url)
    words = re.sub(r"[^A-Za-z0-9]+", "-", address.partition("://")[2]).strip("-")
    return f"{words[:_LONGEST_FOLDER_NAME]}-{hashlib.sha256(address.encode()).hexdigest()[:6]}"


def _followed_before(store: Store) -> set[str]:
    if not store.exists:
        return set()
    with store.database.reading() as session:
        return {feed.address for feed in feed_store.load_feeds(session)}


def _check_feeds(site: WatchedSite, followed: set[str]) -> None:
    if not site.paths:
        raise HullsongError("There is nothing to watch: give a folder of recordings or a stream.")
    for addresses, check_url in ((site.paths, check_stream_address), (site.ais, check_ais_address)):
        for address in addresses:
            if scheme_of(address):
                check_url(address)
            else:
                _check_path(address, followed)
        if len(set(map(feed_address, addresses))) < len(addresses):
            raise HullsongError("A site has the same feed twice: leave one out.")
    if site.keep_days and not any(map(scheme_of, site.paths)):
        raise HullsongError(
            "Only audio that Hullsong saves from a stream is ever deleted: leave out the days to "
            "keep, or give a stream."
        )


def _check_path(path: str, followed: set[str]) -> None:
    """A folder that was followed before may be on a drive that has yet to come back."""
    if not path.strip():
        raise HullsongError("A path is empty: name a folder, a file or an address.")
    if not (as_path(path).exists() or feed_address(path) in followed):
        # It may be an address with a password, and a mistake in its start.
        shown = path.rpartition("@")[2].partition("?")[0]
        raise HullsongError(
            f"There is no file or folder {shown}: check the path, or start an address with "
            "http://, https://, tcp:// or udp://."
        )


def _check_apart(settings: WatchSettings) -> None:
    """A file can belong to only one site, on each of its channels."""
    folders = [
        (Path(feed_address(address)), site.channel)
        for site in settings.sites
        for address in site.paths
        if not scheme_of(address)
    ]
    for at, (one, channel) in enumerate(folders):
        for other, its_channel in folders[:at]:
            if channel == its_channel and (one.is_relative_to(other) or other.is_relative_to(one)):
                raise HullsongError(f"{one} and {other} share files: watch each folder only once.")


def _plan(site: WatchedSite) -> SitePlan:
    curve = read_curve(site.sensitivity, site.gain_db, site.peak_volts, site.sensitivity_column)
    options = SiteOptions(
        name=site.site,
        position=Position(*site.at) if site.at else None,
        near_km=site.near_km,
        clear_km=site.clear_km,
        ignore_moored=site.ignore_moored,
        sensitivity=curve,
        depth_m=site.depth_m,
        water_depth_m=site.water_depth_m,
        seabed=read_seabed(site.seabed),
        deployed_s=deployment_start_s(site.deployed),
    )
    reading = ReadingOptions(
        site.channel, site.clip_s, site.skip_s, site.timezone, site.name_pattern, site.clock_shift_s
    )
    hints = TableHints(site.columns or {}, site.date_order, site.encoding)
    return SitePlan(site, options, reading, hints)


def store_site(store: Store, plan: SitePlan, on_progress: OnProgress) -> tuple[Site, list[str]]:
    """Return the site and any warnings. Another instrument starts after the audio that it has."""
    with store.database.reading() as session:
        sites = list(load_sites(session).values())
        site = meant_site(sites, plan.options, True, bool(plan.given.ais))
        site = site or _earlier_site(session, plan) or site_named(sites, DEFAULT_SITE)
        spans = recording_store.spans_at_site(session, site.id) if site else ()
    starts = Starts()
    if last := max(spans, key=lambda span: span.to_s, default=None):
        starts = Starts(new=[last.to_s], others=[last.from_s])
    site = site or Site(DEFAULT_SITE)
    update = update_site(store, site, plan.options, starts, (), plan.hints, False, on_progress)
    assert update.site is not None
    return update.site, update.warnings


def _earlier_site(session: Session, plan: SitePlan) -> Site | None:
    """The one for which these feeds were last followed, or their folders indexed."""
    sites, addresses = load_sites(session), set(map(feed_address, plan.given.paths))
    if feeds := [feed for feed in feed_store.load_feeds(session) if feed.address in addresses]:
        return sites[feeds[-1].site_id]
    folders = [as_path(each) for each in plan.given.paths if not scheme_of(each)]
    ids = set[int]().union(*missing.ids_by_place(session, folders).values())
    rows = recording_store.load_recordings(session, sorted(ids))
    site_ids = {row.site_id for row in rows if row.channel == plan.reading.channel}
    if len(site_ids) > 1:
        names = " and ".join(sorted(sites[each].name for each in site_ids))
        raise HullsongError(f"That folder holds audio of {names}: watch each with its --site.")
    return sites[site_ids.pop()] if site_ids else None
