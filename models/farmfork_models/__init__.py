"""Bundles, and the running and training of each application's model."""

import os

# ONNX Runtime's own builds report usage to their maker unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
