// The small files in which a keeper records its pids and the program's exit.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { systemCodeOf } from "../helpers/errors.ts";
import { parseObject } from "../helpers/lines.ts";
import { type ExitRecord, type ProcessIdentity, type RunProcesses, runFiles } from "./wire.ts";

function readIfPresent(folder: string, name: string): string {
  try {
    return readFileSync(join(folder, name), "utf8");
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes(systemCodeOf(error) ?? "")) return "";
    throw error;
  }
}

export const readExit = (folder: string): ExitRecord | null =>
  parseObject(readIfPresent(folder, runFiles.exit)) as ExitRecord | null;

export const readProcesses = (folder: string): RunProcesses => ({
  keeper: null,
  program: null,
  ...parseObject(readIfPresent(folder, runFiles.processes)),
});

export const readUnmarked = (folder: string): ProcessIdentity[] =>
  (parseObject(readIfPresent(folder, runFiles.unmarked)) as { members: ProcessIdentity[] } | null)?.members ?? [];

export const readStderr = (folder: string): string => readIfPresent(folder, runFiles.stderr);

export const readRefusedHosts = (folder: string): string[] =>
  readIfPresent(folder, runFiles.refusedHosts).split("\n").filter(Boolean);
