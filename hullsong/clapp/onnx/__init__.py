"""The default backbone for a CPU: its weights in 8-bit arithmetic, run by ONNX Runtime."""

import os

# ONNX Runtime reports its use to its makers, unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
