import { randomUUID } from "node:crypto";
import type { History } from "../../agents/adapter.ts";
import type { OutsideSession } from "../../contract/operations/creating.ts";
import { isConversationEvent } from "../../core/task/agent-events.ts";
import { type Bookmark, bookmarkOf } from "../../core/task/bookmark.ts";
import { countImportedTurn } from "../../core/task/lifecycle.ts";
import { DEFAULT_ACCOUNT, type TaskId } from "../../core/task/task.ts";
import type { AccountRef, Context, Transaction } from "../context.ts";
import { recordEvent } from "../turns/conversation-events.ts";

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
