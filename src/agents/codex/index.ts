import type { Adapter, AgentCommand, Prompt } from "../adapter.ts";
import { fitsInline, say, textBlocks } from "../content.ts";
import { call, describeError, dispatch, notify, type RpcFrame } from "../json-rpc.ts";
import type { ThreadOpened } from "./frames.ts";
import { beginInspection, continueInspection } from "./inspect.ts";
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
      // In a turn this joins it, and unlike turn/steer it cannot miss one that has just ended.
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
    const turnId = (result as { turn?: { id: string } }).turn?.id;
    expectTurn(step, threadId, turnId ? turnId !== state.lastTurnId : state.outcome === null);
  }
  endTurnIfQuiet(step);
}

function receiveResponse(step: CodexStep, purpose: Purpose, frame: RpcFrame): void {
  const { result, error } = frame;
  if (purpose === "turn") return turnAnswered(step, frame);
  if (purpose === "settings" && error) return settingsRefused(step, describeError(error));
  if (purpose === "settings" || purpose === "other") return;
  if (purpose === "account" || purpose === "quota") return continueInspection(step, purpose, frame);
  if (error) {
    const advice = step.config.resume ? " If its session is lost, resume with --fresh-session." : "";
    return step.emit({ kind: "startFailed", message: `Codex could not start: ${describeError(error)}.${advice}` });
  }
  if (purpose === "thread") return threadOpened(step, result as ThreadOpened);
  if (purpose === "models") return continueInspection(step, purpose, frame);
  notify(step, "initialized", {});
  if (step.config.isInspection) beginInspection(step, result ?? {});
  else openThread(step);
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
