"""The real samples, and the queries that text search is scored with."""

import os
from pathlib import Path

from hullsong.datasets.examples import Example
from hullsong.datasets.readers.layouts import read_listing

# No model is trained on any of these wordings; a test checks that.
QUERIES = {
    "vessel": ["a vessel going past", "underwater noise from a ship's engines", "motor vessel"],
    "rain": ["rain falling on the sea surface", "a rain squall", "steady rain overhead"],
    "wind and waves": [
        "strong wind and heavy waves",
        "wind-driven sea",
        "waves breaking in a storm",
    ],
    "snapping shrimp": [
        "snapping shrimp crackling",
        "a colony of snapping shrimp",
        "shrimp clicking on a reef",
    ],
    "humpback whale": [
        "a humpback whale singing",
        "song of the humpback",
        "distant humpback whales",
    ],
    "blue or fin whale": [
        "calls of a blue or fin whale",
        "low-frequency fin or blue whale",
        "fin whales and blue whales",
    ],
    "toothed whale": [
        "toothed whales whistling and clicking",
        "dolphins or other toothed whales",
        "odontocete vocalisations",
    ],
    "fish": ["fish making noise", "a calling fish", "sound-producing fish"],
    "sonar": ["a sonar transmitting", "sonar pulses", "active sonar or echosounder signals"],
}


def sample_audio() -> Path:
    if not os.environ.get("HULLSONG_SAMPLES"):
        raise SystemExit("Set HULLSONG_SAMPLES to the folder of real samples.")
    return Path(os.environ["HULLSONG_SAMPLES"], "audio").resolve()


def real_examples() -> list[Example]:
    return read_listing(sample_audio()).to_dataset().examples


def first_clips(examples: list[Example]) -> list[Example]:
    """Of each recording with a sure label, so that the two long ones count once."""
    return list({e.recording: e for e in reversed(examples) if e.is_sure}.values())
