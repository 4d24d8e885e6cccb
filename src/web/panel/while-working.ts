import type { Snapshot } from "../../contract/views.ts";

/** No event tells of a changed file, so they are read again now and then while the task runs. */
export const whileWorking = ({ status }: Snapshot): { refetchInterval: number | false } => ({
  refetchInterval: status === "running" && 3000,
});
