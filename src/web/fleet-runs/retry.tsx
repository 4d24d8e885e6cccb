// What did not succeed in a run, and trying it again.
import type { ReactElement } from "react";
import type { FleetNode, FleetRun } from "../../contract/operations/fleet-views.ts";
import { everyNodeOf } from "../../contract/outcomes.ts";
import type { Snapshot } from "../../contract/views.ts";
import { act, useRead } from "../connection/socket.ts";
import { Button } from "../ui/button.tsx";
import { t } from "../words/index.ts";

export interface NodeInRun {
  run: FleetRun;
  node: FleetNode;
}

/** The node that a task worked for, if the run will not go on from it until it is tried again. */
export function useStuckNodeOf({ id, fleetRunId: runId }: Snapshot): NodeInRun | undefined {
  const run = useRead("fleet.status", runId ? { runId } : null).data?.run;
  const node = everyNodeOf(run?.nodes).find(({ taskId, canRetry }) => taskId === id && canRetry);
  return run && node && { run, node };
}

/** A run that is held starts no node alone, so the label says what else happens. */
function labelFor({ run, node }: NodeInRun): string {
  if (run.status !== "paused" && run.status !== "stopped") return t("Try again");
  const own = everyNodeOf([node]);
  const staysPaused = everyNodeOf(run.nodes).some(
    (other) => other.status === "interrupted" && !own.includes(other) && !everyNodeOf(other.nodes).includes(node),
  );
  return staysPaused ? t("Try again when the run resumes") : t("Try again, and go on with the run");
}

export const RetryButton = ({ run, node }: NodeInRun): ReactElement => (
  <Button run={() => act("fleet.retry", { runId: run.id, node: node.id })}>{labelFor({ run, node })}</Button>
);
