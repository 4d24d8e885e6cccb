// One word for how a task or a Fleet run stands. Whatever holds it up or went wrong comes before any success.

import { hasFailed } from "../../contract/attention.ts";
import { everyNodeOf } from "../../contract/fleet-nodes.ts";
import type { FleetNode, FleetRun } from "../../contract/operations/fleet-views.ts";
import type { DigestWork, Outcome } from "../../contract/operations/morning.ts";
import { formatDuration } from "../../contract/outcomes.ts";
import { sentence } from "../../contract/sentences/index.ts";
import type { BudgetKind, Report, Snapshot } from "../../contract/views.ts";

export type Verdict = Pick<DigestWork, "outcome" | "detail">;

export interface TaskFacts {
  task: Snapshot;
  /** The report with which its work last stopped. */
  ending: Report | null;
  /** The summary of its pending Ask. */
  ask: string | null;
  isCutOff: boolean;
  hasLanded: boolean;
}

const verdict = (outcome: Outcome, detail: string | null = null): Verdict => ({ outcome, detail });

const atBudget = (kind: BudgetKind): Verdict => verdict("budget", sentence("at_budget", { kind }));

function holdUpOf({ task, ending, ask, isCutOff }: TaskFacts): Verdict | null {
  const { stopReason, budgetReached, stalledSince, queuePosition, usageLimitResetAt } = task;
  if (stopReason === "approval" || stopReason === "question") {
    return verdict(stopReason, task.turnRequests.map(({ detail }) => detail).join("\n"));
  }
  // A descendant that finished before its ancestor's budget ran out keeps its own result.
  const isStopped = task.budgetOwner?.id === task.id || ending?.budgetReached || task.status === "running";
  if (budgetReached && isStopped) return atBudget(budgetReached);
  if (stalledSince) {
    return verdict(
      "stalled",
      sentence("silent_for", { duration: formatDuration((Date.now() - Date.parse(stalledSince)) / 1000) }),
    );
  }
  if (queuePosition !== null) return verdict("queued", sentence("place_in_line", { count: queuePosition }));
  if (isCutOff) return verdict("cut_off", sentence("cut_off"));
  if (task.status === "running" || task.landing?.status === "running") return verdict("running");
  if (ask !== null) return verdict("ask", ask);
  if (stopReason !== "usage_limit") return null;
  return verdict("usage_limit", usageLimitResetAt && sentence("quota_spent_until", { time: usageLimitResetAt }));
}

/** Completing a task does not change what came of its work. */
function resultOf({ task: { landing, verification, errorMessage }, ending, hasLanded }: TaskFacts): Verdict {
  if (hasFailed(landing) && !hasLanded) return verdict("landing_failed", landing?.message ?? landing?.status);
  if (ending?.budgetReached && ending.cancelled) {
    return verdict("incomplete", sentence("stopped_by_budget", { kind: ending.budgetReached }));
  }
  if (ending?.status === "error") return verdict("failed", errorMessage ?? ending.message);
  if (ending?.stopReason === "usage_limit") return verdict("incomplete", sentence("stopped_by_limit"));
  if (ending?.incomplete) return verdict("incomplete", ending.incomplete);
  if (!ending || ending.cancelled) return verdict("cancelled");
  // A failed verification counts even if the files have changed since, until a later one or a landing passes.
  const isRedeemed = hasLanded && landing?.isVerified;
  if (verification?.problem && !isRedeemed) {
    return verdict(
      "verification_failed",
      sentence("program_ended", { program: `\`${verification.command}\``, how: verification.problem }),
    );
  }
  if (hasLanded) return verdict("landed");
  return verdict(verification?.status === "passed" ? "verified" : "ended");
}

export const outcomeOfTask = (facts: TaskFacts): Verdict => holdUpOf(facts) ?? resultOf(facts);

export interface RunFacts {
  run: FleetRun;
  budgetReached: BudgetKind | undefined;
  isCutOff: boolean;
  hasLanded: boolean;
  /** Its latest landing, if that failed. */
  landingProblem: string | null;
}

/** A node's approval or question is left out here, as it is listed under that node's task. */
export function outcomeOfRun({ run, isCutOff, budgetReached, hasLanded, landingProblem }: RunFacts): Verdict {
  const describe = (wanted: (node: FleetNode) => boolean): string | null =>
    everyNodeOf(run.nodes)
      .filter(wanted)
      .map(({ id, error }) => (error ? `${id}: ${error}` : id))
      .join("\n") || null;
  if (isCutOff) return verdict("cut_off", sentence("nodes_cut_off"));
  if (budgetReached && run.status !== "completed" && run.status !== "stopped") return atBudget(budgetReached);
  if (run.status === "paused")
    return verdict(
      "paused",
      describe(({ status }) => status === "interrupted"),
    );
  if (run.status === "failed")
    return verdict(
      "failed",
      describe(({ status, nodes }) => status === "failed" && !nodes?.some((part) => part.status === "failed")),
    );
  if (run.status === "stopped") return verdict("cancelled");
  if (run.status === "running") {
    const gates = describe(({ type, waitingFor }) => type === "gate" && waitingFor === "ask");
    return gates ? verdict("ask", sentence("waits_at_gates", { gates })) : verdict("running");
  }
  const unmet = describe(({ passed }) => passed === false);
  if (unmet) return verdict("incomplete", sentence("gates_not_passed", { cause: unmet }));
  if (hasLanded) return verdict("landed");
  return landingProblem ? verdict("landing_failed", landingProblem) : verdict("ended");
}
