"""Why a passage's levels cannot be trusted. These phrases are stored."""

from hullsong.acoustics.measuring import State
from hullsong.db.site_store import Deployment
from hullsong.index.noise.seconds import Seconds
from hullsong.records.results import NOT_MEASURED

NO_CALIBRATION = "the hydrophone is not calibrated (index with --sensitivity)"
NO_DEPTH = "the hydrophone's depth is not known (index with --depth-m)"
NO_WATER_DEPTH = "the water's depth is not known (index with --water-depth-m)"
NO_SEABED = "it passed too far off for a seabed that is not known (index with --seabed)"
OTHER_VESSEL = "another vessel was too loud"
NO_PEAK = "the sound does not peak as it passes"
TOO_LOUD = "the sound is too loud for a ship of its kind"
AIS_GAP = "AIS has a gap"
AUDIO_GAP = "the audio has a gap"
CLIPPED = "the audio clips"
TURNED = "it turned"
CHANGED_SPEED = "it changed speed"
TOO_CLOSE = "it passed closer than half its length"
NO_BACKGROUND = "there is no quiet audio near it to give the background"
TOO_QUIET = "too few bands stand above the background"

# A recorder may lose a few seconds between two files.
_LARGEST_MISSING_SHARE = 0.1


def deployment_faults(deployment: Deployment) -> list[str]:
    known = {
        NO_CALIBRATION: deployment.sensitivity,
        NO_DEPTH: deployment.depth_m,
        NO_WATER_DEPTH: deployment.water_depth_m,
    }
    return [reason for reason, value in known.items() if not value]


def audio_faults(window: Seconds, expected_s: int) -> list[str]:
    """The window is shorter than expected if it runs past an end of the deployment."""
    has_sound = (window.states != State.MISSING) & (window.states != State.SILENT)
    faults = {
        NOT_MEASURED: (window.states == State.UNMEASURED).any(),
        AUDIO_GAP: has_sound.sum() < (1 - _LARGEST_MISSING_SHARE) * expected_s,
        CLIPPED: (window.states == State.CLIPPED).any(),
    }
    return [reason for reason, applies in faults.items() if applies]
