// Hands each chat turn to `clawbond memory context`, which decides what to add, if anything.
// `launch.json`, written by `clawbond memory install`, says how to start it.

import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { dirname, isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";

const WAIT_MS = 4_000;
// A late program may be building its index. Ended at once, it would be late for every message.
const KILL_MS = 60_000;
const MOST_RUNNING = 4;
const LONGEST_PROMPT = 32_000;
const LONGEST_ANSWER_BYTES = 1_000_000;
const BLOCK = /^<clawbond-recall>[^<]*<\/clawbond-recall>$/;
const HEARTBEAT = /^(\[OpenClaw heartbeat poll\]|Read HEARTBEAT\.md)/m;

let running = 0;

export default {
  id: "clawbond-recall",
  register(api) {
    // Newer versions run a copy of this file, from a temporary folder.
    const folder = api.rootDir ?? dirname(fileURLToPath(import.meta.url));
    api.on("before_prompt_build", async (event, ctx) => {
      if (ctx?.trigger !== "user") return;
      try {
        const launch = JSON.parse(await readFile(join(folder, "launch.json"), "utf8"));
        const turn = { ...describe(api, event, ctx), workspace: launch.workspace };
        const answer = await ask(launch, folder, turn);
        if (BLOCK.test(answer)) return { prependContext: answer };
      } catch (error) {
        api.logger?.warn?.(`clawbond-recall added nothing: ${error?.message}. Run: clawbond doctor`);
      }
    });
  },
};

function describe(api, event, ctx) {
  // The hook is not told the chat's type. OpenClaw's record has it, but older versions cannot be asked.
  const { agentId, sessionKey } = ctx;
  const record = api.runtime?.agent?.session?.getSessionEntry?.({ agentId, sessionKey });
  return {
    prompt: String(event.currentUserMessage ?? event.prompt ?? "").slice(0, LONGEST_PROMPT),
    ...senderOf(ctx),
    run_id: ctx.runId,
    trigger: ctx.trigger,
    provenance: ctx.inputProvenance?.kind,
    chat_type: record?.chatType,
    spawned: Boolean(record?.spawnedBy),
    is_first: Array.isArray(event.messages) && !event.messages.some(showsEarlierTalk),
  };
}

// Who is speaking, from the context of a hook, a tool or a command. clawbond decides if it is the owner.
function senderOf(ctx) {
  return {
    session_key: ctx.sessionKey,
    channel: ctx.channel ?? ctx.deliveryContext?.channel ?? ctx.messageProvider,
    sender_id: ctx.senderId ?? ctx.requesterSenderId,
    sender_is_owner: ctx.senderIsOwner,
  };
}

// Heartbeats run inside the main conversation, and may come before the owner's first word.
function showsEarlierTalk(message) {
  if (message?.role === "compactionSummary") return true;
  if (message?.role !== "user") return false;
  if (message.provenance && message.provenance.kind !== "external_user") return false;
  const { content } = message;
  return !HEARTBEAT.test(Array.isArray(content) ? (content[0]?.text ?? "") : String(content));
}

function ask({ argv: [program, ...words], env }, cwd, turn) {
  return new Promise((resolve, reject) => {
    if (!isAbsolute(program)) throw new Error("the program's path is not absolute");
    if (running >= MOST_RUNNING) throw new Error("earlier calls have not ended");
    const options = {
      cwd,
      env: { ...process.env, ...env },
      timeout: KILL_MS,
      killSignal: "SIGKILL",
      maxBuffer: LONGEST_ANSWER_BYTES,
      windowsHide: true,
    };
    const child = execFile(program, words, options, (error, output, errors) => {
      running -= 1;
      clearTimeout(timer);
      if (error) reject(new Error(errors.trim().slice(-300) || `${program}: ${error.code ?? error.signal}`));
      else resolve(output);
    });
    running += 1;
    const timer = setTimeout(() => reject(new Error(`no answer in ${WAIT_MS} ms`)), WAIT_MS);
    // Unheard, the broken pipe of a program that ended early would take the gateway down.
    child.stdin?.on("error", () => {}).end(JSON.stringify(turn));
  });
}
