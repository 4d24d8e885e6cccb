// The two ways in which users reach Cockpit. Each returns the reply, however often the daemon dies meanwhile.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { request } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { cliPath } from "../kit.mjs";

const RETRY_MS = 20;
const NOT_DONE = ["cockpit_unreachable", "task_create_interrupted"];
const UNKNOWN = ["outcome_unknown", "task_create_outcome_unknown"];
const ALREADY_DONE = ["no_pending_request", "no_turn_in_flight"];

const post = ({ home, signal }, route, body) =>
  new Promise((resolve, reject) => {
    const options = {
      socketPath: join(home, "daemon.sock"),
      path: `/v1/${route}`,
      method: "POST",
      agent: false,
      signal,
    };
    request(options, (response) => resolve(json(response)))
      .on("error", reject)
      .end(JSON.stringify(body));
  });

/** Repeats a call under one key, and starts no process, which leaves the machine to Cockpit. */
export async function overHttp({ world, environment }, route, input) {
  const context = { key: randomUUID(), environment };
  const deadline = Date.now() + input.timeout * 1000;
  for (; ; await delay(RETRY_MS, null, { signal: world.signal })) {
    await world.daemons.listening;
    const time = input.timeout && { timeout: Math.max(0, deadline - Date.now()) / 1000 };
    const reply = await post(world, route, { ...input, ...time, context }).catch(() => null);
    if (reply) return reply;
  }
}

function wordsFor(route, { taskId, ...fields }) {
  const flagOf = (field) => `--${field.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
  const flags = Object.entries(fields).map(([field, value]) => flagOf(field) + (value === true ? "" : `=${value}`));
  return [...route.split("."), ...(taskId ? [taskId] : []), ...flags];
}

async function runCli({ world: { daemons, signal }, environment, folder }, words) {
  await daemons.listening;
  const options = { env: { ...environment, COCKPIT_AUTOSTART: "0" }, cwd: folder, signal };
  const output = await new Promise((resolve) =>
    execFile(process.execPath, [cliPath, ...words], options, (_error, stdout) => resolve(stdout)),
  );
  return output ? JSON.parse(output) : { code: "no_answer" };
}

/** A command that does not know its outcome is repeated, as its error advises. `not_done` says that it did nothing. */
export async function overCli(user, route, input) {
  const words = wordsFor(route, input);
  let reply = await runCli(user, words);
  if (NOT_DONE.includes(reply.code)) return { code: "not_done" };
  const wasUnknown = UNKNOWN.includes(reply.code);
  while ([...UNKNOWN, ...NOT_DONE].includes(reply.code)) reply = await runCli(user, words);
  return wasUnknown && ALREADY_DONE.includes(reply.code) ? overHttp(user, "task.get", { taskId: input.taskId }) : reply;
}
