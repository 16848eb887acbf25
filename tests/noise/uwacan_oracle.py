"""Run by uwacan's own interpreter: reads arrays from one file, writes another."""

import sys

import numpy as np
from uwacan.propagation import SeabedCriticalAngle, cutoff_frequency, seabed_presets
from uwacan.source_models import jomopans_echo

SEABEDS = {
    "gravel": "granule to very coarse sand",
    "sand": "medium sand",
    "silt": "medium silt",
    "clay": "medium clay",
}

given, found = np.load(sys.argv[1]), {}
for seabed, preset in SEABEDS.items():
    found[seabed] = [
        SeabedCriticalAngle(water_m, preset).propagation_factor(
            given["range_m"][:, None], given["hz"], hydrophone_m, source_m
        )
        for source_m, hydrophone_m, water_m in given["depths_m"]
    ]
    if (ratio := seabed_presets[preset].speed_ratio) > 1:
        found[f"{seabed}/cut_off"] = cutoff_frequency(given["depths_m"][:, 2], 1500 * ratio)
for name in given["classes"].tolist():
    found[name] = [
        jomopans_echo(given["hz"], name, kn, length_m) for kn, length_m in given["ships"]
    ]
np.savez(sys.argv[2], **found)
