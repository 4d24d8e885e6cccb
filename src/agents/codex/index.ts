import type { JsonSchema } from "../../contract/json-schema.ts";
import { sentence } from "../../contract/sentences/index.ts";
import { joinSentences } from "../../contract/sentences/said.ts";
import { unhandled } from "../../helpers/errors.ts";
import { notice } from "../actions.ts";
import type { Adapter, AgentCommand, Prompt } from "../adapter.ts";
import { fitsInline, textBlocks } from "../content.ts";
import { read } from "../frame-checks.ts";
import { call, describeError, dispatch, notify, type RpcError, type RpcFrame, refusalOf, reply } from "../json-rpc.ts";
import { results } from "./frames.ts";
import { receiveNotification } from "./notifications.ts";
import { receiveRequest, respond } from "./requests.ts";
import type { CodexState, CodexStep, Purpose } from "./state.ts";
import {
  configure,
  openThread,
  planModeChange,
  readUserConfig,
  receiveSkills,
  settingsRefused,
  threadOpened,
  toModelChoice,
} from "./thread.ts";
import { cancel, endTurnIfQuiet, expectTurn } from "./turn.ts";
import { quotaOf } from "./usage.ts";

const PLAIN_KEYWORDS = new Set([
  ...["type", "title", "description", "enum", "const", "required", "additionalProperties", "$ref"],
  ...["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems"],
]);

class OutsideSubset extends Error {}

const mapValues = (parts: object): object =>
  Object.fromEntries(Object.entries(parts).map(([name, part]) => [name, closed(part)]));

function closedKeyword(keyword: string, value: unknown): unknown {
  if (PLAIN_KEYWORDS.has(keyword)) return value;
  if (keyword === "items") return closed(value as JsonSchema);
  if (keyword === "anyOf") return (value as JsonSchema[]).map(closed);
  if (keyword === "properties" || keyword === "$defs" || keyword === "definitions") return mapValues(value as object);
  throw new OutsideSubset();
}

/** Closing an object loses nothing that was asked for. To require an optional field would have the model invent it. */
function closed({ $schema: _dialect, ...schema }: JsonSchema): JsonSchema {
  const { type, properties, required = [], additionalProperties, items, anyOf, $ref } = schema;
  const is = (kind: string): boolean => [type].flat().includes(kind);
  const names = Object.keys(properties ?? {}).sort();
  const isWhole = properties && !additionalProperties && String(names) === String((required as string[]).toSorted());
  const isTyped = $ref ? Object.keys(schema).length === 1 : type || anyOf;
  if (!isTyped || (is("object") && !isWhole) || (is("array") && !items)) throw new OutsideSubset();
  return {
    ...Object.fromEntries(Object.entries(schema).map(([keyword, value]) => [keyword, closedKeyword(keyword, value)])),
    ...(is("object") && { required, additionalProperties: false }),
  };
}

/** Undefined for a schema that has no strict form, and must be asked for in words. */
export function strictFormOf(schema: string | undefined): JsonSchema | undefined {
  const whole = JSON.parse(schema ?? "{}");
  try {
    return whole.type === "object" && !whole.anyOf ? closed(whole) : undefined;
  } catch (error) {
    if (error instanceof OutsideSubset) return undefined;
    throw error;
  }
}

/** Asks Codex for its account, quota and models, in that order. An account or quota that cannot be read stays unknown. */
function beginInspection(step: CodexStep, userAgent = ""): void {
  step.learn({ version: /\/(\d\S*)/.exec(userAgent)?.[1] ?? null });
  call(step, "account", "account/read", {});
}

function receiveAccount(step: CodexStep, result: unknown): void {
  const answer = results.account.parse(result);
  if (answer) step.learn({ signedIn: Boolean(answer.account) || !answer.requiresOpenaiAuth });
  if (answer?.account?.type === "chatgpt") call(step, "quota", "account/rateLimits/read", {});
  else call(step, "models", "model/list", {});
}

function receiveQuota(step: CodexStep, result: unknown): void {
  const answer = results.quota.parse(result);
  if (answer) step.learn({ quota: Object.values(answer.rateLimitsByLimitId ?? [answer.rateLimits]).flatMap(quotaOf) });
  call(step, "models", "model/list", {});
}

function receiveModels(step: CodexStep, result: unknown): void {
  step.learn({ models: read(results.models, result, "the list of models").data.map(toModelChoice) });
}

function inputOf(prompt: Prompt): object[] {
  const inline = prompt.media.filter(fitsInline);
  return [
    ...inline.map(({ kind, path }) => ({ type: kind === "audio" ? "localAudio" : "localImage", path })),
    ...textBlocks(prompt).map((text) => ({ type: "text", text })),
  ];
}

function askForTurn(step: CodexStep, method: string, params: object): void {
  call(step, "turn", method, { threadId: step.state.threadId, ...params });
}

function command(step: CodexStep, order: AgentCommand): void {
  switch (order.kind) {
    case "prompt":
      // During a turn, turn/start adds to that turn. Unlike turn/steer, it also works if the turn has just ended.
      return askForTurn(step, "turn/start", {
        input: inputOf(order.prompt),
        clientUserMessageId: order.prompt.id,
        outputSchema: strictFormOf(step.config.outputSchema),
        ...planModeChange(step),
      });
    case "compact":
      step.emit({ kind: "promptRead", id: order.id });
      return askForTurn(step, "thread/compact/start", {});
    case "goal":
      step.emit({ kind: "promptRead", id: order.id });
      // A goal's turns take no settings of their own.
      if (step.state.isInPlanMode) {
        call(step, "settings", "thread/settings/update", { threadId: step.state.threadId, ...planModeChange(step) });
      }
      return askForTurn(step, "thread/goal/set", { objective: order.objective, status: "active" });
    case "respond":
      return respond(step, order.requestId, order.response);
    case "cancel":
      return cancel(step);
    case "configure":
      return configure(step);
    case "ping":
      return call(step, "other", "thread/loaded/list", {});
    default:
      return unhandled(order);
  }
}

function turnAnswered(step: CodexStep, { result, error }: RpcFrame): void {
  const { state } = step;
  const threadId = state.threadId ?? "";
  const isRunning = threadId in state.activeTurns;
  for (const held of state.heldReplies.splice(0)) reply(step, held.id, held.result);
  if (error && isRunning) notice(step, "other", `Codex refused: ${describeError(error)}`);
  else if (error) state.outcome = { kind: "failed", message: describeError(error) };
  else if (!isRunning) {
    // The reply may come before its turn begins, or after it has ended.
    const turnId = results.turn.parse(result)?.turn.id;
    expectTurn(step, threadId, turnId ? turnId !== state.lastTurnId : state.outcome === null);
  }
  endTurnIfQuiet(step);
}

function failStart(step: CodexStep, error: RpcError): void {
  const advice = step.config.resume ? sentence("try_fresh_session") : "";
  const cause = describeError(error);
  const isSessionLost = /no rollout found|thread not found/i.test(cause);
  step.emit({
    kind: "startFailed",
    message: joinSentences(sentence("codex_not_started", { cause }), isSessionLost ? "" : advice),
    isSessionLost,
  });
}

function initialized(step: CodexStep, result: unknown): void {
  notify(step, "initialized", {});
  if (step.config.isInspection) beginInspection(step, results.initialize.parse(result)?.userAgent);
  else readUserConfig(step);
}

function receiveResponse(step: CodexStep, purpose: Purpose, frame: RpcFrame): void {
  const { result, error } = frame;
  switch (purpose) {
    case "initialize":
      return error ? failStart(step, error) : initialized(step, result);
    case "config":
      return openThread(step, result);
    case "skills":
      return receiveSkills(step, result);
    case "thread":
      return error ? failStart(step, error) : threadOpened(step, read(results.thread, result, "the opened thread"));
    case "account":
      return receiveAccount(step, result);
    case "quota":
      return receiveQuota(step, result);
    case "models":
      return error ? failStart(step, error) : receiveModels(step, result);
    case "turn":
      return turnAnswered(step, frame);
    case "settings":
      if (error) settingsRefused(step, describeError(error));
      return;
    case "other":
      return;
    default:
      return unhandled(purpose);
  }
}

export const CODEX_GREETING = {
  clientInfo: { name: "cockpit", version: "1" },
  capabilities: { experimentalApi: true },
};

/** The Codex app-server protocol. */
export const codexAdapter: Adapter<CodexState> = {
  reportsBackgroundWork: true,
  launch: () => ({ args: ["app-server"], variables: {} }),
  initialState: () => ({
    version: 1,
    lastCall: 0,
    calls: {},
    threadId: null,
    isSaved: false,
    applied: null,
    modeInForce: "supervised",
    userConfig: {},
    chosen: { model: null, effort: null },
    isInPlanMode: false,
    subagents: [],
    heldReplies: [],
    activeTurns: {},
    lastTurnId: null,
    expectedTurns: [],
    goalActive: false,
    cancelling: false,
    requests: {},
    fileChanges: {},
    streamed: null,
    answerKey: null,
    outcome: null,
    planKey: null,
    incomplete: null,
    quotaResetsAt: null,
    isModelSpent: false,
    countedTokens: {},
    runningCommands: [],
  }),
  takesSchema: (_state, schema) => strictFormOf(schema) !== undefined,
  greet: (step) => call(step, "initialize", "initialize", CODEX_GREETING),
  receive: (step, frame) =>
    dispatch(step, frame, { response: receiveResponse, request: receiveRequest, notification: receiveNotification }),
  refusalOf,
  command,
};
