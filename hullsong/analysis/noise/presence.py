"""Add each detector's presence to a report."""

import numpy as np

from hullsong.analysis.detection.presence import count_presence
from hullsong.analysis.noise.survey import Survey
from hullsong.db.detector_store import detector_names
from hullsong.errors import HullsongError
from hullsong.index.ingest.detecting import current_results, update_detector
from hullsong.index.store import Store
from hullsong.progress import OnProgress, Progress
from hullsong.records.detectors import Presence
from hullsong.records.report import NoiseReport


def add_presence(
    report: NoiseReport, store: Store, survey: Survey, on_progress: OnProgress
) -> None:
    """A detector that cannot be brought up to date is left out, with the reason."""
    with store.database.reading() as session:
        names = detector_names(session)
    for done, name in enumerate(names):
        on_progress(Progress("Counting presence", done, len(names)))
        try:
            report.presence.append(presence := _presence(store, name, survey, on_progress))
            report.warnings += presence.warnings
        except HullsongError as error:
            report.left_out[f"presence of {name}"] = f"The presence of {name} is left out. {error}"


def _presence(store: Store, name: str, survey: Survey, on_progress: OnProgress) -> Presence:
    asked = survey.slot_name, survey.period.site.name, survey.period.asked
    # A year's detections take seconds to load, so those that are up to date are loaded only once.
    with current_results(store, name) as results:
        if not (np.isnan(results.logits).any() or results.is_waiting.any()):
            return count_presence(results, *asked)
    update_detector(store, name, on_progress)
    with current_results(store, name) as results:
        return count_presence(results, *asked)
