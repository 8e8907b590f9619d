"""The owner's checks, in `HEARTBEAT.md` or OpenClaw's heartbeat scratch. Start at `rotation.py`."""
