// Each occurrence starts one task.
import { checkSame } from "./files.mjs";

export function* checkSchedule({ schedule: { due, occurrences, taskIds } }) {
  const found = occurrences.map(({ status }) => status);
  yield* checkSame("the list of occurrences", { wanted: Array(due).fill("started"), found });
  const wanted = occurrences.map(({ taskId }) => taskId).sort();
  yield* checkSame("the list of the schedule's tasks", { wanted, found: taskIds.toSorted() });
}
