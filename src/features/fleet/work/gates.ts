import { join } from "node:path";
import { wordsOfAnswers } from "../../../contract/conversation.ts";
import type { HomePaths } from "../../../contract/home.ts";
import { sentence } from "../../../contract/sentences/index.ts";
import { quoteForShell } from "../../../helpers/text.ts";
import { runScript } from "../../../processes/script.ts";
import { transact } from "../../../tasks/index.ts";
import { portVariables } from "../../../workspaces/leases.ts";
import { newAskId } from "../../asks/index.ts";
import { compileCommand, variableFor } from "../file/shell.ts";
import { render, spell } from "../file/template.ts";
import { confinementOfRun } from "../sandbox.ts";
import type { Step } from "../steps.ts";
import { commandsOfRun, type Ending, type NodeRun } from "./node-run.ts";
import { environmentFor, resolverFor, valueFile } from "./values.ts";
import { COMMAND_SECONDS, worktreeFor } from "./workspace.ts";

const APPROVE = "approve";

export const folderOfTry = (paths: HomePaths, runId: string, { launch }: Step, number: number): string =>
  join(commandsOfRun(paths, runId), `${launch}-${number}`);

/** Values come from files, which have no limit of size. The dot keeps the shell from dropping their last newlines. */
function scriptFor(job: NodeRun, command: string): string {
  const { script, references } = compileCommand(command);
  const resolve = resolverFor(job);
  const loads = references.map((reference, index) => {
    const name = variableFor(index);
    const file = valueFile(job, name, spell(resolve(reference)));
    return `${name}=$(cat ${quoteForShell(file)}; echo .); ${name}=\${${name}%.}; `;
  });
  return loads.join("") + script;
}

export async function runCommandGate(job: NodeRun, command: string, retries: number): Promise<Ending> {
  const { runs, run, step, signal } = job;
  const { paths } = runs.services;
  const workspace = await worktreeFor(job, false);
  const kept = {
    script: scriptFor(job, command),
    directory: workspace?.directory ?? run.directory,
    environment: { ...environmentFor(job), ...(workspace && portVariables(workspace)) },
    seconds: COMMAND_SECONDS,
    sparesLeftovers: false,
    confinement: confinementOfRun(runs.services, run.id, job.plan),
  };
  // A try that has ended keeps its folder, so after a restart it gives its result again without running.
  for (let number = 0; ; number++) {
    const folder = folderOfTry(paths, run.id, step, number);
    const { problem, output } = await runScript(paths, { ...kept, folder }, signal);
    const result = { report: output, output: output.replace(/\n+$/, ""), branch: run.branch };
    if (!problem) return { status: "completed", passed: true, result };
    if (number >= retries)
      return {
        status: "failed",
        passed: false,
        error: sentence("program_ended", { program: sentence("the_command"), how: problem }),
        result,
      };
  }
}

export async function runHumanGate(job: NodeRun, question: string): Promise<Ending> {
  const { runs, run, signal } = job;
  const { asks, services, notifier } = runs;
  const id = job.step.askId ?? newAskId();
  if (!job.step.askId) {
    const choices = [
      { value: APPROVE, description: "Go on" },
      { value: "reject", description: "Skip what follows" },
    ];
    const summary = render(question, resolverFor(job));
    transact(services, (transaction) => {
      job.remember({ askId: id });
      asks.open(transaction, { id, taskId: null, fleetRunId: run.id, summary, choices, multiple: false, media: [] });
    });
  }
  await notifier.until([run.id], () => asks.find(id).status !== "pending", { signal });
  const { status, answers } = asks.find(id);
  if (status === "pending") return runHumanGate(job, question);
  if (status === "closed") return { status: "interrupted", error: sentence("gate_closed") };
  const words = wordsOfAnswers(answers);
  // Free text is no approval unless it is that very word.
  const approved = words[0]?.trim().toLowerCase() === APPROVE;
  return {
    status: "completed",
    passed: approved,
    result: { report: words.join("\n"), output: { approved }, branch: run.branch },
  };
}
