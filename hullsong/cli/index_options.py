"""The options that `index` and `watch` share."""

from typing import Annotated

from typer import Option

SITE_PANEL, _READING_PANEL = "The site and its AIS", "Reading recordings"

At = Annotated[
    str | None,
    Option(metavar="LAT,LON", help="Where the hydrophone was.", rich_help_panel=SITE_PANEL),
]
Site = Annotated[
    str | None, Option(metavar="NAME", help="The site's name.", rich_help_panel=SITE_PANEL)
]
NearKm = Annotated[
    float | None,
    Option(
        metavar="KM", help="Vessels this near label a clip. At first 4.", rich_help_panel=SITE_PANEL
    ),
]
ClearKm = Annotated[
    float | None,
    Option(
        metavar="KM",
        help='"No ship" needs this much empty. At first 8.',
        rich_help_panel=SITE_PANEL,
    ),
]
IgnoreMoored = Annotated[
    bool | None,
    Option(
        "--ignore-moored/--heed-moored",
        help='Allow "no ship" beside moored vessels.',
        rich_help_panel=SITE_PANEL,
    ),
]
Sensitivity = Annotated[
    str | None,
    Option(
        metavar="DB_OR_FILE", help="From water to file, such as -172.", rich_help_panel=SITE_PANEL
    ),
]
GainDb = Annotated[
    float | None,
    Option(
        metavar="DB", help="The gain, for a sensitivity re 1 V/µPa.", rich_help_panel=SITE_PANEL
    ),
]
PeakVolts = Annotated[
    float | None,
    Option(metavar="V", help="The converter's full scale, likewise.", rich_help_panel=SITE_PANEL),
]
SensitivityColumn = Annotated[
    str | None,
    Option(metavar="HEADER", help="If the table has several curves.", rich_help_panel=SITE_PANEL),
]
DepthM = Annotated[
    float | None,
    Option(metavar="M", help="How deep the hydrophone was.", rich_help_panel=SITE_PANEL),
]
WaterDepthM = Annotated[
    float | None,
    Option(metavar="M", help="How deep the sea is there.", rich_help_panel=SITE_PANEL),
]
Seabed = Annotated[
    str | None,
    Option(metavar="KIND", help="gravel, sand, silt or clay.", rich_help_panel=SITE_PANEL),
]
Deployed = Annotated[
    str | None,
    Option(
        metavar="TIME",
        help="When this position and instrument began, in UTC.",
        rich_help_panel=SITE_PANEL,
    ),
]
Timezone = Annotated[
    str | None,
    Option(
        metavar="ZONE",
        help="Of times in names: America/Vancouver, UTC-8. At first UTC.",
        rich_help_panel=_READING_PANEL,
    ),
]
NamePattern = Annotated[
    str | None,
    Option(
        metavar="PATTERN",
        help="The time in a name, such as %d%b%Y-%H%M, or %s for Unix time.",
        rich_help_panel=_READING_PANEL,
    ),
]
ClockShift = Annotated[
    float | None,
    Option(metavar="SECONDS", help="Add this to every time.", rich_help_panel=_READING_PANEL),
]
SkipSeconds = Annotated[
    float | None,
    Option(
        metavar="SECONDS",
        help="Skip each file's calibration tones.",
        rich_help_panel=_READING_PANEL,
    ),
]
ClipSeconds = Annotated[
    float | None,
    Option(
        metavar="SECONDS", help="The length of a clip. At first 30.", rich_help_panel=_READING_PANEL
    ),
]
