// Follows a conversation by its cursor, so that a reconnect neither loses nor repeats anything.
import { useEffect, useRef, useState } from "react";
import { joinItems } from "../../contract/conversation.ts";
import type { ConversationItem } from "../../contract/items.ts";
import { LONGEST_WAIT_SECONDS } from "../../contract/limits.ts";
import type { Output } from "../../contract/operations/index.ts";
import { read, useRead } from "../connection/socket.ts";
import { untilTaskChanges } from "../connection/tasks.ts";

const PAGE = 40;
const allItems = true;

interface Conversation {
  items: ConversationItem[];
  earlier?: string;
  /** Whether the last change added items at the top. The list must then keep its distance from the bottom. */
  grewUpwards?: boolean;
}

async function follow(
  taskId: string,
  update: (change: (now: Conversation) => Conversation) => void,
  signal: AbortSignal,
): Promise<void> {
  const first = await read("task.logs", { taskId, last: PAGE, allItems }, signal);
  update(() => ({ items: first.conversation, earlier: first.earlier }));
  for (let { cursor, status } = first; ; ) {
    // A completed task answers at once, so asking again would spin.
    if (status === "completed") await untilTaskChanges(taskId, signal);
    const page = await read("task.logs", { taskId, after: cursor, timeout: LONGEST_WAIT_SECONDS, allItems }, signal);
    ({ cursor, status } = page);
    update(({ items, earlier }) =>
      page.cleared ? { items: page.conversation } : { items: joinItems(items, page.conversation), earlier },
    );
  }
}

export interface Followed {
  conversation: Conversation | null;
  error: unknown;
  loadEarlier(count?: number): Promise<void>;
}

export function useConversation(taskId: string, isWanted: boolean): Followed {
  const [conversation, setConversation] = useState<Conversation | null>(null);
  const [error, setError] = useState<unknown>(null);
  const asked = useRef<string>(undefined);
  useEffect(() => {
    if (!isWanted) return;
    const leaving = new AbortController();
    follow(taskId, (change) => setConversation((now) => change(now ?? { items: [] })), leaving.signal).catch(
      (failure: unknown) => leaving.signal.aborted || setError(failure),
    );
    return () => leaving.abort();
  }, [taskId, isWanted]);
  async function loadEarlier(count = PAGE): Promise<void> {
    const before = conversation?.earlier;
    if (!before || asked.current === before) return;
    asked.current = before;
    const page = await read("task.logs", { taskId, last: count, before, allItems });
    setConversation((now) =>
      now?.earlier === before
        ? { items: joinItems(page.conversation, now.items), earlier: page.earlier, grewUpwards: true }
        : now,
    );
  }
  return { conversation, error, loadEarlier };
}

/** Reads the cache. With `asks` it also fetches, which the task's screen does once its conversation has loaded. */
export const useTurns = (taskId: string | undefined, asks = false): Output<"task.turns"> | undefined =>
  useRead("task.turns", taskId ? { taskId } : null, { enabled: asks }).data;
