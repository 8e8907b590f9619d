"""The optional extra that searches by meaning, across languages. Only `stored` needs none of its packages."""

import os

# onnxruntime and the hub's client report their use unless this is set before they are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
