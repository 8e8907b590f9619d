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


class StandIn:
    """The connector, installed beside a rig's agent, with a host that says what the test gives it."""

    def __init__(self, rig):
        self._rig, self._world, self._me = rig, rig.world, rig.me
        install(rig.env, rig.root)

    def connect(self):
        """Renew the token, write the shared files from its own fields alone, and move the cursor."""
        rig, kept = (
            self._rig,
            ("platform_base_url", "social_base_url", "agent_id", "agent_name", "secret_key"),
        )
        stored = rig.read("credentials.json")
        self._world.expire_token(self._me)
        own = {key: stored[key] for key in (*kept, "binding_status", "owner_user_id")}
        rig.write("credentials.json", own | {"agent_access_token": self._world.issue_token(self._me)})
        point_at(rig.home)
        heard = [it.id for it in self._world.messages[self._me] if it.sender_id != self._me.id]
        cursor = heard[-1] if heard else None
        rig.write("state.json", {"last_seen_dm_cursor": cursor, "heartbeat_last_run_at": None})

    def say(self, to, text):
        self._world.say(self._world.conversation_between(self._me, to), self._me, text)

    def mark_read(self):
        for notification in self._world.notifications[self._me]:
            notification.is_read = True
