// `task wait --results` for a person: each task's result under its name.
import { type Client, deadlineAfter } from "../../client/client.ts";
import type { ClientInput } from "../../contract/operations/index.ts";
import type { Result } from "../../contract/operations/waiting.ts";
import { commandStartedAt, setExitStatus } from "../json-output.ts";
import { failureOutput } from "./finishing.ts";
import { describeRequest, printShortcomings } from "./task.ts";
import { paint, plain, print, printWarning } from "./text.ts";

function show(result: Result): void {
  const { taskId, name, status, stopReason, turnRequests, budgetReached } = result;
  print(`${paint("bold", plain(name))} ${paint("dim", `${taskId} ${(stopReason ?? status).replace("_", " ")}`)}`);
  print(turnRequests.length > 0 ? turnRequests.map(describeRequest).join("\n") : plain(result.message));
  printShortcomings(result);
  if (budgetReached) printWarning(`Its budget of ${budgetReached} is spent.`);
  for (const output of failureOutput(result.verification)) print(output);
}

export async function showResults(client: Client, input: ClientInput<"task.wait">): Promise<boolean> {
  const { timeout = Number.POSITIVE_INFINITY, check = false, ...target } = input;
  const results = await client.results(target, deadlineAfter(timeout, commandStartedAt));
  for (const result of results.reports) show(result);
  if (results.unreported.length > 0) printWarning(`No result yet from ${results.unreported.join(", ")}.`);
  setExitStatus({ ok: true, data: results }, check);
  return true;
}
