// Leaves a task idle until it is parked, and through some more kills, and then wakes it.
import { join } from "node:path";
import { namesIn } from "../evidence.mjs";
import { until } from "../patience.mjs";
import { Task } from "./task.mjs";

const hasRun = ({ id, user }) => namesIn(join(user.world.home, "runs")).some((name) => name.startsWith(id));

const isReady = ({ readyForNextPrompt, status }) => readyForNextPrompt && status !== "running";

/**
 * Nothing in a snapshot says that a task is parked: it is ready, and has no run. It may be lost or recovered at any
 * moment, so it must stand the same before and after the look at its runs.
 */
async function isParked(task) {
  if (hasRun(task)) return false;
  const before = await task.call("get");
  if (!before.readyForNextPrompt) await task.revive();
  if (!isReady(before) || hasRun(task)) return false;
  const after = await task.call("get");
  return isReady(after) && after.latestReportSeq === before.latestReportSeq;
}

export async function park(user) {
  const { world } = user;
  const task = await Task.create(user, "say", { directory: user.folder });
  await task.finish();
  await until(() => isParked(task), `Task ${task.id} was never parked.`);
  const stateOf = ({ status, stopReason, needsResume, latestReportSeq }) => ({
    status,
    stopReason,
    needsResume,
    latestReportSeq,
  });
  const before = stateOf(await task.call("get"));
  const { bootedAt } = world.daemons;
  await until(() => world.isOver || world.daemons.bootedAt !== bootedAt || Date.now() > user.startedAt + 20_000);
  const after = stateOf(await task.call("get"));
  await task.do();
  await task.complete();
  user.count("parked tasks woken");
  return { ...user.evidence(), parked: { before, after } };
}
