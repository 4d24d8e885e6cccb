// A short exchange with an agent, outside any task. It needs no keeper: the agent exits when its input closes.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import type { AgentConfig, AgentFacts } from "../../agents/adapter.ts";
import { agentWithId } from "../../agents/table.ts";
import { type AdapterInput, translate } from "../../agents/translate.ts";
import type { AgentEvent } from "../../core/agent-events.ts";
import { MARK_VARIABLE } from "../../helpers/environment.ts";
import { LineSplitter, parseObject } from "../../helpers/lines.ts";
import { endTree } from "../../keeper/process-tree.ts";
import type { AccountRef, Context } from "../context.ts";
import { commandLineOf } from "./command-line.ts";

const STDERR_TAIL = 2000;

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
  };
  const { args, variables } = adapter.launch(config);
  const { command, environment } = await commandLineOf(context, account, "");
  const [program = "", ...firstArgs] = command;
  const mark = randomUUID();
  const env = { ...environment, ...variables, [MARK_VARIABLE]: mark };
  const child = spawn(program, [...firstArgs, ...args], { cwd: directory, env, detached: true, signal });
  const lines = new LineSplitter();
  let state = adapter.initialState();
  let stderr = "";
  return new Promise<Result>((resolve, reject) => {
    function tell(input: AdapterInput): void {
      if (!adapter) return;
      const translation = translate(adapter, state, config, input);
      state = translation.state;
      for (const { text } of translation.lines) child.stdin.write(text);
      const result = listener.hear(translation.events, translation.facts, tell);
      if (result !== undefined) resolve(result);
      for (const event of translation.events) {
        if (event.kind === "startFailed") reject(new Error(event.message));
        if (event.kind === "turnEnded" && "message" in event.outcome) reject(new Error(event.outcome.message));
      }
    }
    child.on("error", (error) => reject(signal.aborted ? new Error("it did not answer in time") : error));
    child.on("close", () => reject(new Error(stderr.trim() || "it exited")));
    // A broken pipe is ignored, as the agent's exit gives a better error.
    child.stdin.on("error", () => {});
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-STDERR_TAIL);
    });
    child.stdout.on("data", (chunk: Buffer) => {
      for (const frame of lines.push(chunk).map(parseObject)) if (frame) tell({ kind: "frame", frame });
    });
    tell({ kind: "greet" });
  }).finally(() => endTree(mark, null));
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
        if (event.kind === "text") messages.set(event.key, (messages.get(event.key) ?? "") + event.text);
        if (event.kind === "turnEnded" && !("message" in event.outcome)) return messages.get(event.answerKey) ?? "";
      }
      return undefined;
    },
  });
}
