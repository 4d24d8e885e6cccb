// Wording and content rules that all adapters share.

import type { Media, Question } from "../contract/views.ts";
import { abridgeDetail, showPlan } from "./actions.ts";
import type { AdapterStep, Prompt } from "./adapter.ts";

/** Providers take about 5 MB of base64. */
const INLINE_BYTES = 3_700_000;
const INLINE_IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

export const fitsInline = ({ kind, mimeType, size }: Media): boolean =>
  size <= INLINE_BYTES && (kind === "audio" || INLINE_IMAGE_TYPES.includes(mimeType));

/** The prompt's text blocks. The user's own is last and unchanged. */
export function textBlocks({ context, media, text }: Prompt): string[] {
  const list = media.map(({ path, mimeType }) => `- ${path} (${mimeType})`).join("\n");
  return [...context, list && `Attached files:\n${list}`, text].filter((block) => block !== "");
}

export function askApproval(step: AdapterStep<unknown>, requestId: string, requestType: string, detail: string): void {
  step.emit({ kind: "request", request: { requestId, kind: "approval", requestType, detail: abridgeDetail(detail) } });
}

export function askPlan(step: AdapterStep<unknown>, requestId: string, requestType: string, plan: string): void {
  showPlan(step, { key: `plan-${requestId}` }, plan);
  step.emit({ kind: "request", request: { requestId, kind: "approval", requestType, detail: plan, isPlan: true } });
}

export const insteadOfAction = (feedback: string): string =>
  `The user denied that action, and says what to do instead:\n${feedback}`;

export function askQuestions(
  step: AdapterStep<unknown>,
  requestId: string,
  requestType: string,
  questions: Question[],
): void {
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

/** Adds the id to a list, or takes it out. */
export const toggled = (ids: string[], id: string, isIn: boolean): string[] => [
  ...ids.filter((other) => other !== id),
  ...(isIn ? [id] : []),
];

export const isoOfSeconds = (seconds: number | null | undefined): string | null =>
  seconds ? new Date(seconds * 1000).toISOString() : null;
