import type { FleetNode, FleetRun, FleetRunSummary, RunStatus } from "./operations/fleet-views.ts";

/** With those inside loops and each `foreach`. */
export const everyNodeOf = (nodes: FleetNode[] = []): FleetNode[] =>
  nodes.flatMap((node) => [node, ...everyNodeOf(node.nodes)]);

/** What a person is told. To programs, a rejected run's status is `completed`. */
export const stateOfRun = ({ status, rejectedGate }: FleetRunSummary): RunStatus | "rejected" =>
  rejectedGate ? "rejected" : status;

export const saysMoreThanStatus = ({ outcome }: FleetRun): boolean =>
  !["running", "paused", "failed", "cancelled", "ended"].includes(outcome);
