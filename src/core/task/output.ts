// A turn that is to end with a value of the user's schema.

import { joinSentences, sentence, textOf } from "../../contract/sentences/index.ts";
import { type Change, endProcess, note, order } from "./rule.ts";
import type { Ending, InTurn, Message } from "./task.ts";

/** What an answer comes to under the task's schema. */
export type CheckedOutput = { output: unknown } | { problem: string };

/**
 * A schema holds from its message until the user's next, so also for repairs and for turns that an answer or a notice
 * begins. An agent that takes its schema only as it starts is started again, unless that would end work of its own.
 */
export function adoptSchema(change: Change, [first]: Message[]): void {
  const { task } = change;
  if (first?.trigger === "user" && first.kind !== "compact" && !first.continues)
    task.assignment.outputSchema = first.outputSchema;
  const { process } = task;
  if (process.kind !== "live" || process.fixedSchema === undefined || process.hasBackgroundWork) return;
  if (process.fixedSchema !== (task.assignment.outputSchema ?? null)) endProcess(change, "parked");
}

/** For an agent that cannot be given the schema in its own way. */
export const outputRequest = (schema: string): string =>
  `Your final answer must be one JSON value that fits this JSON Schema, with no other words:\n${schema}`;

/** What the turn's report says of its output. Null means that the agent was asked again, and the turn goes on. */
export function settleOutput(change: Change, phase: InTurn, checked: CheckedOutput | undefined): Ending | null {
  const { task } = change;
  if (!checked || !task.assignment.outputSchema || phase.isCompaction) return {};
  if ("output" in checked) return checked;
  // To ask again would have it guess what a person is to decide.
  if (task.hasPendingAsk) return { incomplete: sentence("no_output_yet") };
  const incomplete = sentence("output_does_not_fit", { problem: checked.problem });
  if (phase.wasAskedForOutput || task.budget.reached || task.process.kind !== "live") return { incomplete };
  phase.wasAskedForOutput = true;
  delete task.memory.session?.anchor;
  task.activity = { kind: "thinking", detail: null, since: change.now };
  note(change, "other", joinSentences(incomplete, sentence("asked_once_more")));
  order(change, {
    kind: "proceed",
    text: `${textOf(incomplete)} Answer again. ${outputRequest(task.assignment.outputSchema)}`,
  });
  return null;
}
