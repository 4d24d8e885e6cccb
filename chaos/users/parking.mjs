// Leaves a task idle until it is parked, and through some more kills, and then wakes it.
import { join } from "node:path";
import { namesIn } from "../evidence.mjs";
import { until } from "../patience.mjs";
import { Task } from "./task.mjs";

/** Nothing in a snapshot says that a task is parked: it is ready, and has no run. */
async function isParked(task) {
  if (namesIn(join(task.user.world.home, "runs")).some((name) => name.startsWith(task.id))) return false;
  const { readyForNextPrompt, status } = await task.call("get");
  if (!readyForNextPrompt) await task.revive();
  return readyForNextPrompt && status !== "running";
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
