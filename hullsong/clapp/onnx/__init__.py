"""The default backbone for a CPU: the same weights in 8-bit arithmetic, run without torch."""

import os

# ONNX Runtime reports its use to its makers, unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
