import { shortfallOf } from "../../contract/outcomes.ts";
import { sentence } from "../../contract/sentences/index.ts";
import type { Report } from "../../contract/views.ts";
import { lastingBookmarkOf } from "./bookmark.ts";
import type { Change } from "./rule.ts";
import { iso, type PublicState, stateOf } from "./snapshot.ts";
import { type Ending, type Phase, requestsOf, stageOf, type Task, type Turn, turnOf } from "./task.ts";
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

/** Not so the report of an approval, a resume or a `task verify`, or of completing a task that had stopped. */
function endsWork({ runs, instruction }: Task, report: Report): boolean {
  const { status, stopReason, turn } = report;
  if (report.approvalEvent || (turn === null && report.verification)) return false;
  if (status === "completed") return turn !== null || runs.exitCode === 0;
  // A command at a prompt is half done, whereas a shell or an agent there has done what it was told.
  if (stopReason === "terminal_prompt") return !instruction.runsCommand;
  return stopReason === "turn_ended" || shortfallOf(report, runs.exitCode) !== null;
}

function append(change: Change, body: PublicState & Turn & Ending & Pick<Report, "turn" | "approvalEvent">): Report {
  const { task, effects } = change;
  const { answerAt, ...said } = body;
  task.reports.latestSeq += 1;
  const report: Report = {
    taskId: task.id,
    seq: task.reports.latestSeq,
    message: "",
    ...said,
    createdAt: iso(change.now),
  };
  effects.push({ kind: "report", report, answerAt });
  if (endsWork(task, report)) {
    const shortfall = shortfallOf(report, task.runs.exitCode);
    task.reports.ending = { seq: report.seq, shortfall, ...(report.budgetReached && { isAtBudget: true }) };
  }
  if (report.approvalEvent) task.reports.approvalAnnounced = report.approvalEvent === "approval_waiting";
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
  if (next.kind === "verifying") change.effects.push({ kind: "verify", id: next.id });
  // A repair that waits for quota goes on afterwards.
  if (stageOf(next) === "stopped" && next.kind !== "limited") delete task.assignment.repairCount;
  const before = stateOf(task.phase);
  const after = stateOf(next);
  task.phase = next;
  task.lastActivityAt = change.now;

  if (task.reports.approvalAnnounced && after.stopReason !== "approval") {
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
    ...(task.budget.reached && next.kind !== "completed" && { budgetReached: task.budget.reached }),
    ...(announces && { approvalEvent: "approval_waiting" }),
  });
  const isBlocked = task.queueHold || task.budget.reached || next.kind === "inTurn";
  const heldUp = isBlocked ? task.queue.map(({ id }) => id) : [];
  change.effects.push({ kind: "settle", messageIds: [...turn.messageIds, ...heldUp], outcome: seq });
}
