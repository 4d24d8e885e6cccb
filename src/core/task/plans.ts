// A turn that was asked for a plan always stops with one. Where the agent just ends its turn, its answer is the plan,
// and Cockpit keeps the turn open with a request of its own.
import { sentence } from "../../contract/sentences/index.ts";
import { enter } from "./reports.ts";
import { type Change, order, type Response, record } from "./rule.ts";
import type { InTurn } from "./task.ts";
import { closeTurn } from "./turns.ts";

const APPROVED_PLAN = "The user approved the plan. Carry it out now.";

export const planFeedback = (feedback: string): string =>
  `The user did not approve the plan. Change nothing yet, and propose a new plan that follows this:\n${feedback}`;

export function holdPlan(change: Change, phase: InTurn, plan: string, answerKey: string | null): void {
  if (phase.heldPlanId) return;
  const requestId = `${change.task.id}.plan-${change.task.reports.latestSeq + 1}`;
  if (answerKey) record(change, { kind: "plan", key: answerKey, data: { plan } });
  const request = { requestId, kind: "approval", requestType: "plan", detail: plan, isPlan: true } as const;
  enter(change, { ...phase, requests: [request], heldPlanId: requestId });
}

/** What a decision on any plan does to the task. After a plain refusal, the agent may end its turn without another. */
export function decidePlan({ task }: Change, response: Response): void {
  if (response.kind === "approve") delete task.assignment.planning;
  else task.assignment.planning = { owesPlan: response.kind === "deny" && response.feedback !== undefined };
}

export function releasePlan(change: Change, response: Response): void {
  const { task } = change;
  if (task.phase.kind === "inTurn") delete task.phase.heldPlanId;
  const feedback = response.kind === "deny" ? response.feedback : undefined;
  if (response.kind === "approve" || feedback !== undefined) {
    delete task.memory.session?.anchor;
    task.activity = { kind: "thinking", detail: null, since: change.now };
    order(change, { kind: "proceed", text: feedback === undefined ? APPROVED_PLAN : planFeedback(feedback) });
  } else {
    closeTurn(change, { kind: "idle", why: "turnEnded" }, { message: sentence("plan_denied") });
  }
}
