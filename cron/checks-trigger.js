// Written by clawbond. OpenClaw runs this with no model, and wakes its agent only if it fires.
// Without yieldMs, a slow start is put in the background, and its end wakes the agent. A trigger has 30 s.
const done = await exec({ command: $command, yieldMs: 28000, timeoutSeconds: 25 });
const output = String(done?.aggregated ?? "");
const answer = /^\{"due": (true|false)\}/m.exec(output);
if (!answer) throw new Error("clawbond could not tell whether a check is due: " + (output || JSON.stringify(done)));
json({ fire: answer[1] === "true" });
