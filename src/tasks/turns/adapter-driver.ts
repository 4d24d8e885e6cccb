// Runs an agent's adapter inside a transaction, in both directions.
import type { AgentCommand } from "../../agents/adapter.ts";
import { agentWithId, signInAdvice } from "../../agents/table.ts";
import { type AdapterInput, translate } from "../../agents/translate.ts";
import { type AgentEvent, agentEvent } from "../../core/agent-events.ts";
import { type Observation, observe } from "../../core/observe.ts";
import type { AgentOrder, Effect } from "../../core/rule.ts";
import { type Message, type RunId, runOf, type Task } from "../../core/task.ts";
import type { Unit } from "../commit/transaction.ts";
import type { AgentRun } from "../records.ts";
import { handover } from "./handover.ts";

/** An agent's own ids start over with each process, so they are scoped to the run. */
const scoped = (run: AgentRun, id: string): string => `${run.id}.${id}`;

function toObservation(unit: Unit, run: AgentRun, event: Exclude<AgentEvent, { kind: "text" | "quota" }>): Observation {
  switch (event.kind) {
    case "request":
      return { ...event, request: { ...event.request, requestId: scoped(run, event.request.requestId) } };
    case "startFailed": {
      const advice = event.isSignedOut ? `\n${signInAdvice(run.agentType, unit.task(run.taskId).account.name)}` : "";
      return { ...event, message: event.message + advice };
    }
    case "requestWithdrawn":
      return { ...event, requestId: scoped(run, event.requestId) };
    case "turnEnded": {
      const { outcome, answerKey } = event;
      const { conversation } = unit.context.records;
      unit.writePieces();
      const turn = unit.task(run.taskId).turnCount;
      const answer = answerKey === null ? "" : conversation.textOf(run.taskId, turn, scoped(run, answerKey));
      return { kind: "turnEnded", outcome, answer };
    }
    default:
      return event;
  }
}

/** A run that its task has let go of has no say any more. */
export function isCurrent(unit: Unit, run: { id: RunId; taskId: string }): boolean {
  const task = unit.peek(run.taskId);
  return task !== undefined && runOf(task) === run.id;
}

export function stepAgent(unit: Unit, run: AgentRun, input: AdapterInput): void {
  const { adapter } = agentWithId(run.agentType);
  if (!adapter || !isCurrent(unit, run)) return;
  const { options, grants } = unit.task(run.taskId);
  const { state, lines, events } = translate(adapter, run.state, { ...run.setup, options, grants }, input);
  run.state = state;
  for (const line of lines) unit.feed(run, { kind: "line", ...line });
  for (const { data: event } of events.map((unchecked) => agentEvent.safeParse(unchecked))) {
    if (!event || !isCurrent(unit, run)) continue;
    if (event.kind === "text") {
      unit.say(run.taskId, scoped(run, event.key), event.role, event.text);
      unit.update(run.taskId, { lastActivityAt: Date.now() });
    } else if (event.kind === "quota") {
      unit.context.accounts.noteQuota(run.agentType, unit.task(run.taskId).account.name, event.windows);
    } else {
      const observation = toObservation(unit, run, event);
      unit.apply(run.taskId, (change) => observe(change, observation));
    }
  }
}

export function orderAgent(unit: Unit, runId: RunId, order: AgentOrder): void {
  const run = unit.run(runId);
  if (run?.kind !== "agent") return;
  const prefixLength = scoped(run, "").length;
  stepAgent(unit, run, order.kind === "respond" ? { ...order, requestId: order.requestId.slice(prefixLength) } : order);
}

type Delivery = Extract<Effect, { kind: "deliver" }>;

function commandFor(unit: Unit, task: Task, first: Message, text: string, { needsHandover }: Delivery): AgentCommand {
  const { id, kind } = first;
  const context = needsHandover ? handover(unit, task) : [];
  if (kind === "goal") return { kind, id, objective: text, context };
  if (kind === "compact") return { kind, id, context };
  return { kind, prompt: { id, context, text, media: unit.context.records.messages.media(id) } };
}

export function deliver(unit: Unit, task: Task, delivery: Delivery): void {
  const run = unit.run(delivery.run);
  const [first] = delivery.messages;
  if (!run || !first) return;
  const text = delivery.messages.map(({ id }) => unit.context.records.messages.text(id)).join("\n\n");
  if (run.kind !== "agent") {
    unit.feed(run, { kind: "typed", text });
    return;
  }
  const command = commandFor(unit, task, first, text, delivery);
  unit.say(task.id, first.id, "user", first.kind === "prompt" ? text : `/${first.kind} ${text}`.trim());
  stepAgent(unit, run, command);
}
