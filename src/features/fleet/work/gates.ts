import { wordsOfAnswers } from "../../../contract/conversation.ts";
import { sentence } from "../../../contract/sentences/index.ts";
import type { Workspace } from "../../../core/workspace/workspace.ts";
import { quoteForShell } from "../../../helpers/text.ts";
import { runScript } from "../../../processes/script.ts";
import { othersAtWork, transact } from "../../../tasks/index.ts";
import { scriptIn } from "../../../workspaces/checks.ts";
import { endWatch, watchFromNow } from "../../../workspaces/watch.ts";
import { newAskId } from "../../asks/index.ts";
import { compileCommand, variableFor } from "../file/shell.ts";
import { render, spell } from "../file/template.ts";
import { type Ending, environmentFor, folderOfTry, type NodeRun, resolverFor, valueFile } from "./node-run.ts";
import { COMMAND_SECONDS, workspaceFor } from "./workspace.ts";

const APPROVE = "approve";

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

/** New files that a gate leaves are no part of the run's work, as those of a verification are not. */
export async function runCommandGate(job: NodeRun, command: string, retries: number): Promise<Ending> {
  const {
    runs: { services },
    step,
    environment,
  } = job;
  const workspace = await workspaceFor(job, false);
  if (workspace.kind !== "worktree") return tryCommand(job, workspace, command, retries);
  const name = `gate-${step.launch}`;
  await watchFromNow(services, workspace, name, environment, othersAtWork(services, workspace).length > 0);
  return tryCommand(job, workspace, command, retries).finally(() => endWatch(services, workspace, name, environment));
}

async function tryCommand(job: NodeRun, workspace: Workspace, command: string, retries: number): Promise<Ending> {
  const { runs, run, step, signal } = job;
  const { paths } = runs.services;
  const script = scriptIn(runs.services, workspace, scriptFor(job, command), environmentFor(job));
  const kept = { ...script, directory: workspace.directory, seconds: COMMAND_SECONDS };
  // A try that has ended keeps its folder, so after a restart it gives its result again without running.
  for (let number = 0; ; number++) {
    const folder = folderOfTry(paths, run.id, step, number);
    const { problem, output } = await runScript(paths, { ...kept, folder }, signal);
    const result = { report: output, output: output.replace(/\n+$/, ""), branch: run.branch };
    if (!problem) return { status: "completed", passed: true, result };
    const error = sentence("program_ended", { program: sentence("the_command"), how: problem });
    if (number >= retries) return { status: "failed", passed: false, error, result };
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
