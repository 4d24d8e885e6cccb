import type { Output } from "../../contract/operations/index.ts";
import { useRead } from "../connection/queries.ts";

/** The task's screen asks for them once its conversation is there, as a thousand turns would hold that up. */
export const useTurns = (taskId: string | undefined, asks = false): Output<"task.turns"> | undefined =>
  useRead("task.turns", taskId ? { taskId } : null, { enabled: asks }).data;
