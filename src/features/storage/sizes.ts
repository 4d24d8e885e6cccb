// How much of the disk files take. `du` measures a large tree many times faster than Node, and outside the daemon.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { HomePaths } from "../../contract/home.ts";
import type { TaskId } from "../../core/task/task.ts";
import { KB } from "../../helpers/bytes.ts";
import { SYSTEM_TOOLS } from "./system-tools.ts";

/** Keeps a command line within the system's limit. */
const PATHS_PER_CALL = 200;

export interface Sizes {
  /** Of each path that was asked for, and of the folders directly in it. */
  byPath: Map<string, number>;
  /** Set if something could not be read, so that a size may be too small. */
  warning?: string;
}

function du(paths: string[], signal: AbortSignal): Promise<{ listing: string; problem?: string }> {
  const options = { env: SYSTEM_TOOLS, signal, maxBuffer: Number.POSITIVE_INFINITY };
  return new Promise((resolve, reject) =>
    execFile("du", ["-k", "-d", "1", ...paths], options, (error, listing, complaints) => {
      if (error && typeof error.code !== "number") return reject(error);
      // Tasks work on meanwhile, so a file that has just gone is no problem.
      resolve({ listing, problem: complaints.split("\n").find((line) => line && !line.includes("No such file")) });
    }),
  );
}

export async function measure(paths: string[], signal: AbortSignal): Promise<Sizes> {
  const sizes: Sizes = { byPath: new Map() };
  const present = paths.filter((path) => existsSync(path));
  for (let start = 0; start < present.length; start += PATHS_PER_CALL) {
    const { listing, problem } = await du(present.slice(start, start + PATHS_PER_CALL), signal);
    for (const [, kilobytes, path = ""] of listing.matchAll(/^(\d+)\t([^\n]*)/gm))
      sizes.byPath.set(path, Number(kilobytes) * KB);
    if (problem) sizes.warning ??= `Some files could not be measured (${problem}).`;
  }
  return sizes;
}

export const sumOf = ({ byPath }: Sizes, paths: string[]): number =>
  paths.reduce((sum, path) => sum + (byPath.get(path) ?? 0), 0);

/** Each of these holds a folder for each task, which is deleted with the task. */
export const perTaskRoots = ({ checkpoints, media, sandboxes }: HomePaths): string[] => [checkpoints, media, sandboxes];

export const storedFoldersOf = (paths: HomePaths, taskId: TaskId): string[] =>
  perTaskRoots(paths).map((root) => join(root, taskId));
