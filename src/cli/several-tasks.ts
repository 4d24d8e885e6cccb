// The verbs that take several ids. The operation is called once for each, and one refusal does not hold up the rest.
import type { Client } from "../client/client.ts";
import { type Failure, invalidArgument, toFailure } from "../contract/errors.ts";
import type { Reply } from "../contract/wire.ts";
import { printFailure, printForPerson } from "./human/answers.ts";
import { commandStartedAt, isForPerson, printAnswer } from "./json-output.ts";
import type { Invocation } from "./parse.ts";
import { takesSeveralIds } from "./short-commands.ts";
import { findById } from "./task-names.ts";

type Result = Reply & { taskId: string };

export const hasSeveralIds = ({ command, values }: Invocation): boolean =>
  takesSeveralIds(command) && (values.taskId as string[]).length > 1;

/** With one id, the operation gets the same input as from any other caller. */
export function withOneId(invocation: Invocation): Invocation {
  const { command, values } = invocation;
  if (!takesSeveralIds(command)) return invocation;
  return { ...invocation, values: { ...values, taskId: (values.taskId as string[])[0] } };
}

function replyFor(results: Result[]): Reply & { data: object } {
  const failures = results.filter((result): result is Result & Failure => !result.ok);
  const [first] = failures;
  if (!first) return { ok: true, data: { results } };
  const error = `${failures.length} of ${results.length} failed; see data.results. For ${first.taskId}: ${first.error}`;
  return { ok: false, error, code: first.code, data: { results } };
}

export async function executeForEach(client: Client, invocation: Invocation): Promise<void> {
  const { command, values, wantsJson } = invocation;
  if (values.request) throw invalidArgument("--request belongs to one task. Give one id, or leave --request out.");
  const isPerson = isForPerson(wantsJson);
  // First, so that a mistyped id changes nothing.
  const tasks = await Promise.all((values.taskId as string[]).map((reference) => findById(client, reference)));
  const results: Result[] = [];
  for (const taskId of new Set(tasks.map(({ id }) => id))) {
    const reply = await client.perform(command.name, { ...values, taskId }, commandStartedAt).catch(toFailure);
    results.push({ taskId, ...reply });
    if (!isPerson) continue;
    if (reply.ok) printForPerson(command.name, reply.data);
    else printFailure(reply);
  }
  if (!isPerson) printAnswer(invocation, replyFor(results));
}
