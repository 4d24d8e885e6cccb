// Reads a session that was begun in plain Claude Code or Codex.
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { claudeFolder, usualFolder } from "../agents/account-folders.ts";
import type { History } from "../agents/adapter.ts";
import { type Entry, entryOf, historyOf as historyOfTranscript, promptIn } from "../agents/claude/transcript.ts";
import { historyOf, threadPage, wholeThread } from "../agents/codex/history.ts";
import { CODEX_GREETING } from "../agents/codex/index.ts";
import { read } from "../agents/frame-checks.ts";
import { describeError, type RpcFrame, rpcFrame } from "../agents/json-rpc.ts";
import type { OutsideSession } from "../contract/operations/creating.ts";
import { isConversationEvent } from "../core/task/agent-events.ts";
import { type Bookmark, bookmarkOf } from "../core/task/bookmark.ts";
import { countImportedTurn } from "../core/task/lifecycle.ts";
import { iso } from "../core/task/snapshot.ts";
import { DEFAULT_ACCOUNT, type TaskId } from "../core/task/task.ts";
import { parseObject } from "../helpers/lines.ts";
import { withBriefProcess } from "./agent-setup/one-shot.ts";
import type { AccountRef, Context, Transaction } from "./context.ts";
import { recordEvent } from "./turns/conversation-events.ts";

/** The sessions that one agent has stored. Nothing here changes them. */
export interface SessionSource {
  /** Newest first. */
  list(
    context: Context,
    account: AccountRef,
    isWanted: (directory: string) => boolean,
    limit: number,
  ): Promise<Omit<OutsideSession, "agentType">[]>;
  /** Null if it has no such session. */
  read(context: Context, account: AccountRef, sessionId: string): Promise<History | null>;
}

/** Writes a session's turns into a new task, and returns the moment from which that task goes on. */
export function copyHistory(transaction: Transaction, taskId: TaskId, sessionId: string, history: History): Bookmark {
  const { conversation } = transaction;
  const source = { id: "imported", taskId };
  for (const { prompt, startedAt, events } of history.turns) {
    transaction.apply(taskId, countImportedTurn);
    conversation.writingAt(startedAt || Date.now(), () => {
      const message = { kind: "message", key: randomUUID(), role: "user", text: prompt } as const;
      conversation.record(transaction.task(taskId), { ...message, data: { received: true } });
      for (const event of events.filter(isConversationEvent)) recordEvent(transaction, source, event);
    });
  }

  const session = { id: sessionId, borrowed: true, account: DEFAULT_ACCOUNT, ancestors: [], upTo: history.anchor };
  return { ...bookmarkOf(transaction.task(taskId)), session };
}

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
    return historyOfTranscript(entries);
  },
};

const ANSWER_MS = 60_000;
const EVERY_THREAD = { modelProviders: [], sourceKinds: ["cli", "vscode", "exec", "appServer"], sortKey: "updated_at" };
const UNKNOWN_THREAD = /not (found|loaded)|no rollout|invalid (thread|session) id/i;

type Ask = (method: string, params: object) => Promise<unknown>;

/** Codex's files are its own affair, so its app-server is asked. */
function withServer<Result>(
  context: Context,
  account: AccountRef,
  use: (ask: Ask) => Promise<Result>,
): Promise<Result> {
  const launch = { args: ["app-server"], variables: {} };
  return withBriefProcess(context, account, launch, AbortSignal.timeout(ANSWER_MS), async ({ write, onFrame }) => {
    const replies = new EventEmitter();
    let lastId = 0;
    onFrame((unchecked) => {
      const frame = rpcFrame.safeParse(unchecked).data;
      if (frame && !frame.method) replies.emit(`reply ${frame.id}`, frame);
    });
    const ask: Ask = async (method, params) => {
      write(`${JSON.stringify({ id: ++lastId, method, params })}\n`);
      const [{ result, error }] = (await once(replies, `reply ${lastId}`)) as [RpcFrame];
      if (error) throw new Error(describeError(error));
      return result;
    };
    await ask("initialize", CODEX_GREETING);
    return use(ask);
  });
}

export const codexSessions: SessionSource = {
  list: (context, account, isWanted, limit) =>
    withServer(context, account, async (ask) => {
      // A thread that was reverted is listed twice.
      const found = new Map<string, Awaited<ReturnType<SessionSource["list"]>>[number]>();
      let cursor: string | undefined;
      do {
        const page = read(threadPage, await ask("thread/list", { ...EVERY_THREAD, cursor, limit: 100 }), "its list");
        for (const { id, cwd, preview, updatedAt } of page.data.filter(
          ({ id, cwd }) => isWanted(cwd) && !found.has(id),
        )) {
          found.set(id, { sessionId: id, directory: cwd, title: preview, updatedAt: iso(updatedAt * 1000) });
        }
        cursor = page.nextCursor;
      } while (cursor && found.size < limit);
      return [...found.values()];
    }),
  read: (context, account, threadId) =>
    withServer(context, account, (ask) =>
      ask("thread/read", { threadId, includeTurns: true }).then(
        (result) => historyOf(read(wholeThread, result, "the thread")),
        (error: Error) => (UNKNOWN_THREAD.test(error.message) ? null : Promise.reject(error)),
      ),
    ),
};
