// Schedules a task for a moment that is about to come, and then starts the same schedule by hand.
import { until } from "../patience.mjs";
import { Task } from "./task.mjs";

const LEAD_MS = 1000;

/** The moment may pass while no daemon runs, and is then refused. */
async function scheduleSoon(user, work, leadMs = LEAD_MS) {
  const at = new Date(Date.now() + leadMs).toISOString().replace(/\.\d+/, "");
  const answer = await user.call("autorun.create", { ...work, type: "once", at }, "invalid_argument");
  return answer?.autorun.id ?? scheduleSoon(user, work, leadMs + LEAD_MS);
}

export async function useSchedule(user) {
  const directory = user.folder;
  const [timed, manual] = [user.newJob("say"), user.newJob("say")];
  const autorunId = await scheduleSoon(user, {
    name: "Soon",
    agentType: user.agent,
    instruction: timed.prompt,
    directory,
  });
  const occurrences = async () => (await user.call("autorun.get", { autorunId })).runs;
  async function follow(count, job) {
    const latest = await until(async () => {
      const runs = await occurrences();
      return runs.length >= count && runs[0].status !== "starting" && runs[0];
    }, `Occurrence ${count} of ${autorunId} never started.`);
    if (!latest.taskId) throw new Error(`An occurrence of ${autorunId} started nothing: ${JSON.stringify(latest)}`);
    const task = new Task(user, latest.taskId, job);
    await task.finish();
    await task.complete();
    user.count("occurrences of schedules");
  }
  await follow(1, timed);
  await user.call("autorun.update", { autorunId, instruction: manual.prompt });
  await user.call("autorun.run", { autorunId });
  await follow(2, manual);
  const tasks = await user.call("task.list", { all: true, directory });
  const schedule = { due: 2, occurrences: await occurrences(), taskIds: tasks.map(({ id }) => id) };
  await user.call("autorun.remove", { autorunId });
  return { ...user.evidence(), schedule };
}
