"""The real recordings that the starters are measured on, and the sentences that they are asked."""

import csv
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hullsong.audio.clips import Cutting, cut_clips
from hullsong.audio.recording import read_header
from hullsong.clapp.catalogue import MOSAIC, Catalogue
from hullsong.datasets.examples import Example, Subject, clip_source
from hullsong.datasets.readers.layouts import read_listing
from hullsong.datasets.starter_samples import (
    UNNAMED,
    first_named_clips,
    read_samples,
    thinned,
    truth_tables,
)
from hullsong.datasets.starter_scenes import fold_of
from hullsong.taxonomy.sounds import kind_of

# Features and trained folds are kept here between runs.
WORK = Path(os.environ.get("HULLSONG_BUILD", "build"))
# With HULLSONG_BACKBONE=clap-pruned, the quick starters are measured in place of the full ones.
BASE = Catalogue().find(os.environ.get("HULLSONG_BACKBONE", MOSAIC))
# The starters' settings were chosen with each of these left out in turn.
DEVELOPMENT_SPLITS = (
    ("sanctsound-CI", "sanctsound-SB", "strait-of-georgia"),
    ("sanctsound-HI", "berlin-exhibit"),
)
# No model is trained on any of the wordings below; a test checks that.
NINE_KINDS = {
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
        "far-off humpback whales",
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
_FINER_NAMES = (
    "blue whale, fin whale, minke whale, right whale, gray whale, sei whale, killer whale, "
    "sperm whale, beluga, dolphins, sea lion, harbour seal, weddell seal, leopard seal, ross seal, "
    "grouper calls, midshipman hum, fish chorus, echosounder, pinger, explosion, airguns, "
    "pile driving, small boat"
).split(", ")
FINER_KINDS = {
    name: [f"{name} somewhere close", f"is there any {name}", f"clips that contain {name}"]
    for name in _FINER_NAMES
}
# No labelled recording holds any of these.
ABSENT = {
    "taught": [
        "a walrus knocking", "a bowhead whale singing", "trills of a bearded seal",
        "an undersea earthquake", "ice breaking up", "a toadfish hooting",
        "a vibrating pile driver", "a group of pilot whales", "knocks of a haddock",
        "hum from the mains",
    ],
    "untaught": [
        "church organ music", "a person giving a lecture", "a piano", "a dog howling at a door",
        "a police car", "children playing", "a sheep bleating", "a violin solo", "a doorbell",
        "penguins braying", "a football match", "an espresso machine",
    ],
    "nonsense": [
        "asdf qwerty", "xyzzy plugh", "colourless thoughts of marmalade", "lorem ipsum dolor",
        "tax return deadline", "zzzz", "flibber jabber wock", "the square root of cheese",
        "blorp", "nobody expects geometry",
    ],
}  # fmt: skip


def sample_folder() -> Path:
    if not os.environ.get("HULLSONG_SAMPLES"):
        raise SystemExit("Set HULLSONG_SAMPLES to the folder of real samples.")
    return Path(os.environ["HULLSONG_SAMPLES"]).resolve()


def samples() -> list[Example]:
    return read_samples(sample_folder())


def first_corpus() -> list[Example]:
    """Return a clip of each recording in `audio`, which the first starters learned from."""
    return first_named_clips(read_listing(sample_folder() / "audio").to_dataset().examples)


def named_clips(examples: Sequence[Example]) -> list[Example]:
    """Return the first clip of each recording with a sure label, and the clips with timed calls."""
    return thinned([*first_named_clips(examples), *_timed_calls()])


def unnamed_clips(examples: Sequence[Example]) -> list[Example]:
    """Return the clips of plain sea, from the recordings that no model learns from."""
    return [e for e in examples if e.given_split == "test" and e.labels == {UNNAMED}]


def is_untouched(clip: Example) -> bool:
    """Say whether the clip played no part in choosing the starters' settings."""
    is_in_a_split = any(fold_of(clip.site) in split for split in DEVELOPMENT_SPLITS)
    return clip.given_split == "test" or not is_in_a_split


def truth_of(clips: Sequence[Example], names: Sequence[str]) -> np.ndarray:
    """Return (clips, names)."""
    return truth_tables(clips, names)[0]


def _timed_calls() -> list[Example]:
    """The clips of two long recordings in which their publishers mark a call."""
    folder, clips = sample_folder() / "sea", []
    with (folder / "korus" / "calls.csv").open(encoding="utf-8") as file:
        upcalls_s = [float(row["call_time"]) for row in csv.DictReader(file)]
    with next(folder.glob("mars/*.txt")).open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    blue_s = [(float(row["Begin Time (s)"]) + float(row["End Time (s)"])) / 2 for row in rows]
    for site, name, times_s in (
        ("korus", "right whale upcall", upcalls_s),
        ("mars", "blue whale song", blue_s),
    ):
        path = next(folder.glob(f"{site}/*.flac"))
        clips += [
            Example(
                *clip_source(path, clip),
                subjects=(Subject(kind_of(name), name),),
                recording=path.name,
                site=site,
                given_split="test",
            )
            for clip in cut_clips(read_header(path), Cutting())
            if any(0 <= at_s - clip.offset_s < clip.duration_s for at_s in times_s)
        ]
    return clips
