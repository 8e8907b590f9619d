"""`openclaw cron`, with the replies of 2026.9.6, or of 2026.3.28 where `gateway.json` says `legacy`."""

import json
import os
import sys
from pathlib import Path

store = Path("gateway.json")
gateway = json.loads(store.read_text())
jobs, (command, *words) = gateway["jobs"], sys.argv[2:]


def values(option):
    return [words[place + 1] for place, word in enumerate(words) if word == option]


def add():
    job = {"name": values("--name")[0], "schedule": {"everyMs": int(values("--every")[0][:-1]) * 60_000}}
    job["delivery"] = {"mode": "none" if "--no-deliver" in words else "announce"}
    fresh = {"id": os.urandom(4).hex(), "enabled": True}
    if gateway.get("legacy"):
        jobs.append(fresh | job | {"payload": {"kind": "agentTurn", "message": values("--message")[0]}})
        return jobs[-1]
    env = dict(pair.split("=", 1) for pair in values("--command-env"))
    job["payload"] = {"kind": "command", "argv": json.loads(values("--command-argv")[0]), "env": env}
    job["declarationKey"] = key = values("--declaration-key")[0]
    if not any(each.get("declarationKey") == key for each in jobs):
        jobs.append(fresh | job)
    stored = next(each for each in jobs if each.get("declarationKey") == key)
    stored.update(job)
    preview = {"label": "announce -> last", "detail": "last -> no route, will fail-closed"}
    if "--announce" in words and values("--channel") and values("--to"):
        job["delivery"] |= {"channel": values("--channel")[0], "to": values("--to")[0]}
        preview = {"label": "announce -> {channel}:{to}".format(**job["delivery"]), "detail": "explicit"}
    return {"job": stored, "deliveryPreview": preview}


if "--help" in words:
    print("--message <text>" if gateway.get("legacy") else "--command-argv <json>")
    sys.exit()
if gateway.get("down"):
    print(json.dumps({"ok": False, "error": {"type": "cli_error", "message": "gateway closed (1006)"}}))
    sys.exit(1)
if command in ("add", "list"):
    reply = add() if command == "add" else {"jobs": jobs, "hasMore": gateway.get("has_more", False)}
else:
    reply = next(job for job in jobs if job["id"] == words[0])
    reply["enabled"] = command == "enable"
    if command == "rm":
        jobs.remove(reply)
store.write_text(json.dumps(gateway))
print("[plugins] a line that is not JSON\n" + json.dumps(reply, indent=2))
