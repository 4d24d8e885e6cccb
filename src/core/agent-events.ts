import * as z from "zod";
import { approvalMode, quotaWindow, role, turnRequest, usage } from "../contract/views.ts";

const outcome = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("done") }),
  z.object({ kind: z.literal("cancelled") }),
  /** The answer is a summary, from which the next turn starts a new session. */
  z.object({ kind: z.literal("summarised") }),
  z.object({ kind: z.literal("limited"), message: z.string(), resetsAt: z.number().min(0).max(8e15).nullable() }),
  z.object({ kind: z.literal("failed"), message: z.string() }),
]);

/** What an adapter makes of an agent's output. It is a schema because that output can hold anything. */
export const agentEvent = z.discriminatedUnion("kind", [
  /** `remembers` is false when the agent began a new session. */
  z.object({ kind: z.literal("ready"), remembers: z.boolean() }),
  z.object({ kind: z.literal("startFailed"), message: z.string(), isSignedOut: z.boolean().optional() }),
  /** Sent only once the session can be resumed. */
  z.object({ kind: z.literal("session"), id: z.string() }),
  z.object({ kind: z.literal("turnStarted") }),
  /** Adds to the conversation item with that key. */
  z.object({ kind: z.literal("text"), key: z.string(), role, text: z.string() }),
  z.object({ kind: z.literal("request"), request: turnRequest }),
  z.object({ kind: z.literal("requestWithdrawn"), requestId: z.string() }),
  /** `anchor` is the agent's own name for this point of its session, if it can later fork the session there. */
  z.object({ kind: z.literal("turnEnded"), outcome, answerKey: z.string().nullable(), anchor: z.string().optional() }),
  z.object({ kind: z.literal("granted"), grants: z.array(z.string()) }),
  z.object({ kind: z.literal("modeInForce"), mode: approvalMode, reason: z.string().optional() }),
  z.object({ kind: z.literal("goalAvailable"), available: z.boolean() }),
  z.object({ kind: z.literal("backgroundWork"), active: z.boolean() }),
  z.object({ kind: z.literal("quota"), windows: z.array(quotaWindow) }),
  /** An increase, not a total. */
  z.object({ kind: z.literal("usage"), usage }),
]);

export type AgentEvent = z.infer<typeof agentEvent>;
export type TurnOutcome = z.infer<typeof outcome>;
