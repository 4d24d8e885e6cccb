import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { CockpitError, invalidArgument } from "../../contract/errors.ts";
import { type Call, type CheckedInput, callingTask, type Handlers } from "../../contract/handler.ts";
import type { Answer, Ask, asks as askOperations, Display } from "../../contract/operations/asks.ts";
import { errorFor, type Said, sentence, warningOf } from "../../contract/sentences/index.ts";
import { needsResume } from "../../core/task/task.ts";
import { copyMedia, inspectMedia } from "../../git/media.ts";
import { findTask, type Services, transact } from "../../tasks/index.ts";
import { type Asks, newAskId, refuseAsker } from "./asks.ts";

const KEPT_DISPLAYS = 100;

function choicesOf({ choices = [], multiple }: CheckedInput<"ask">): Ask["choices"] {
  const repeated = choices.find((choice) => choices.find(({ id }) => id === choice.id) !== choice);
  if (repeated) throw invalidArgument(`The choice "${repeated.id}" was given twice. Give it once.`);
  if (multiple && choices.length === 0) throw invalidArgument("--multiple needs choices. Add --choice for each.");
  return choices.map(({ id, description }) => ({ value: id, description: description[0] ?? null }));
}

function answersTo(ask: Ask, { choices = [], input }: CheckedInput<"ask.answer">): Answer[] {
  const offered = ask.choices.map(({ value }) => value);
  const values = [...new Set(choices)];
  const [value, another] = values;
  const unknown = values.find((one) => !offered.includes(one));
  if (value === undefined && input === undefined) throw errorFor("invalid_argument", "answer_missing");
  if (unknown !== undefined) {
    const advice = offered.length > 0 ? `Choose from ${offered.join(", ")}, or use --input.` : "Use --input.";
    throw new CockpitError("invalid_answer", `"${unknown}" is not a choice of this Ask. ${advice}`);
  }
  if (another !== undefined && !ask.multiple) {
    throw new CockpitError("invalid_answer", "This Ask takes a single choice. Give --choice once.");
  }
  const answers: Answer[] = [];
  if (value !== undefined) answers.push(ask.multiple ? { type: "choices", values } : { type: "choice", value });
  if (input !== undefined) answers.push({ type: "input", value: input });
  return answers;
}

/** An Ask hands a decision to a person, so the task or Fleet run that opened it may not answer it. */
function refuseOwnAnswer(services: Services, ask: Ask, call: Call): void {
  const caller = callingTask(call);
  if (!caller) return;
  const isOwn = ask.taskId ? ask.taskId === caller : ask.fleetRunId === findTask(services, caller).fleetRunId;
  if (!isOwn) return;
  throw new CockpitError(
    "self_approval_denied",
    "A task cannot answer its own Ask or its own Fleet's gate. Leave it to the user.",
  );
}

function warningOn(services: Services, { taskId, fleetRunId, choices, answers: [first] }: Ask): Said | undefined {
  if (taskId) {
    return needsResume(findTask(services, taskId)) ? sentence("answer_queued", { taskId: taskId }) : undefined;
  }
  if (first?.type !== "input" || choices.some(({ value }) => value === first.value.trim().toLowerCase()))
    return undefined;
  return `Words alone reject a gate. To approve it with a comment, retry it (see \`cockpit fleet status ${fleetRunId}\`), and give --choice approve with --input.`;
}

export function askHandlers(services: Services, asks: Asks): Handlers<keyof typeof askOperations> {
  const { database } = services.records;
  return {
    ask: (input, call) =>
      call.onceSlowly(async (commit) => {
        const caller = callingTask(call);
        if (!caller)
          throw invalidArgument("Only an agent's task can ask, as the answer wakes it. Run this inside one.");
        const task = findTask(services, caller);
        refuseAsker(task);
        const id = newAskId();
        const choices = choicesOf(input);
        const media = await copyMedia(await inspectMedia(input.media ?? []), join(services.paths.media, task.id, id));
        const { summary, multiple = false } = input;
        const draft = { id, taskId: task.id, fleetRunId: task.fleetRunId, summary, choices, multiple, media };
        return commit(() => ({
          askId: transact(services, (transaction) => asks.open(transaction, draft)).id,
          status: "scheduled",
        }));
      }),
    "ask.list": ({ task, all = false }) => ({ asks: asks.list(task ? findTask(services, task).id : null, all) }),
    "ask.get": ({ askId }) => ({ ask: asks.find(askId) }),
    "ask.answer": (input, call) =>
      call.once(() => {
        const pending = asks.findPending(input.askId);
        refuseOwnAnswer(services, pending, call);
        const ask = transact(services, (transaction) => asks.answer(transaction, pending, answersTo(pending, input)));
        return { ask, ...warningOf(warningOn(services, ask)) };
      }),
    "ask.close": ({ askId }, call) =>
      call.once(() => ({ ask: transact(services, (transaction) => asks.close(transaction, asks.findPending(askId))) })),
    display: ({ text, title = null }, call) =>
      call.once(() => {
        const id = `display_${randomBytes(6).toString("hex")}`;
        const display: Display = { id, taskId: callingTask(call), title, text, createdAt: new Date().toISOString() };
        database.run("INSERT INTO displays VALUES (NULL, ?)", JSON.stringify(display));
        database.run("DELETE FROM displays WHERE ordinal <= last_insert_rowid() - ?", KEPT_DISPLAYS);
        return { displayId: id };
      }),
    "display.list": () => ({ displays: database.documents("SELECT body FROM displays ORDER BY ordinal DESC") }),
  };
}
