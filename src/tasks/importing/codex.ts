// Codex's files are its own affair, so its app-server is asked.
import { EventEmitter, once } from "node:events";
import { historyOf, threadPage, wholeThread } from "../../agents/codex/history.ts";
import { CODEX_GREETING } from "../../agents/codex/index.ts";
import { read } from "../../agents/frame-checks.ts";
import { describeError, type RpcFrame, rpcFrame } from "../../agents/json-rpc.ts";
import { iso } from "../../core/task/snapshot.ts";
import { withBriefProcess } from "../agent-setup/one-shot.ts";
import type { AccountRef, Context } from "../context.ts";
import type { SessionSource } from "./history.ts";

const ANSWER_MS = 60_000;
const EVERY_THREAD = { modelProviders: [], sourceKinds: ["cli", "vscode", "exec", "appServer"], sortKey: "updated_at" };
const UNKNOWN_THREAD = /not (found|loaded)|no rollout|invalid (thread|session) id/i;

type Ask = (method: string, params: object) => Promise<unknown>;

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
