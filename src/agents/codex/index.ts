import { unhandled } from "../../helpers/unhandled.ts";
import type { Adapter, AgentCommand, Prompt } from "../adapter.ts";
import { fitsInline, say, textBlocks } from "../content.ts";
import { read } from "../frame-checks.ts";
import { call, describeError, dispatch, notify, type RpcError, type RpcFrame } from "../json-rpc.ts";
import { results } from "./frames.ts";
import { beginInspection, receiveAccount, receiveModels, receiveQuota } from "./inspect.ts";
import { receiveRequest, respond } from "./requests.ts";
import type { CodexState, CodexStep, Purpose } from "./state.ts";
import { configure, openThread, settingsRefused, threadOpened } from "./thread.ts";
import { cancel, endTurnIfQuiet, expectTurn, receiveNotification } from "./turn.ts";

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
      return askForTurn(step, "turn/start", { input: inputOf(order.prompt) });
    case "compact":
      return askForTurn(step, "thread/compact/start", {});
    case "goal":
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
  if (error && isRunning) say(step, `refused-${state.lastCall}`, "system", `Codex refused: ${describeError(error)}`);
  else if (error) state.outcome = { kind: "failed", message: describeError(error) };
  else if (!isRunning) {
    // The reply may come before its turn begins, or after it has ended.
    const turnId = results.turn.parse(result)?.turn.id;
    expectTurn(step, threadId, turnId ? turnId !== state.lastTurnId : state.outcome === null);
  }
  endTurnIfQuiet(step);
}

function failStart(step: CodexStep, error: RpcError): void {
  const advice = step.config.resume ? " If its session is lost, resume with --fresh-session." : "";
  step.emit({ kind: "startFailed", message: `Codex could not start: ${describeError(error)}.${advice}` });
}

function initialized(step: CodexStep, result: unknown): void {
  notify(step, "initialized", {});
  if (step.config.isInspection) beginInspection(step, results.initialize.parse(result)?.userAgent);
  else openThread(step);
}

function receiveResponse(step: CodexStep, purpose: Purpose, frame: RpcFrame): void {
  const { result, error } = frame;
  switch (purpose) {
    case "initialize":
      return error ? failStart(step, error) : initialized(step, result);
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
    quotaResetsAt: null,
    countedTokens: {},
    runningCommands: [],
  }),
  greet: (step) =>
    call(step, "initialize", "initialize", {
      clientInfo: { name: "cockpit", version: "1" },
      capabilities: { experimentalApi: true },
    }),
  receive: (step, frame) =>
    dispatch(step, frame, { response: receiveResponse, request: receiveRequest, notification: receiveNotification }),
  command,
};
