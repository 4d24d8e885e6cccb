// Agents pass a provider's error on as they got it, often as JSON inside a sentence.

import * as z from "zod";
import { type Said, sentence } from "../contract/sentences/index.ts";
import type { TurnOutcome } from "../core/task/agent-events.ts";
import { parseObject } from "../helpers/lines.ts";

const withMessage = z.object({ message: z.string() });
const errorBody = z.union([z.object({ error: withMessage }).transform(({ error }) => error), withMessage]);

/** Puts the message of the JSON in its place. */
export function readableError(text: string): string {
  const [start, end] = [text.indexOf("{"), text.lastIndexOf("}") + 1];
  const body = start < 0 ? undefined : errorBody.safeParse(parseObject(text.slice(start, end))).data;
  return body ? text.slice(0, start) + readableError(body.message) + text.slice(end) : text;
}

export const failure = (message: Said, isSignedOut: boolean): TurnOutcome => ({ kind: "failed", message, isSignedOut });

export const CUT_OFF = sentence("answer_cut_off");
export const REFUSED = sentence("model_refused");
export const blockedByHook = (reason: string): Said => sentence("prompt_blocked", { cause: reason });
