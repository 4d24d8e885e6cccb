// A question to an agent, or about it, outside any task.
import { randomUUID } from "node:crypto";
import type { AgentConfig, AgentFacts } from "../../agents/adapter.ts";
import { agentWithId } from "../../agents/table.ts";
import { type AdapterInput, translate } from "../../agents/translate.ts";
import { SaidError } from "../../contract/sentences/said.ts";
import type { AgentEvent } from "../../core/task/agent-events.ts";
import { realLocation } from "../../git/folders.ts";
import type { AccountRef, Context } from "../context.ts";
import { type Exchange, withBriefProcess } from "./brief-process.ts";

interface Listener<Result> {
  isInspection?: true;
  /** The talk ends when this returns something. */
  hear(events: AgentEvent[], facts: Partial<AgentFacts>, tell: (input: AdapterInput) => void): Result | undefined;
}

async function talkOnce<Result>(
  context: Context,
  account: AccountRef,
  signal: AbortSignal,
  listener: Listener<Result>,
): Promise<Result> {
  const { adapter, name } = agentWithId(account.agentType);
  if (!adapter) throw new Error(`${name} is no agent`);
  const directory = context.paths.bin;
  const config: AgentConfig = {
    directory,
    otherFolders: [],
    mediaFolder: directory,
    resume: null,
    systemPrompt: "",
    cockpit: null,
    isInspection: listener.isInspection,
    isRoot: process.getuid?.() === 0,
    options: { model: null, effort: null, serviceTier: null, approvalMode: "supervised" },
    grants: [],
    isPlanning: false,
    realLocation,
  };
  let state = adapter.initialState();
  const talk = ({ write, onFrame }: Exchange): Promise<Result> =>
    new Promise((resolve, reject) => {
      const tell = (input: AdapterInput): void => {
        const translation = translate(adapter, state, config, input);
        state = translation.state;
        for (const { text } of translation.lines) write(text);
        const result = listener.hear(translation.events, translation.facts, tell);
        if (result !== undefined) resolve(result);
        for (const event of translation.events) {
          if (event.kind === "startFailed") reject(new SaidError(event.message));
          if (event.kind === "turnEnded" && "message" in event.outcome) reject(new SaidError(event.outcome.message));
        }
      };
      onFrame((frame) => tell({ kind: "frame", frame }));
      tell({ kind: "greet" });
    });
  return withBriefProcess(context, account, adapter.launch(config), signal, talk);
}

/** An agent that is signed out may list no models. */
export function inspectAgent(context: Context, account: AccountRef, signal: AbortSignal): Promise<AgentFacts> {
  const known: AgentFacts = { version: null, signedIn: null, quota: null, models: [] };
  return talkOnce(context, account, signal, {
    isInspection: true,
    hear(events, facts) {
      Object.assign(known, facts);
      const isSignedOut = events.some((event) => event.kind === "startFailed" && event.isSignedOut);
      return facts.models || isSignedOut ? known : undefined;
    },
  });
}

/** One prompt and its answer. The agent has no tools where they can be switched off, and is denied any that it asks for. */
export function askAgentOnce(
  context: Context,
  account: AccountRef,
  text: string,
  signal: AbortSignal,
): Promise<string> {
  const messages = new Map<string | null, string>();
  return talkOnce(context, account, signal, {
    hear(events, _facts, tell) {
      for (const event of events) {
        if (event.kind === "ready")
          tell({ kind: "prompt", prompt: { id: randomUUID(), context: [], media: [], text } });
        if (event.kind === "request")
          tell({ kind: "respond", requestId: event.request.requestId, response: { kind: "deny" } });
        if (event.kind === "item")
          messages.set(event.item.key, (messages.get(event.item.key) ?? "") + (event.item.text ?? ""));
        if (event.kind === "turnEnded" && !("message" in event.outcome)) return messages.get(event.answerKey) ?? "";
      }
      return undefined;
    },
  });
}
