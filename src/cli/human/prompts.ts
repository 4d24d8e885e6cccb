// Answering approvals and questions in place.
import { createInterface } from "node:readline/promises";
import type { Client } from "../../client/client.ts";
import type { Input } from "../../contract/operations/index.ts";
import type { Question, TurnRequest } from "../../contract/views.ts";
import { oneLine } from "./text.ts";

/** Returns null if input ends, or if someone else answers the request first. */
async function readLine(prompt: string, signal: AbortSignal): Promise<string | null> {
  const reader = createInterface({ input: process.stdin, output: process.stdout });
  // While it reads, Ctrl-C comes to readline as a key and not to the process as a signal.
  reader.on("SIGINT", () => process.kill(process.pid, "SIGINT"));
  const ended = new Promise<null>((resolve) => reader.once("close", () => resolve(null)));
  try {
    return await Promise.race([
      reader.question(prompt, { signal }).then(
        (line) => line.trim(),
        () => null,
      ),
      ended,
    ]);
  } finally {
    reader.close();
  }
}

export const confirm = async (prompt: string): Promise<boolean> =>
  /^y(es)?$/i.test((await readLine(prompt, new AbortController().signal)) ?? "");

/** A number picks the option with that number. Anything else is taken as free text. */
export function choicesFrom(line: string, { options }: Question): string[] {
  const picked = line
    .split(/[\s,]+/)
    .map((word) => (/^\d+$/.test(word) ? options[Number(word) - 1]?.label : undefined));
  return picked.every((label) => label !== undefined) ? picked : [line];
}

export function answerInput(
  answers: { id: string; choices: string[] }[],
): Pick<Input<"task.answer">, "questions" | "text"> {
  const hasSeveral = answers.some(({ choices }) => choices.length > 1);
  return hasSeveral ? { questions: answers } : { text: answers.flatMap(({ choices }) => choices) };
}

async function askQuestions(
  client: Client,
  taskId: string,
  request: TurnRequest,
  signal: AbortSignal,
): Promise<boolean> {
  const answers: { id: string; choices: string[] }[] = [];
  for (const question of request.questions ?? []) {
    const hint = question.options.length === 0 ? "text" : question.multiSelect ? "numbers" : "number";
    const line = await readLine(`Answer to ${oneLine(question.id)} (${hint}): `, signal);
    if (line === null) return false;
    answers.push({ id: question.id, choices: choicesFrom(line, question) });
  }
  await client.call("task.answer", { taskId, request: request.requestId, ...answerInput(answers) });
  return true;
}

async function askApproval(
  client: Client,
  taskId: string,
  { requestId, isPlan }: TurnRequest,
  signal: AbortSignal,
): Promise<boolean> {
  for (;;) {
    const prompt = isPlan ? "Carry it out? [y]es, [r]evise, [n]o: " : "Allow? [y]es, [a]lways, [r]evise, [n]o: ";
    const line = (await readLine(prompt, signal))?.toLowerCase();
    if (line === undefined) return false;
    const target = { taskId, request: requestId };
    if (/^(y|yes)$/.test(line)) await client.call("task.approve", target);
    else if (/^(a|always)$/.test(line)) await client.call("task.approve", { ...target, scope: "always" });
    else if (/^(n|no)$/.test(line)) await client.call("task.deny", target);
    else if (/^(r|revise)$/.test(line)) {
      const text = await readLine("What should it do instead? ", signal);
      if (text === null) return false;
      if (text === "") continue;
      await client.call("task.revise", { ...target, text });
    } else continue;
    return true;
  }
}

/** Returns whether the person answered. */
export const askPerson = (
  client: Client,
  taskId: string,
  request: TurnRequest,
  signal: AbortSignal,
): Promise<boolean> =>
  request.kind === "approval"
    ? askApproval(client, taskId, request, signal)
    : askQuestions(client, taskId, request, signal);
