"""A report, with the detail that its figures and its tables need."""

from dataclasses import dataclass

from hullsong.analysis.noise.survey import Survey
from hullsong.records.report import NoiseReport, ShipLevels
from hullsong.records.results import Passage


@dataclass(frozen=True)
class Contents:
    """`ships` are all that have a usable passage, with the loudest first."""

    report: NoiseReport
    survey: Survey
    passages: list[Passage]
    ships: list[ShipLevels]
