import type { Output } from "../../contract/operations/index.ts";
import { useRead } from "../connection/queries.ts";

/** Reads the cache. With `asks` it also fetches, which the task's screen does once its conversation has loaded. */
export const useTurns = (taskId: string | undefined, asks = false): Output<"task.turns"> | undefined =>
  useRead("task.turns", taskId ? { taskId } : null, { enabled: asks }).data;
