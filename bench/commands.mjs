// The time of everyday commands, as ratios to the start of Node itself.
import { measureAcpx } from "./acpx.mjs";
import { reportRatio, turnAbout, withCockpit } from "./kit.mjs";

const TASKS = 10;

async function measure(cockpit) {
  const { command, node, runTask } = cockpit;
  const ratio = async (name, target, contender) =>
    reportRatio(name, await turnAbout([contender, () => node("-e", "0")]), target);

  const [{ taskId }] = Array.from({ length: TASKS }, runTask);
  await ratio("task list", 1.7, () => command("task", "list"));
  await ratio("task get", 1.7, () => command("task", "get", taskId));
  await ratio("task send --wait", 2.1, () => command("task", "send", taskId, "--text", "Hello", "--wait", "--check"));
  await ratio("task run", 5.4, { run: runTask, after: (task) => command("task", "complete", task.taskId) });
  cockpit.stopDaemon();
  await ratio("task list, with no daemon", 12, {
    run: () => command("task", "list"),
    after: () => cockpit.stopDaemon(),
  });
}

export default async function commands() {
  await withCockpit(measure);
  if (process.env.BENCH_ACPX) await measureAcpx(process.env.BENCH_ACPX, TASKS);
}
