"""A stand-in for the official connector. It does only what the makers' client is known to do to a home."""

import json
from pathlib import Path

ID = "clawbond-connector"


def configure(env, config):
    """Write OpenClaw's config, in the usual place under that home folder."""
    path = Path(env["HOME"]) / ".openclaw" / "openclaw.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(config), encoding="utf-8")


def install(env, root, **channel):
    plugins = {"entries": {ID: {"enabled": True}}}
    configure(env, {"plugins": plugins, "channels": {"clawbond": {"stateRoot": str(root)} | channel}})


def point_at(home, account="default"):
    (folder := home.parents[1] / "accounts").mkdir(exist_ok=True)
    (folder / f"{account}.json").write_text(json.dumps({"agent_key": home.name}), encoding="utf-8")
