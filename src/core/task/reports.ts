import { sentence } from "../../contract/sentences/index.ts";
import type { Report } from "../../contract/views.ts";
import { lastingBookmarkOf } from "./bookmark.ts";
import type { Change } from "./rule.ts";
import { iso, type PublicState, stateOf } from "./snapshot.ts";
import { type Ending, type Phase, requestsOf, type Turn, turnOf } from "./task.ts";
import { passClock } from "./turn-clock.ts";
import { recordPhaseChange } from "./turn-record.ts";

function turnIn(phase: Phase): Turn | null {
  if (phase.kind === "inTurn" || phase.kind === "closing" || phase.kind === "verifying") return phase.turn;
  if (phase.kind === "opening") return turnOf([...phase.messages, ...phase.joined]);
  return phase.kind === "queued" || phase.kind === "starting" ? turnOf(phase.opening) : null;
}

const isOfNumberedTurn = (phase: Phase): boolean =>
  phase.kind === "inTurn" || phase.kind === "closing" || (phase.kind === "verifying" && !phase.isManual);

function defaultMessage(phase: Phase): string {
  if (phase.kind === "failed") return phase.message;
  return requestsOf(phase)
    .map(({ detail }) => detail)
    .join("\n\n");
}

function append(change: Change, body: PublicState & Turn & Ending & Pick<Report, "turn" | "approvalEvent">): Report {
  const { task, effects } = change;
  const { answerAt, ...said } = body;
  task.latestReportSeq += 1;
  const report = { taskId: task.id, seq: task.latestReportSeq, message: "", ...said, createdAt: iso(change.now) };
  effects.push({ kind: "report", report, answerAt });
  if (report.approvalEvent) task.approvalAnnounced = report.approvalEvent === "approval_waiting";
  if (task.parentId && (report.approvalEvent || task.notifiesParent)) {
    effects.push({ kind: "notifyParent", parentId: task.parentId, report });
  }
  return report;
}

/** The only way that a task changes phase, so that each stop is reported exactly once. */
export function enter(change: Change, next: Phase, ending: Ending = {}, decidedId?: string): void {
  const { task } = change;
  recordPhaseChange(change, next, ending, decidedId);
  const workedMs = passClock(change, next);
  const hasNumber = [task.phase, next].some(isOfNumberedTurn);
  const turn = {
    ...structuredClone(turnIn(task.phase) ?? turnIn(next) ?? turnOf([])),
    turn: hasNumber ? task.turnCount : null,
  };
  if (task.phase.kind === "inTurn" && next.kind !== "inTurn") {
    change.effects.push({ kind: "turnClosed", bookmark: lastingBookmarkOf(task), workedMs, endedAt: change.now });
    change.effects.push({ kind: "checkpoint", moment: { stage: "after", turn: task.turnCount } });
  }
  if (task.phase.kind === "verifying") change.effects.push({ kind: "endVerification", id: task.phase.id });
  if (["idle", "failed", "completed"].includes(next.kind)) delete task.repairCount;
  const before = stateOf(task.phase);
  const after = stateOf(next);
  task.phase = next;
  task.lastActivityAt = change.now;

  if (task.approvalAnnounced && after.stopReason !== "approval") {
    const isFinal = after.status === "error" || after.status === "completed";
    const message = sentence("approval_gone");
    append(change, { ...(isFinal ? before : after), ...turn, message, approvalEvent: "approval_resolved" });
  }

  const isSameStop = after.status === before.status && after.stopReason === before.stopReason;
  if (after.status === "running" || (isSameStop && next.kind !== "failed")) return;

  const announces = after.stopReason === "approval" && task.parentId !== null;
  const { seq } = append(change, {
    ...after,
    ...turn,
    message: defaultMessage(next),
    ...ending,
    ...(task.budgetReached && next.kind !== "completed" && { budgetReached: task.budgetReached }),
    ...(announces && { approvalEvent: "approval_waiting" }),
  });
  const isBlocked = task.queueHeld || task.budgetReached || next.kind === "inTurn";
  const heldUp = isBlocked ? task.queue.map(({ id }) => id) : [];
  change.effects.push({ kind: "settle", messageIds: [...turn.messageIds, ...heldUp], outcome: seq });
}
