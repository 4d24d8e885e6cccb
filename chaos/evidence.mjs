// What really happened, from the agents' own logs and from the disk.
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { newestJobIn } from "./jobs.mjs";
import { MARK_VARIABLE } from "./kit.mjs";

export const linesOf = (path) => (existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : []);
export const namesIn = (folder, options) => (existsSync(folder) ? readdirSync(folder, options) : []);

/** An agent that is killed may leave half a line. */
export const recordsIn = (path) =>
  linesOf(path).flatMap((line) => {
    try {
      return [JSON.parse(line)];
    } catch {
      return [];
    }
  });

const sessionsSince = (time, folder) =>
  namesIn(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => path.endsWith(".jsonl") && statSync(path).mtimeMs >= time)
    .sort((one, other) => statSync(one).mtimeMs - statSync(other).mtimeMs)
    .flatMap(recordsIn);

const promptsOf = {
  "stand-in": ({ environment }) =>
    recordsIn(environment.STAND_IN_LOG)
      .filter(({ method }) => method === "session/prompt")
      .map(({ params }) => ({ content: params.prompt.at(-1), session: params.sessionId })),
  claude: ({ environment, startedAt }) =>
    sessionsSince(startedAt, join(environment.HOME, ".claude", "projects"))
      .filter(({ type }) => type === "user")
      .map(({ message }) => message),
  codex: ({ environment, startedAt }) =>
    sessionsSince(startedAt, join(environment.HOME, ".codex", "sessions"))
      .filter(({ type, payload }) => type === "response_item" && payload.role === "user")
      .map(({ payload }) => payload),
};

/** A handover may quote the same words about an earlier job. */
const isTakenUp = ({ textBefore }) =>
  textBefore.split("</earlier_conversation>").at(-1).includes("Your turn was cut off");

/** The jobs that an agent recorded, in order. `isRepeat` is for one that it was told to go on with. */
export const deliveriesTo = (agent, user) =>
  promptsOf[agent](user).flatMap(({ content, session }) => {
    const job = newestJobIn(JSON.stringify(content));
    return job ? [{ number: job.number, isRepeat: isTakenUp(job), session }] : [];
  });

/** A folder's visible files as text, with links and the executable bit. */
export function filesIn(folder) {
  const describe = (path, entry = lstatSync(path)) =>
    entry.isSymbolicLink() ? `-> ${readlinkSync(path)}` : `${readFileSync(path)}${entry.mode & 0o100 ? "(x)" : ""}`;
  const names = namesIn(folder).filter((name) => !name.startsWith("."));
  return Object.fromEntries(names.sort().map((name) => [name, describe(join(folder, name))]));
}

/** For a script that runs under a keeper: notes each start, and stays long enough to be killed. */
export const noteStart = (ledger) => `echo "$${MARK_VARIABLE}" >> ${ledger}; sleep 0.2`;

/** For each keeper's folder that such a script ran in, how often it started and how often it was killed. */
export function executionsIn(ledger, { home, struck }) {
  const folders = linesOf(ledger).map((mark) => relative(home, decodeURIComponent(mark)));
  const timesIn = (list, folder) => list.filter((one) => one === folder).length;
  return [...new Set(folders)].map((folder) => ({
    folder,
    starts: timesIn(folders, folder),
    strikes: timesIn(struck, folder),
  }));
}
