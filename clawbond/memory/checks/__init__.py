"""The owner's checks in `HEARTBEAT.md`. Start at `rotation.py`."""
