// Wording and content rules that all adapters share.

import type { Media, Question, Role } from "../contract/views.ts";
import { KB } from "../helpers/bytes.ts";
import { abridge } from "../helpers/text.ts";
import type { AdapterStep, Prompt } from "./adapter.ts";

const TOOL_TEXT_LENGTH = 16 * KB;
const DETAIL_LENGTH = 64 * KB;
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

export function say(step: AdapterStep<unknown>, key: string, role: Role, text: string): void {
  if (text) step.emit({ kind: "text", key, role, text: role === "tool" ? abridge(text, TOOL_TEXT_LENGTH) : text });
}

export const abridgeDetail = (detail: string): string => abridge(detail, DETAIL_LENGTH);

export function askApproval(step: AdapterStep<unknown>, requestId: string, requestType: string, detail: string): void {
  step.emit({ kind: "request", request: { requestId, kind: "approval", requestType, detail: abridgeDetail(detail) } });
}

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

export function describeEdit(path: string, before: string | null | undefined, after: string): string {
  const mark = (sign: string, text: string): string[] => text.split("\n").map((line) => `${sign}${line}`);
  return [path, ...(before ? mark("-", before) : []), ...mark("+", after)].join("\n");
}

export const isGranted = (step: AdapterStep<unknown>, grants: string[]): boolean =>
  grants.length > 0 && grants.every((grant) => step.config.grants.includes(grant));

export const isoOfSeconds = (seconds: number | null | undefined): string | null =>
  seconds ? new Date(seconds * 1000).toISOString() : null;
