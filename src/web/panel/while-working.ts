import type { Snapshot } from "../../contract/views.ts";

/** No event reports a changed file, so files are polled while the task runs. */
export const whileWorking = ({ status }: Snapshot): { refetchInterval: number | false } => ({
  refetchInterval: status === "running" && 3000,
});
