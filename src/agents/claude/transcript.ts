// Claude Code's own record of a session: one entry a line, each naming the one before it.
import * as z from "zod";
import { COMPACTED, notice, say } from "../actions.ts";
import type { History, PastTurn } from "../adapter.ts";
import { anything, optionalText } from "../frame-checks.ts";
import { beginCall, type CallStep, receiveResults, textOf } from "./calls.ts";
import { assistantFrame, userFrame } from "./frames.ts";
import { thoughtKey } from "./turn.ts";

const entry = z.object({
  uuid: z.string(),
  parentUuid: optionalText,
  /** Stands in for the parent across a compaction. */
  logicalParentUuid: optionalText,
  type: z.string(),
  cwd: optionalText,
  timestamp: optionalText,
  isSidechain: anything,
  isMeta: anything,
  isCompactSummary: anything,
  message: anything,
  toolUseResult: anything,
});

export type Entry = z.infer<typeof entry>;

/** Undefined for a line that is no part of the main conversation. */
export function entryOf(line: object | null): Entry | undefined {
  const read = entry.safeParse(line).data;
  return read?.isSidechain ? undefined : read;
}

/** Text that Claude Code itself adds as a user message. */
const INJECTED_TEXT = /^(<(local-command-|command-|system-reminder|task-notification)|\[Request interrupted)/;

export function promptIn(one: Entry): string {
  const content = one.isMeta || one.isCompactSummary ? [] : (userFrame.safeParse(one).data?.message.content ?? []);
  const blocks = typeof content === "string" ? [{ text: content }] : content.filter((block) => block.type === "text");
  return textOf(blocks.filter(({ text }) => !INJECTED_TEXT.test(text)));
}

/** The entries that lead to the last message. The others are branches that the user went back from. */
function activeBranchOf(entries: Entry[]): Set<Entry> {
  const byId = new Map(entries.map((one) => [one.uuid, one]));
  const branch = new Set<Entry>();
  let next = entries.findLast(({ message }) => message);
  while (next && !branch.has(next)) {
    branch.add(next);
    next = byId.get(next.parentUuid ?? next.logicalParentUuid ?? "");
  }
  return branch;
}

export function historyOf(entries: Entry[]): History {
  const branch = activeBranchOf(entries);
  const turns: PastTurn[] = [];
  const step: CallStep = {
    state: { hiddenCalls: [], subagentCalls: [] },
    emit: (event) => turns.at(-1)?.events.push(event),
  };
  const callers = new Set<string | undefined>();
  let anchor: string | undefined;
  for (const one of entries) {
    // The results of parallel calls are children of their call, so they may be off the active branch.
    const results = callers.has(one.parentUuid) ? userFrame.safeParse(one).data : undefined;
    if (results) receiveResults(step, { ...results, tool_use_result: one.toolUseResult });
    if (!branch.has(one)) continue;
    const prompt = promptIn(one);
    const answer = assistantFrame.safeParse(one).data?.message;
    if (prompt) turns.push({ prompt, startedAt: Date.parse(one.timestamp ?? ""), events: [] });
    if (one.isCompactSummary) notice(step, "compaction", COMPACTED);
    if (one.message) anchor = answer?.content.at(-1)?.type === "text" ? one.uuid : undefined;
    for (const block of answer?.content ?? []) {
      if (block.type === "text") say(step, { key: one.uuid }, "message", block.text);
      if (block.type === "thinking") say(step, { key: thoughtKey(one.uuid) }, "reasoning", block.thinking);
      if (block.type !== "tool_use") continue;
      beginCall(step, block);
      callers.add(one.uuid);
    }
  }
  return { directory: entries.find(({ cwd }) => cwd)?.cwd ?? "", turns, anchor };
}
