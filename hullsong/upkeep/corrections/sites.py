"""Give a site another name, or recordings another site."""

import unicodedata
from dataclasses import replace

from hullsong.checked import check_text
from hullsong.db.alert_store import follow_site_name
from hullsong.db.recording_store import ids_at_sites, set_site
from hullsong.db.site_store import ensure_site, load_sites, site_named, store_site
from hullsong.errors import HullsongError
from hullsong.index.store import Store
from hullsong.names import name_key
from hullsong.numerals import counted
from hullsong.records.library import Change
from hullsong.records.limits import MAX_NAME_CHARACTERS
from hullsong.upkeep.batches import find_site
from hullsong.upkeep.corrections.consequences import drop_emptied_sites, overlap_warnings
from hullsong.upkeep.corrections.selection import Selection
from hullsong.upkeep.corrections.transaction import alone, correcting
from hullsong.upkeep.corrections.wording import old_name_effect


def rename_site(store: Store, old: str, name: str, preview: bool) -> Change:
    name = _checked_name(name)
    with alone(store):
        with store.database.reading() as session:
            site = find_site(session, old)
            others = [each for each in load_sites(session).values() if each.id != site.id]
            ids = ids_at_sites(session, [site.id])
        if name == site.name:
            raise HullsongError(f"The site is already called {name}: give another name.")
        if other := site_named(others, name):
            raise HullsongError(
                f"There is already a site called {other.name}: choose another name, or merge "
                f"{site.name} into it."
            )
        with correcting(store, preview, ids, watched_ids=[]) as (session, change):
            store_site(session, replace(site, name=name))
            follow_site_name(session, site.name, name)
            change.effects.append(
                f"{site.name} becomes {name}, with its {counted(len(ids), 'recording')}, its "
                "deployments and any AIS."
            )
            if name_key(name) != name_key(site.name):
                change.effects.append(old_name_effect(site.name))
    return change


def move_to_site(store: Store, selection: Selection, name: str, preview: bool) -> Change:
    """As when they are indexed again with that site, they take nothing of the old one along."""
    name = _checked_name(name)
    with alone(store):
        rows = selection.load(store)
        with store.database.reading() as session:
            stored = site_named((sites := load_sites(session)).values(), name)
        if stored and not (rows := [row for row in rows if row.site_id != stored.id]):
            raise HullsongError(
                f"The recordings are already at {stored.name}: choose another site."
            )
        ids, old_ids = [row.id for row in rows], {row.site_id for row in rows}
        with correcting(store, preview, ids, watched_ids=ids) as (session, change):
            site = ensure_site(session, name)
            set_site(session, ids, site.id)
            old_names = " and ".join(sorted(sites[id_].name for id_ in old_ids))
            change.effects.append(
                f"{site.name} takes {counted(len(ids), 'recording')} from {old_names}."
            )
            if stored is None:
                change.effects.append(
                    f"{name} is a new site, with no position, depths, sensitivity or AIS."
                )
            change.effects += drop_emptied_sites(session, old_ids)
            change.warnings += overlap_warnings(session, {site.id}, {row.path for row in rows})
    return change


def _checked_name(typed: str) -> str:
    check_text(name=typed)
    if not (name := " ".join(typed.split())):
        raise HullsongError("The site's name is empty: give it one.")
    if len(name) > MAX_NAME_CHARACTERS:
        raise HullsongError(
            f"The site's name is too long: keep it to {MAX_NAME_CHARACTERS} characters."
        )
    if any(unicodedata.category(character) == "Cc" for character in name):
        raise HullsongError("The site's name holds a control character: type it again.")
    return name
