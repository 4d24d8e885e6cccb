// What stays read-only inside a writable folder, as a program outside would obey it.
import { type Dirent, existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { programPath } from "../../contract/built.ts";
import type { WritableFolder } from "../../core/workspace/sandbox.ts";

/** These cannot be made either: a placeholder holds each name that is free. */
const RESERVED = [".git", ".cockpit", ".claude", ".codex", ".mcp.json"];
const KEPT_IF_PRESENT = [
  ...[".gitmodules", ".gitconfig", ".vscode", ".idea", ".envrc"],
  ...[".cursor", ".gemini", ".grok", ".qoder", ".opencode", "opencode.json"],
];
/** Bounds the time of a start. Cockpit's own git enters no repository inside the folder, however deep. */
const SEARCH_DEPTH = 3;

export const reservedPathsIn = (folders: WritableFolder[]): string[] =>
  folders.flatMap(({ path }) => RESERVED.map((name) => join(path, name)));

function entriesIn(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

function gitEntriesUnder(folder: string, depth: number): string[] {
  return entriesIn(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.name === ".git") return path;
    return depth > 0 && entry.isDirectory() && entry.name !== "node_modules" ? gitEntriesUnder(path, depth - 1) : [];
  });
}

/** Cockpit's own code, for someone who works on it. */
function ownCode(): string[] {
  const build = dirname(programPath("keeper"));
  return [build, join(dirname(build), "node_modules")];
}

export function protectedPathsIn(folders: WritableFolder[]): string[] {
  const found = folders.flatMap(({ path, checkout }) => [
    ...KEPT_IF_PRESENT.map((name) => join(path, name)),
    ...gitEntriesUnder(path, SEARCH_DEPTH),
    ...(checkout ? [checkout.gitFolder] : []),
  ]);
  return [...new Set([...reservedPathsIn(folders), ...[...found, ...ownCode()].filter(existsSync)])];
}
