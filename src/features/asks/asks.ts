import { randomBytes, randomUUID } from "node:crypto";
import { agentWithId, TERMINAL } from "../../agents/table.ts";
import { wordsOfAnswers } from "../../contract/conversation.ts";
import { CockpitError } from "../../contract/errors.ts";
import type { Answer, Ask } from "../../contract/operations/asks.ts";
import { errorFor } from "../../contract/sentences/index.ts";
import type { Question } from "../../contract/views.ts";
import { receiveNotice, send, setPendingAsk } from "../../core/task/queue.ts";
import { refuseCompleted } from "../../core/task/refusals.ts";
import { type Message, needsResume, type Task, type TaskId } from "../../core/task/task.ts";
import { DocumentStore } from "../../store/database.ts";
import type { Services, Transaction } from "../../tasks/index.ts";

type AskDraft = Omit<Ask, "status" | "answers" | "createdAt" | "resolvedAt">;

export const newAskId = (): string => `ask_${randomBytes(6).toString("hex")}`;

export function refuseAsker(task: Task): void {
  if (task.agent.type === TERMINAL) {
    throw new CockpitError("unsupported", "A Terminal task cannot be woken by an answer. Use `cockpit display`.");
  }
  refuseCompleted(task);
  if (task.hasPendingAsk) {
    throw new CockpitError(
      "ask_already_pending",
      `Task ${task.id} already has an Ask. End the turn and await its answer, or close it: see \`cockpit ask list --task ${task.id}\`.`,
    );
  }
}

function answerMessage({ id, answers, isAside, summary }: Ask): string {
  // An agent that asked in passing knows its question, and nothing of the Ask.
  if (isAside) {
    return `You asked: ${summary}\nThe user answers: ${wordsOfAnswers(answers).join(", ")}`;
  }
  const event = "cockpit.ask.resolved";
  return JSON.stringify({ event, version: 1, ask_id: id, outcome: "answered", answered_by: "user", answers });
}

function wake(transaction: Transaction, taskId: TaskId, ask: Ask): void {
  const message: Message = { id: randomUUID(), kind: "prompt", trigger: "ask" };
  transaction.context.records.messages.add(taskId, message.id, { text: answerMessage(ask), media: [] });
  const steer = ask.isAside && agentWithId(transaction.task(taskId).agent.type).abilities.includes("steer");
  // A task that has lost its process refuses `send`. As a notice, the answer waits until the task is resumed.
  transaction.apply(taskId, (change) =>
    needsResume(change.task) ? receiveNotice(change, message) : send(change, message, steer),
  );
}

export class Asks extends DocumentStore<Ask> {
  protected readonly table = "asks";
  protected notFound = (id: string): Error =>
    new CockpitError("ask_not_found", `There is no Ask ${id}. See \`cockpit ask list\`.`);
  /** Each is called inside the transaction that opens or resolves an Ask. */
  readonly observers: ((transaction: Transaction, ask: Ask) => void)[] = [];

  constructor({ records, reportObservers, asideObservers }: Services) {
    super(records.database);
    reportObservers.push((transaction, { id }, { status }) => {
      if (status === "completed") for (const ask of this.pendingOf(id)) this.close(transaction, ask);
    });
    asideObservers.push((transaction, task, question) => this.openAside(transaction, task, question));
  }

  list(taskId: TaskId | null, includesResolved: boolean): Ask[] {
    const ofTask = taskId === null ? "? IS NULL" : "task_id = ?";
    return this.select(`${ofTask} AND ${includesResolved ? "TRUE" : "status = 'pending'"} ORDER BY rowid`, taskId);
  }

  /** Oldest first. At most one of them is not an aside. */
  pendingOf(taskId: TaskId): Ask[] {
    return this.list(taskId, false);
  }

  findPending(id: string): Ask {
    const ask = this.find(id);
    if (ask.status === "pending") return ask;
    throw errorFor("invalid_ask_state", "ask_settled", { askId: id, status: ask.status });
  }

  open(transaction: Transaction, draft: AskDraft): Ask {
    if (draft.taskId && !draft.isAside) refuseAsker(transaction.task(draft.taskId));
    const createdAt = new Date().toISOString();
    return this.save(transaction, { ...draft, status: "pending", answers: [], createdAt, resolvedAt: null });
  }

  private openAside(
    transaction: Transaction,
    { id, fleetRunId }: Task,
    { question, options, multiSelect }: Question,
  ): void {
    const choices = options.map(({ label, description }) => ({ value: label, description: description || null }));
    const asked = { summary: question, choices, multiple: multiSelect, media: [] };
    this.open(transaction, { id: newAskId(), taskId: id, fleetRunId, ...asked, isAside: true });
  }

  answer(transaction: Transaction, ask: Ask, answers: Answer[]): Ask {
    const resolvedAt = new Date().toISOString();
    const answered = this.save(transaction, { ...ask, status: "answered", answers, resolvedAt });
    if (ask.taskId) wake(transaction, ask.taskId, answered);
    return answered;
  }

  close(transaction: Transaction, ask: Ask): Ask {
    return this.save(transaction, { ...ask, status: "closed", resolvedAt: new Date().toISOString() });
  }

  private save(transaction: Transaction, ask: Ask): Ask {
    this.database.run(
      "INSERT INTO asks VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET status = excluded.status, body = excluded.body",
      ...[ask.id, ask.taskId, ask.status, JSON.stringify(ask)],
    );
    if (ask.taskId && !ask.isAside)
      transaction.apply(ask.taskId, (change) => setPendingAsk(change, ask.status === "pending"));
    for (const observer of this.observers) observer(transaction, ask);
    return ask;
  }
}
