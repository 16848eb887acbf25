"""Run in pypam's environment: each whole minute's hybrid millidecade spectrum of a SoundTrap file.

python pypam_oracle.py FILE SENSITIVITY_DB ANSWER.npz
"""

import sys
from pathlib import Path

import numpy as np
import pyhydrophone
import pypam

path, sensitivity_db, answer = sys.argv[1:]
# With no sensitivity, pyhydrophone would ask the maker's server for one.
recorder = pyhydrophone.SoundTrap("SoundTrap", "ST300", 0, sensitivity=float(sensitivity_db))
file = pypam.AcuFile(Path(path), recorder, p_ref=1.0, gridded=True)
minutes = file.hybrid_millidecade_bands(nfft=file.fs, fft_overlap=0.5, binsize=60.0, db=True)
bands = minutes["millidecade_bands"]
np.savez(
    answer,
    time=minutes["datetime"].to_numpy(),
    psd_db=bands.to_numpy(),
    centres_hz=bands["frequency_bins"].to_numpy(),
    edges_hz=np.column_stack([bands["lower_frequency"], bands["upper_frequency"]]),
)
