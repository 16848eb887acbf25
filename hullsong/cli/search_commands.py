"""Commands that find things in an archive."""

from typing import Annotated, Any

from typer import Argument, Option

from hullsong.archive import Archive
from hullsong.cli import display, options
from hullsong.records.conditions import Conditions, Sort
from hullsong.webui.hit_passages import passages_by_clip
from hullsong.webui.typed import read_examples


def _condition(metavar: str, help: str, *names: str) -> Any:
    return Option(
        *names,
        metavar=metavar,
        help=help,
        rich_help_panel="Conditions, which override the sentence",
    )


def search(
    text: Annotated[
        list[str] | None, Argument(metavar="[TEXT]", help='Such as "tanker faster than 12 knots".')
    ] = None,
    like: Annotated[
        list[str] | None,
        Option(metavar="FILE_OR_CLIP_ID", help="Search by example. Repeat it for several."),
    ] = None,
    top: Annotated[int, Option(metavar="N", min=1, help="The most hits to show.")] = 10,
    clips: Annotated[bool, Option("--clips", help="Single clips instead of runs.")] = False,
    by_sound: Annotated[
        bool, Option("--by-sound", help="Read no conditions from the text.")
    ] = False,
    types: Annotated[
        list[str] | None, _condition("TYPE", "A vessel type, or any.", "--type")
    ] = None,
    not_types: Annotated[
        list[str] | None, _condition("TYPE", "No such vessel in range.", "--not-type")
    ] = None,
    names: Annotated[list[str] | None, _condition("NAME", "A vessel's name.", "--name")] = None,
    mmsi: Annotated[list[int] | None, _condition("NUMBER", "A vessel's MMSI.", "--mmsi")] = None,
    imo: Annotated[
        list[int] | None, _condition("NUMBER", "A vessel's IMO number.", "--imo")
    ] = None,
    not_imo: Annotated[
        list[int] | None, _condition("NUMBER", "That vessel is not in range.", "--not-imo")
    ] = None,
    min_speed: Annotated[float | None, _condition("KNOTS", "At least this fast.")] = None,
    max_speed: Annotated[float | None, _condition("KNOTS", "At most this fast.")] = None,
    min_range: Annotated[float | None, _condition("KM", "At least this far away.")] = None,
    max_range: Annotated[float | None, _condition("KM", "At most this far away.")] = None,
    min_length: Annotated[float | None, _condition("METRES", "At least this long.")] = None,
    max_length: Annotated[float | None, _condition("METRES", "At most this long.")] = None,
    from_course: Annotated[float | None, _condition("0-360", "Clockwise from this course.")] = None,
    to_course: Annotated[float | None, _condition("0-360", "Clockwise up to this course.")] = None,
    from_bearing: Annotated[
        float | None, _condition("0-360", "Clockwise from this bearing from the site.")
    ] = None,
    to_bearing: Annotated[
        float | None, _condition("0-360", "Clockwise up to this bearing.")
    ] = None,
    min_vessels: Annotated[int | None, _condition("N", "At least this many such vessels.")] = None,
    max_vessels: Annotated[
        int | None, _condition("N", 'At most this many; 0 for "no ship".')
    ] = None,
    alone: Annotated[bool, _condition("", "Only one vessel in range.", "--alone")] = False,
    sites: Annotated[list[str] | None, _condition("NAME", "A site.", "--site")] = None,
    after: Annotated[str | None, _condition("TIME", "From this ISO date or time.")] = None,
    before: Annotated[str | None, _condition("TIME", "Up to this ISO date or time.")] = None,
    months: Annotated[
        list[int] | None, _condition("1-12", "A month of any year.", "--month")
    ] = None,
    weekdays: Annotated[
        list[int] | None, _condition("1-7", "A weekday in UTC; Monday is 1.", "--weekday")
    ] = None,
    daylight: Annotated[
        list[str] | None, _condition("PART", "By the sun: day, night, dawn or dusk.")
    ] = None,
    not_daylight: Annotated[
        list[str] | None, _condition("PART", "Not in this part of the day.")
    ] = None,
    from_utc: Annotated[str | None, _condition("HH:MM", "From this time each day.")] = None,
    to_utc: Annotated[str | None, _condition("HH:MM", "Up to this time each day.")] = None,
    local_hours: Annotated[
        list[int] | None, _condition("0-23", "An hour of local time.", "--local-hour")
    ] = None,
    heard_as: Annotated[
        list[str] | None, _condition("LABEL", "The classifier's label or group, such as mammal.")
    ] = None,
    not_heard_as: Annotated[list[str] | None, _condition("LABEL", "Not this one.")] = None,
    min_vessel_probability: Annotated[float | None, _condition("0-1", "At least this.")] = None,
    max_vessel_probability: Annotated[float | None, _condition("0-1", "At most this.")] = None,
    min_uncertainty: Annotated[float | None, _condition("0-1", "At least this unsure.")] = None,
    max_uncertainty: Annotated[float | None, _condition("0-1", "At most this unsure.")] = None,
    needs_review: Annotated[
        bool | None, _condition("", "By the classifier's threshold.", "--needs-review/--confident")
    ] = None,
    without_ais: Annotated[
        bool, _condition("", "A vessel is heard that AIS does not show.", "--without-ais")
    ] = False,
    disagrees: Annotated[
        bool, _condition("", "The sound is not of the declared type.", "--disagrees")
    ] = False,
    reviewed: Annotated[
        bool | None, _condition("", "Has a person's verdict.", "--reviewed/--unreviewed")
    ] = None,
    detected: Annotated[list[str] | None, _condition("NAME", "This detector finds it.")] = None,
    not_detected: Annotated[list[str] | None, _condition("NAME", "This detector does not.")] = None,
    min_level: Annotated[float | None, _condition("DB", "At least this loud.")] = None,
    max_level: Annotated[float | None, _condition("DB", "At most this loud.")] = None,
    min_source_level: Annotated[float | None, _condition("DB", "Of its passage, at least.")] = None,
    max_source_level: Annotated[float | None, _condition("DB", "Of its passage, at most.")] = None,
    min_radiated_level: Annotated[
        float | None, _condition("DB", "Of its passage, at least.")
    ] = None,
    max_radiated_level: Annotated[
        float | None, _condition("DB", "Of its passage, at most.")
    ] = None,
    min_excess: Annotated[
        float | None, _condition("DB", "At least this far above its class.")
    ] = None,
    max_excess: Annotated[
        float | None, _condition("DB", "At most this far above its class.")
    ] = None,
    usable: Annotated[
        bool | None, _condition("", "Its passage's levels can be trusted.", "--usable/--unusable")
    ] = None,
    band: Annotated[float | None, _condition("HZ", "Take levels in this decidecade.")] = None,
    sort: Annotated[Sort | None, Option(help="Another order than the best match.")] = None,
    channel: options.Channel = 1,
    device: options.Device = None,
    caption_fields: options.CaptionFields = options.EVERY_CAPTION_FIELD,
    as_json: options.AsJson = False,
    archive: options.ArchiveFolder = None,
) -> None:
    """Find sounds by a sentence, an example, conditions, or all three."""
    where = Conditions.checked(
        types=types,
        not_types=not_types,
        names=names,
        mmsi=mmsi,
        imo=imo,
        not_imo=not_imo,
        min_speed_kn=min_speed,
        max_speed_kn=max_speed,
        min_range_km=min_range,
        max_range_km=max_range,
        min_length_m=min_length,
        max_length_m=max_length,
        from_course_deg=from_course,
        to_course_deg=to_course,
        from_bearing_deg=from_bearing,
        to_bearing_deg=to_bearing,
        min_vessels=min_vessels,
        max_vessels=max_vessels,
        alone=alone,
        sites=sites,
        after=after,
        before=before,
        months=months,
        weekdays=weekdays,
        daylight=daylight,
        not_daylight=not_daylight,
        from_utc=from_utc,
        to_utc=to_utc,
        local_hours=local_hours,
        heard_as=heard_as,
        not_heard_as=not_heard_as,
        min_vessel_probability=min_vessel_probability,
        max_vessel_probability=max_vessel_probability,
        min_uncertainty=min_uncertainty,
        max_uncertainty=max_uncertainty,
        needs_review=needs_review,
        without_ais=without_ais,
        disagrees=disagrees,
        reviewed=reviewed,
        detected=detected,
        not_detected=not_detected,
        min_level_db=min_level,
        max_level_db=max_level,
        band_hz=band,
        min_source_level_db=min_source_level,
        max_source_level_db=max_source_level,
        min_radiated_noise_level_db=min_radiated_level,
        max_radiated_noise_level_db=max_radiated_level,
        min_excess_db=min_excess,
        max_excess_db=max_excess,
        usable=usable,
    )
    with Archive(archive) as opened:
        result = opened.search(
            " ".join(text or ()),
            like=read_examples(like or ()),
            where=where,
            top=top,
            clips=clips,
            by_sound=by_sound,
            sort=sort,
            channel=channel,
            caption_fields=options.split_commas(caption_fields),
        )
        if as_json:
            display.show_json(result)
        else:
            display.show_hits(result, passages_by_clip(opened, result, result.hits))
    display.show_warnings(result.warnings)


def findings(
    top: Annotated[
        int | None, Option(metavar="N", help="The most to list of each kind. Default: all.")
    ] = None,
    as_json: options.AsJson = False,
    archive: options.ArchiveFolder = None,
) -> None:
    """List vessels heard that AIS does not show, and passages that sound unlike their type."""
    with Archive(archive) as opened:
        found = opened.findings(top=top)
    (display.show_json if as_json else display.show_findings)(found)
    display.show_warnings(found.warnings)
