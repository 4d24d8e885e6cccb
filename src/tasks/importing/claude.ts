// Claude Code keeps each session in a file, in a folder for its project.
import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { claudeFolder, usualFolder } from "../../agents/account-folders.ts";
import { type Entry, entryOf, historyOf, promptIn } from "../../agents/claude/transcript.ts";
import { iso } from "../../core/task/snapshot.ts";
import { parseObject } from "../../helpers/lines.ts";
import type { AccountRef } from "../context.ts";
import type { SessionSource } from "./history.ts";

const SUFFIX = ".jsonl";

const pathsIn = async (folder: string): Promise<string[]> =>
  (await readdir(folder).catch(() => [])).map((name) => join(folder, name));

/** Newest first. Claude deletes old files by itself, so one may go at any moment. */
async function transcripts({ environment }: AccountRef): Promise<{ path: string; changedAt: number }[]> {
  const projects = await pathsIn(join(usualFolder(claudeFolder, environment), "projects"));
  const paths = (await Promise.all(projects.map(pathsIn))).flat().filter((path) => path.endsWith(SUFFIX));
  const files = await Promise.all(paths.map(async (path) => ({ path, file: await stat(path).catch(() => null) })));
  return files
    .flatMap(({ path, file }) => (file?.isFile() ? { path, changedAt: file.mtimeMs } : []))
    .sort((one, other) => other.changedAt - one.changedAt);
}

async function* entriesIn(path: string): AsyncGenerator<Entry> {
  const input = createReadStream(path);
  try {
    for await (const line of createInterface({ input })) {
      const entry = entryOf(parseObject(line));
      if (entry) yield entry;
    }
  } finally {
    input.destroy();
  }
}

async function firstPromptIn(path: string): Promise<Entry | undefined> {
  for await (const entry of entriesIn(path)) if (promptIn(entry)) return entry;
  return undefined;
}

export const claudeSessions: SessionSource = {
  async list(_context, account, isWanted, limit) {
    const sessions = [];
    for (const { path, changedAt } of await transcripts(account)) {
      const first = await firstPromptIn(path).catch(() => undefined);
      if (!first?.cwd || !isWanted(first.cwd)) continue;
      const session = { sessionId: basename(path, SUFFIX), directory: first.cwd, title: promptIn(first) };
      if (sessions.push({ ...session, updatedAt: iso(changedAt) }) === limit) break;
    }
    return sessions;
  },
  async read(_context, account, sessionId) {
    const found = (await transcripts(account)).find(({ path }) => basename(path, SUFFIX) === sessionId);
    if (!found) return null;
    const entries: Entry[] = [];
    for await (const entry of entriesIn(found.path)) entries.push(entry);
    return historyOf(entries);
  },
};
