// Records a new run, and the effect that starts its keeper.
import { join } from "node:path";
import type { Setup } from "../../agents/adapter.ts";
import { HOOK_FILE_VARIABLE } from "../../agents/screens.ts";
import { agentWithId } from "../../agents/table.ts";
import { nodeCommand, programPath } from "../../contract/built.ts";
import { introduction } from "../../contract/guide.ts";
import { isTerminal, type RunId, type Task } from "../../core/task/task.ts";
import type { Environment } from "../../helpers/environment.ts";
import { unguarded } from "../../processes/sandbox/guard.ts";
import type { Context, Transaction } from "../context.ts";
import { cockpitVariables } from "../environment.ts";
import { otherFoldersOf } from "../folders/other-folders.ts";
import type { AgentRun } from "../records.ts";
import { stepAgent } from "../turns/adapter-driver.ts";

const SANDBOX_GUIDE = `You run in a sandbox. You can write only in your working folder and $TMPDIR. Git is read-only, so \
leave your changes uncommitted, and Cockpit commits them. Most hosts are blocked: if you need one, say which. \
\`cockpit\` works for asking the user, and for the tasks that you create.`;

export const hookFileOf = ({ paths }: Context, run: RunId): string => join(paths.runs, run, "hooks");

function setupOf(context: Context, task: Task): Setup {
  const { systemPrompt, environment } = context.records.tasks.inputs(task.id);
  return {
    directory: task.directory,
    otherFolders: otherFoldersOf(context, task),
    mediaFolder: join(context.paths.media, task.id),
    resume: task.session,
    changedAccount:
      task.session !== null && (task.session.isFromOtherAccount || task.session.account !== task.account.name),
    systemPrompt: [introduction, task.sandbox && SANDBOX_GUIDE, systemPrompt].filter(Boolean).join("\n\n"),
    cockpit: {
      command: [nodeCommand(), programPath("cockpit")],
      variables: cockpitVariables(context, task, unguarded(environment ?? {})),
    },
    isRoot: process.getuid?.() === 0,
    isSandboxed: task.sandbox !== undefined,
  };
}

export function prepareLaunch(transaction: Transaction, task: Task, id: RunId): void {
  const { context } = transaction;
  const { records } = context;
  const { command } = records.tasks.inputs(task.id);
  const { adapter, screen } = agentWithId(task.agentType);
  const base = { id, taskId: task.id, lastInput: 0 };
  if (isTerminal(task) || !adapter) {
    transaction.addRun({ ...base, kind: "terminal", agentType: task.agentType, hooks: { offset: 0, isInTurn: false } });
    // The space keeps a command that starts with "-" from being taken for the shell's own flag.
    const args =
      screen?.args(task.options, task.session?.id) ?? (task.runsCommand && command ? ["-c", ` ${command}`] : []);
    const variables: Environment = screen?.hasHooks ? { [HOOK_FILE_VARIABLE]: hookFileOf(context, id) } : {};
    records.effects.add(task.id, { kind: "start", run: id, args, variables });
    return;
  }
  const setup = setupOf(context, task);
  const run: AgentRun = {
    ...base,
    kind: "agent",
    agentType: task.agentType,
    setup,
    state: adapter.initialState(),
    offset: 0,
  };
  transaction.addRun(run);
  const launch = adapter.launch({
    ...setup,
    options: task.options,
    grants: task.grants,
    outputSchema: task.outputSchema,
  });
  records.effects.add(task.id, { kind: "start", run: id, ...launch });
  stepAgent(transaction, run, { kind: "greet" });
}

/** Its output goes to stderr, of which the keeper keeps the end. */
export function prepareSetup(transaction: Transaction, task: Task, id: RunId, command: string): void {
  transaction.addRun({ id, taskId: task.id, lastInput: 0, kind: "setup" });
  const args = ["-c", `exec 1>&2 </dev/null\n${command}`];
  transaction.context.records.effects.add(task.id, { kind: "start", run: id, args, variables: {} });
}
