// Approvals, plans and questions, as every adapter asks for them.

import type { Question } from "../contract/views.ts";
import { abridgeDetail, type Emitter, showPlan } from "./actions.ts";
import type { AdapterStep } from "./adapter.ts";

export function askApproval(step: Emitter, requestId: string, requestType: string, detail: string): void {
  step.emit({ kind: "request", request: { requestId, kind: "approval", requestType, detail: abridgeDetail(detail) } });
}

export function askPlan(step: Emitter, requestId: string, requestType: string, plan: string): void {
  showPlan(step, { key: `plan-${requestId}` }, plan);
  step.emit({ kind: "request", request: { requestId, kind: "approval", requestType, detail: plan, isPlan: true } });
}

export const insteadOfAction = (feedback: string): string =>
  `The user denied that action, and says what to do instead:\n${feedback}`;

export function askQuestions(step: Emitter, requestId: string, requestType: string, questions: Question[]): void {
  const detail = questions.map(({ question }) => question).join("\n");
  step.emit({ kind: "request", request: { requestId, kind: "question", requestType, detail, questions } });
}

/** Removes a request and returns it. The agent chose the id, so it may be an inherited name such as "constructor". */
export function takeRequest<Pending>(requests: Record<string, Pending>, id: string): Pending | undefined {
  const pending = Object.hasOwn(requests, id) ? requests[id] : undefined;
  delete requests[id];
  return pending;
}

/** Grants do not apply while a plan is being made. */
export const isGranted = ({ config }: AdapterStep<unknown>, grants: string[]): boolean =>
  !config.isPlanning && grants.length > 0 && grants.every((grant) => config.grants.includes(grant));
