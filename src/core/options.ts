import type { ApprovalMode } from "../contract/views.ts";
import { endProcess } from "./process.ts";
import { refuseBusy, refuseCompleted } from "./refusals.ts";
import { type Change, note, order } from "./rule.ts";
import type { AgentOptions, Task } from "./task.ts";

const narrowToWide: ApprovalMode[] = ["supervised", "accept-edits", "auto", "full-access"];

export const widens = ({ options }: Task, mode: ApprovalMode): boolean =>
  narrowToWide.indexOf(mode) > narrowToWide.indexOf(options.approvalMode ?? "supervised");

export function setApprovalMode(change: Change, mode: ApprovalMode, by: string, needsRestart = false): void {
  const { task } = change;
  refuseCompleted(task);
  if (task.options.approvalMode === mode) return;
  if (needsRestart) {
    refuseBusy(task);
    if (task.process.kind !== "gone") endProcess(change, "parked");
  }
  task.options.approvalMode = mode;
  task.modeConfirmed = task.process.kind !== "live";
  note(change, `Approval mode set to ${mode} by ${by}.`);
  order(change, { kind: "configure" });
}

export function setModel(change: Change, choice: Pick<AgentOptions, "model" | "effort">): void {
  refuseCompleted(change.task);
  Object.assign(change.task.options, choice);
  order(change, { kind: "configure" });
}

/** Naming the present agent cancels a planned switch. */
export function planAgent({ task }: Change, agentType: string): void {
  refuseCompleted(task);
  task.plannedAgentType = agentType === task.agentType ? null : agentType;
}
