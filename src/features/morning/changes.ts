// What work did to the files.
import type { Call, Handlers } from "../../contract/handler.ts";
import type { DigestWork } from "../../contract/operations/morning.ts";
import type { Task } from "../../core/task/task.ts";

export type Readers = Handlers<"task.turns" | "task.diff">;

export interface Changes {
  paths: string[];
  /** The files past those that a turn lists by name. */
  unnamed: number;
  additions: number;
  deletions: number;
}

/** Null if any of the turns has no checkpoint, as a partial count would be mistaken for the total. */
export async function changesFrom(
  readers: Readers,
  call: Call,
  { id: taskId }: Task,
  firstTurn: number,
): Promise<Changes[] | null> {
  const { turns } = await readers["task.turns"]({ taskId }, call);
  const counted = turns.filter(({ turn, rewoundParts }) => turn >= firstTurn && !rewoundParts.includes("files"));
  if (!counted.every(({ hasCheckpoint }) => hasCheckpoint)) return null;
  const changes: Changes[] = [];
  for (const { turn, isRunning, files, fileCount, additions, deletions } of counted) {
    if (!isRunning) {
      changes.push({ paths: files.map(({ path }) => path), unnamed: fileCount - files.length, additions, deletions });
      continue;
    }
    for (const file of (await readers["task.diff"]({ taskId, turn, stat: true }, call)).files) {
      changes.push({ paths: [file.path], unnamed: 0, additions: file.additions ?? 0, deletions: file.deletions ?? 0 });
    }
  }
  return changes;
}

export function countChanges(changes: Changes[] | null): DigestWork["changes"] {
  if (!changes) return null;
  const sum = (field: Exclude<keyof Changes, "paths">): number => changes.reduce((total, one) => total + one[field], 0);
  const named = new Set(changes.flatMap(({ paths }) => paths)).size;
  return { files: named + sum("unnamed"), additions: sum("additions"), deletions: sum("deletions") };
}
