// The threads that Codex has stored, as its app-server lists and reads them.
import * as z from "zod";
import type { AgentEvent } from "../../core/task/agent-events.ts";
import { type Emitter, finish, say } from "../actions.ts";
import type { History, PastTurn } from "../adapter.ts";
import { listOf, optional, optionalText } from "../frame-checks.ts";
import { epochSeconds } from "../usage.ts";
import { beginAction, endAction, showSubagent } from "./actions.ts";
import { type Item, item } from "./frames.ts";

const thread = z.object({ id: z.string(), cwd: z.string(), preview: z.string().catch(""), updatedAt: epochSeconds });

export const threadPage = z.object({ data: listOf(thread), nextCursor: optionalText });

const turn = z.object({ id: z.string(), status: optionalText, startedAt: optional(epochSeconds), items: listOf(item) });

export const wholeThread = z.object({ thread: thread.extend({ turns: listOf(turn) }) });

const textOf = (content: { text: string }[] = []): string => content.map(({ text }) => text).join("\n");

function replay(step: Emitter, one: Item): void {
  beginAction(step, one);
  endAction(step, one);
  if (one.type === "agentMessage") say(step, { key: one.id }, "message", one.text);
  if (one.type !== "subAgentActivity") return;
  if (one.kind === "started") showSubagent(step, one.agentThreadId, one.agentPath);
  if (one.kind === "completed") finish(step, one.agentThreadId, { status: "done" });
}

export function historyOf({ thread: { cwd, turns: stored, updatedAt } }: z.infer<typeof wholeThread>): History {
  const turns: PastTurn[] = [];
  const step = { emit: (event: AgentEvent) => turns.at(-1)?.events.push(event) };
  for (const { items, startedAt = updatedAt } of stored) {
    for (const one of items) {
      if (one.type !== "userMessage") replay(step, one);
      else turns.push({ prompt: textOf(one.content), startedAt: startedAt * 1000, events: [] });
    }
  }
  return { directory: cwd, turns, anchor: stored.findLast(({ status }) => status !== "inProgress")?.id };
}
