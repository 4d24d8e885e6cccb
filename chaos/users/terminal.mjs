// Types lines into a shell, and runs a command of its own in a terminal. Each notes in a file that it ran.
import { linesOf } from "../evidence.mjs";
import { until } from "../patience.mjs";

const LINES = 4;
const WAIT_SECONDS = 1;

async function open(user, input) {
  const { taskId } = await user.call("task.create", { directory: user.folder, ...input });
  user.world.taskIds.add(taskId);
  return taskId;
}

/** Returns the numbers that it acknowledged, and how often it said that the shell was lost. */
async function typeInShell(user, taskId) {
  const told = { typed: [], losses: 0 };
  async function type(text) {
    if (await user.call("task.send", { taskId, text }, "invalid_task_state")) return true;
    const { startFailed, needsResume } = await user.call("task.get", { taskId });
    if (startFailed || needsResume) told.losses += 1;
    if (startFailed || needsResume) await user.call(startFailed ? "task.retry-start" : "task.resume", { taskId });
    return false;
  }
  while (told.typed.length < LINES) {
    const number = ++user.world.lastNumber;
    if (await type(`echo ${number} >> typed`)) told.typed.push(number);
    if (user.dice.below(2) === 0) await user.call("task.wait", { taskId, timeout: WAIT_SECONDS });
  }
  // A shell runs its lines in order, so after one that is seen to have run, no earlier one is still to come.
  await until(async () => {
    if (await type("echo >> last")) await user.call("task.wait", { taskId, timeout: WAIT_SECONDS });
    return linesOf(user.path("last")).length > 0;
  }, `The shell of task ${taskId} ran no more lines.`);
  return told;
}

async function runCommand(user, taskId) {
  await until(
    async () => (await user.call("task.wait", { taskId, timeout: WAIT_SECONDS })).status !== "running",
    `The command of task ${taskId} never ended.`,
  );
  await user.recoverAll();
  return (await user.call("task.get", { taskId })).status;
}

export async function useTerminals(user) {
  const shellId = await open(user, { agentType: "terminal" });
  const told = await typeInShell(user, shellId);
  const commandId = await open(user, { command: "echo started >> command; sleep 0.3; echo ended >> command" });
  const status = await runCommand(user, commandId);
  for (const taskId of [shellId, commandId]) await user.call("task.remove", { taskId });
  user.count("lines typed into shells", told.typed.length);
  user.count("commands in terminals");
  return {
    ...user.evidence([shellId, commandId]),
    shell: { ...told, strikes: user.strikesOn(shellId), ran: linesOf(user.path("typed")).map(Number) },
    command: { status, strikes: user.strikesOn(commandId), notes: linesOf(user.path("command")) },
  };
}
