"""The owner's checks in the real OpenClaw: its scratch, and the job that wakes its agent."""

import json
import re
import subprocess
import sys
import time

from tests.judge.stub import Response
from tests.real.programs import started_gateway, streams


def checks(gateway, *arguments):
    argv = [sys.executable, "-m", "clawbond", "checks", *arguments]
    done = subprocess.run(
        argv, env=gateway.env, capture_output=True, encoding="utf-8", timeout=180, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def job_of(gateway, key):
    jobs = json.loads(gateway.run("cron", "list", "--all", "--json").stdout)["jobs"]
    return next((job for job in jobs if job.get("declarationKey", "").startswith(key)), None)


def wait_for(condition):
    end = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < end
        time.sleep(1)


def follows_the_message(seen):
    """A scripted stand-in for the agent: it runs the two commands that it is told to, then is quiet."""
    messages = seen.body["messages"]
    told = next(m["content"] for m in reversed(messages) if "checks are due" in str(m["content"]))
    results = [str(message["content"]) for message in messages if message["role"] == "tool"]
    if not results:
        command = re.search(r"run:\n(.*)", told)[1]
    elif len(results) == 1:
        command = (
            re.search(r"word as:\n(.*)", told)[1]
            + re.search(r"run: clawbond( checks done .*)", results[0])[1]
        )
    else:
        return streams("NO_REPLY")(seen)
    function = {"name": "exec", "arguments": json.dumps({"command": command})}
    call = {"index": 0, "id": f"call{len(results)}", "type": "function", "function": function}
    choices = [
        {"delta": {"role": "assistant", "tool_calls": [call]}},
        {"delta": {}, "finish_reason": "tool_calls"},
    ]
    events = [*(json.dumps({"choices": [{"index": 0, **choice}]}) for choice in choices), "[DONE]"]
    body = "".join(f"data: {event}\n\n" for event in events).encode()
    return Response(body, headers={"Content_Type": "text/event-stream"})


def test_the_list_is_found_after_doctor_has_moved_it(tmp_path):
    def with_heartbeat(config, _):
        config["agents"]["defaults"]["heartbeat"] = {"every": "24h"}

    with started_gateway(tmp_path, with_heartbeat) as gateway:
        (gateway.workspace / "HEARTBEAT.md").write_text("- Ping the NAS\n- 续证书（每季度）\n", "utf-8")
        checks(gateway, "done", "续证书")
        before = checks(gateway, "next")
    gateway.run("doctor", "--fix", "--non-interactive")
    assert not (gateway.workspace / "HEARTBEAT.md").exists()
    assert checks(gateway, "next") == before == "Every beat:\n- Ping the NAS\n"
    assert list((gateway.state_dir / "backups/heartbeat-migration").iterdir())


def test_the_job_wakes_the_agent_only_when_a_check_is_due(tmp_path):
    with started_gateway(tmp_path) as gateway:
        gateway.model.will(follows_the_message)
        heartbeat = job_of(gateway, "heartbeat:")["id"]
        gateway.run("cron", "scratch", heartbeat, "--set", "# List\n- Email (daily)")
        checks(gateway, "done", "email")
        checks(gateway, "schedule", "install", "--yes", "--every", "1")
        assert checks(gateway, "schedule", "status").split() == ["Job", "active", "Every", "1", "min"]

        gateway.run("cron", "edit", job_of(gateway, "clawbond:checks")["id"], "--every", "30s")

        def state():
            return job_of(gateway, "clawbond:checks")["state"]

        wait_for(lambda: time.sleep(5) or state().get("triggerEvalCount"))
        assert (gateway.model.seen, state().get("consecutiveErrors", 0)) == ([], 0)

        gateway.run("cron", "scratch", heartbeat, "--set", "# List\n- Email (daily)\n- Test the UPS (weekly)")
        wait_for(lambda: len(gateway.model.seen) == 3)
        handed = str([each for each in gateway.model.seen[1].body["messages"] if each["role"] == "tool"])
        assert ("Test the UPS" in handed, "Email" in handed) == (True, False)
        assert checks(gateway, "next") == "HEARTBEAT_OK\n"

        gateway.run("cron", "scratch", heartbeat, "--unset")
        wait_for(lambda: time.sleep(5) or state().get("consecutiveErrors"))
        assert "list of checks is missing" in checks(gateway, "schedule", "status")
        assert len(gateway.model.seen) == 3

        # A second job would outlive the removal.
        gateway.run("cron", "scratch", heartbeat, "--set", "# List")
        checks(gateway, "schedule", "install", "--yes")
        checks(gateway, "schedule", "remove")
        assert job_of(gateway, "clawbond:checks") is None
