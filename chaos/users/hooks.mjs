// Sets a hook on each kind of report of one task. Each hook's command keeps the events that it gets.
import { executionsIn, noteStart, recordsIn } from "../evidence.mjs";
import { until } from "../patience.mjs";
import { Task } from "./task.mjs";

const STATUSES = { "task.waiting": "waiting_confirmation", "task.error": "error", "task.completed": "completed" };

export async function useHooks(user) {
  const directory = user.folder;
  const ids = {};
  for (const event of Object.keys(STATUSES)) {
    const run = `cat >> ${user.path(event)}; ${noteStart(user.path(`${event}.starts`))}`;
    ids[event] = (await user.call("hooks.add", { event, run, directory })).hook.id;
  }
  const task = await Task.create(user, "run", { directory });
  await task.finish(undefined, ["approve", "deny"]);
  await task.complete();

  const hooks = [];
  for (const [event, hook] of Object.entries(ids)) {
    const runs = await until(async () => {
      const answer = await user.call("hooks.runs", { hook, limit: 1000 });
      return answer.runs.every(({ status }) => status !== "pending") && answer.runs.reverse();
    }, `The runs of ${hook} never ended.`);
    await user.call("hooks.remove", { hookId: hook });
    user.count("hook runs", runs.length);
    hooks.push({
      event,
      owed: task.told.reports.filter(({ status }) => status === STATUSES[event]).map(({ seq }) => seq),
      received: recordsIn(user.path(event)).map(({ eventId, report }) => ({ eventId, seq: report.seq })),
      runs: runs.map(({ id, status, output }) => ({
        status,
        output,
        strikes: user.world.struck.filter((folder) => folder.includes(id)).length,
      })),
      executions: executionsIn(user.path(`${event}.starts`), user.world),
    });
  }
  return { ...user.evidence(), hooks };
}
