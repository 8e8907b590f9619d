"""The job that release 061807b installed, in the real OpenClaw's cron, on the home that it left."""

import json
import time

from tests.release.pinned import lay_out


def test_openclaw_fires_a_whole_beat_on_the_released_home(openclaw_gateway, live):
    def openclaw(*arguments):
        done = openclaw_gateway.run(*arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    def runs():
        return openclaw("cron", "runs", "--id", job["id"], "--json")["entries"]

    home, turns = lay_out(live), len(openclaw_gateway.model.seen)
    [(beats_before,)] = live.query("SELECT max(id) FROM beats")
    # The release's own `openclaw cron add`, but for the ten minutes' wait.
    words = home.released("schedulers/cron-add").splitlines()
    words[words.index("--every") + 1] = "1m"
    job = openclaw(*words)["job"]
    try:
        end = time.monotonic() + 150
        while not (home.new_dms() and runs()) and time.monotonic() < end:
            time.sleep(1)
        [run, *_] = runs()
        status = json.loads(live.run("schedule", "status", "--json", env=openclaw_gateway.env).stdout)
    finally:
        openclaw("cron", "rm", job["id"], "--json")

    assert (run["status"], run.get("summary") or "", status["state"]) == ("ok", "", "active")
    [(report,), *_] = live.query(f"SELECT report FROM beats WHERE id > {beats_before} ORDER BY id")
    steps = json.loads(report)["steps"]
    assert (len(steps), [step for step in steps if step["status"] == "failed"]) == (7, [])
    threads = sorted(each.conversation_id for each in home.new_dms())
    assert threads == [home.story["unanswered_thread"], home.story["unread_thread"]]
    assert (home.new_comments(), live.query("SELECT id FROM outbox WHERE state = 'unknown'")) == ([], [])
    assert "Lighthouse" in live.notes
    assert len(openclaw_gateway.model.seen) == turns
