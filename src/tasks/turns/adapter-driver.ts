// Runs an agent's adapter inside a transaction, in both directions.

import type { AgentCommand } from "../../agents/adapter.ts";
import { agentWithId, signInAdvice } from "../../agents/table.ts";
import { type AdapterInput, type Translation, translate } from "../../agents/translate.ts";
import { type AgentEvent, agentEvent } from "../../core/agent-events.ts";
import { type Observation, observe } from "../../core/observe.ts";
import type { AgentOrder, Effect } from "../../core/rule.ts";
import { isCurrentRun, type Message, type RunId, type Task } from "../../core/task.ts";
import { recordUsage } from "../checkpoints/record.ts";
import type { Transaction } from "../context.ts";
import type { AgentRun, Run } from "../records.ts";
import { handover } from "./handover.ts";

/** An agent's own ids start over with each process, so they are scoped to the run. */
const scoped = (run: AgentRun, id: string): string => `${run.id}.${id}`;

function toObservation(
  transaction: Transaction,
  run: AgentRun,
  event: Exclude<AgentEvent, { kind: "text" | "quota" }>,
): Observation {
  switch (event.kind) {
    case "request":
      return { ...event, request: { ...event.request, requestId: scoped(run, event.request.requestId) } };
    case "startFailed": {
      const advice = event.isSignedOut
        ? `\n${signInAdvice(run.agentType, transaction.task(run.taskId).account.name)}`
        : "";
      return { ...event, message: event.message + advice };
    }
    case "requestWithdrawn":
      return { ...event, requestId: scoped(run, event.requestId) };
    case "turnEnded": {
      const { outcome, answerKey, anchor } = event;
      const { conversation } = transaction.context.records;
      transaction.writePieces();
      const turn = transaction.task(run.taskId).turnCount;
      const answer = answerKey === null ? "" : conversation.textOf(run.taskId, turn, scoped(run, answerKey));
      return { kind: "turnEnded", outcome, answer, anchor };
    }
    default:
      return event;
  }
}

export const isCurrent = (transaction: Transaction, run: Run): boolean =>
  isCurrentRun(transaction.peek(run.taskId), run.id);

/** An agent that floods Cockpit with bad frames must not fill the log too. */
const LOGGED_DROPS_PER_RUN = 20;

function logDrop({ context: { log } }: Transaction, run: AgentRun, { dropped, fault }: Translation): void {
  if (!dropped && !fault) return;
  run.droppedFrames = (run.droppedFrames ?? 0) + 1;
  if (run.droppedFrames > LOGGED_DROPS_PER_RUN) return;
  if (fault) log.error(`The ${run.agentType} adapter failed on a frame of run ${run.id}`, fault);
  else log.info(`Dropped a frame of run ${run.id}: ${dropped}`);
}

export function stepAgent(transaction: Transaction, run: AgentRun, input: AdapterInput): void {
  const { adapter } = agentWithId(run.agentType);
  if (!adapter || !isCurrent(transaction, run)) return;
  const { options, grants } = transaction.task(run.taskId);
  const translation = translate(adapter, run.state, { ...run.setup, options, grants }, input);
  const { state, lines, events } = translation;
  logDrop(transaction, run, translation);
  run.state = state;
  for (const line of lines) transaction.feed(run, { kind: "line", ...line });
  for (const { data: event } of events.map((unchecked) => agentEvent.safeParse(unchecked))) {
    if (!event || !isCurrent(transaction, run)) continue;
    if (event.kind === "text") {
      transaction.say(run.taskId, scoped(run, event.key), event.role, event.text);
      transaction.update(run.taskId, { lastActivityAt: Date.now() });
    } else if (event.kind === "quota") {
      transaction.context.accounts.noteQuota(run.agentType, transaction.task(run.taskId).account.name, event.windows);
    } else {
      if (event.kind === "usage") recordUsage(transaction, run.taskId, event.usage);
      const observation = toObservation(transaction, run, event);
      transaction.apply(run.taskId, (change) => observe(change, observation));
    }
  }
}

export function orderAgent(transaction: Transaction, runId: RunId, order: AgentOrder): void {
  const run = transaction.run(runId);
  if (run?.kind !== "agent") return;
  const prefixLength = scoped(run, "").length;
  stepAgent(
    transaction,
    run,
    order.kind === "respond" ? { ...order, requestId: order.requestId.slice(prefixLength) } : order,
  );
}

type Delivery = Extract<Effect, { kind: "deliver" }>;

function commandFor(
  transaction: Transaction,
  task: Task,
  first: Message,
  text: string,
  { needsHandover }: Delivery,
): AgentCommand {
  const { id, kind } = first;
  const context = needsHandover ? handover(transaction, task) : [];
  if (kind === "goal") return { kind, id, objective: text, context };
  if (kind === "compact") return { kind, id, context };
  return { kind, prompt: { id, context, text, media: transaction.context.records.messages.media(id) } };
}

export function deliver(transaction: Transaction, task: Task, delivery: Delivery): void {
  const run = transaction.run(delivery.run);
  const [first] = delivery.messages;
  if (!run || !first) return;
  const text = delivery.messages.map(({ id }) => transaction.context.records.messages.text(id)).join("\n\n");
  if (run.kind !== "agent") {
    transaction.feed(run, { kind: "typed", text });
    return;
  }
  const command = commandFor(transaction, task, first, text, delivery);
  transaction.say(task.id, first.id, "user", first.kind === "prompt" ? text : `/${first.kind} ${text}`.trim());
  stepAgent(transaction, run, command);
}
