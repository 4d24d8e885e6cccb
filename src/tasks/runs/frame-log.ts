// The latest lines that Cockpit and each task's agent wrote to each other, for `task debug`. They are in two files: when
// the newer is full, it takes the older one's place.
import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { limits } from "../../contract/limits.ts";
import type { Output } from "../../contract/operations/index.ts";
import type { TaskId } from "../../core/task/task.ts";
import { LineSplitter, parseObject } from "../../helpers/lines.ts";
import { abridge } from "../../helpers/text.ts";
import type { Context } from "../context.ts";

type Frame = Output<"task.debug">["frames"][number];

/** One huge frame must not push all the others out. */
const LONGEST_FRAME = limits.debugBytes / 16;

const filesOf = ({ paths }: Context, taskId: TaskId): [older: string, newer: string] => [
  join(paths.frames, `${taskId}.old`),
  join(paths.frames, taskId),
];

function append(context: Context, taskId: TaskId, from: Frame["from"], lines: string[]): void {
  const [older, newer] = filesOf(context, taskId);
  const at = new Date().toISOString();
  const frames = lines.map((line): Frame => ({ at, from, text: abridge(line.trimEnd(), LONGEST_FRAME) }));
  const size = statSync(newer, { throwIfNoEntry: false })?.size;
  if (size === undefined) mkdirSync(context.paths.frames, { recursive: true, mode: 0o700 });
  else if (size > limits.debugBytes) renameSync(newer, older);
  appendFileSync(newer, frames.map((frame) => `${JSON.stringify(frame)}\n`).join(""), { mode: 0o600 });
}

/** Written after the commit, so that lines which are read again after a failure are logged once. */
export function logFrames(context: Context, taskId: TaskId, from: Frame["from"], lines: string[]): void {
  if (lines.length === 0) return;
  context.records.database.afterCommit(() => {
    try {
      append(context, taskId, from, lines);
    } catch {
      // On a full disk, the task matters more than its log.
    }
  });
}

export function loggedFrames(context: Context, taskId: TaskId): Frame[] {
  const files = filesOf(context, taskId).filter((file) => existsSync(file));
  const end = Buffer.concat(files.map((file) => readFileSync(file))).subarray(-limits.debugBytes);
  return new LineSplitter().push(end).flatMap((line) => (parseObject(line) as Frame | null) ?? []);
}

export function forgetFrames(context: Context, taskId: TaskId): void {
  context.records.database.afterCommit(() => {
    for (const file of filesOf(context, taskId)) rmSync(file, { force: true });
  });
}
