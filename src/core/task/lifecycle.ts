import { sentence } from "../../contract/sentences/index.ts";
import { type Bookmark, remember } from "./bookmark.ts";
import { endEverything, endProcess, launch } from "./process.ts";
import {
  refuseBusy,
  refuseCompleted,
  refuseFailedStart,
  refuseHeld,
  refuseSpentBudget,
  wrongState,
} from "./refusals.ts";
import { enter } from "./reports.ts";
import { type Change, note } from "./rule.ts";
import { hasFailedToStart, type Instant, isBusy, type Message, openingOf, type Task } from "./task.ts";
import { abandonVerification, advanceQueue, beginTurn, switchAgent } from "./turns.ts";

type Given = "id" | "name" | "parentId" | "createdByTaskId" | "projectId" | "directory" | "workplace";
type Bounds = "sandbox" | "budget";
type Chosen = "agentType" | "uiMode" | "options" | "goalAvailable" | "instructionId" | "runsCommand";
export type Blueprint = Pick<
  Task,
  | Given
  | Chosen
  | Bounds
  | "fleetRunId"
  | "browserIdentity"
  | "account"
  | "routing"
  | "instructionAsksForPlan"
  | "outputSchema"
  | "notifiesParent"
  | "scripts"
>;

export function newTask(blueprint: Blueprint, now: Instant): Task {
  return {
    ...blueprint,
    isPinned: false,
    isFork: false,
    hasPendingAsk: false,
    plannedAgentType: null,
    modeConfirmed: true,
    grants: [],
    phase: { kind: "starting", opening: [] },
    process: { kind: "gone" },
    hasStarted: false,
    session: null,
    owesHandover: false,
    memoryStartsAt: 0,
    rewound: { files: [], conversation: [] },
    lingeringRuns: [],
    queue: [],
    queueHeld: false,
    approvalAnnounced: false,
    runCount: 0,
    turnCount: 0,
    latestReportSeq: 0,
    exitCode: null,
    usage: null,
    createdAt: now,
    updatedAt: now,
    lastActivityAt: now,
  };
}

function firstMessages(task: Task): Message[] {
  const { instructionId: id, instructionAsksForPlan: asksForPlan, outputSchema } = task;
  return id && id !== task.cancelledInstructionId
    ? [{ id, kind: "prompt", trigger: "user", asksForPlan, outputSchema }]
    : [];
}

/** Starts a task with its first instruction or its command. */
export function start(change: Change): void {
  const { task } = change;
  task.queueHeld = false;
  task.process = { kind: "parked" };
  beginTurn(change, firstMessages(task));
}

/** Makes a new task a fork of another, from that moment of it. */
export function inherit({ task }: Change, source: Bookmark): void {
  task.isFork = true;
  task.turnCount = source.turn;
  task.rewound = source.rewound;
  remember(task, source);
}

export function refuseRetry(task: Task): void {
  refuseHeld(task);
  if (!hasFailedToStart(task)) throw wrongState(task, "nothing_to_retry");
  refuseSpentBudget(task);
}

export function refuseResume(task: Task): void {
  refuseFailedStart(task);
  refuseHeld(task);
  if (isBusy(task)) throw wrongState(task, "already_running");
}

function forgetSession(change: Change): void {
  change.task.session = null;
  delete change.task.context;
  delete change.task.planning;
  change.task.memoryStartsAt = change.task.turnCount + 1;
}

export function resume(change: Change, freshSession: boolean): void {
  const { task } = change;
  refuseResume(task);
  task.queueHeld = false;
  if (freshSession) {
    endProcess(change, "gone");
    forgetSession(change);
    note(change, "session", sentence("fresh_session"));
  }
  // Starting a limited task's agent would only hit the limit again, so it is parked until the reset or a message.
  if (task.phase.kind === "limited" && task.process.kind === "gone") task.process = { kind: "parked" };
  if (task.process.kind !== "gone") return advanceQueue(change);
  // A planned switch happens now, since the present agent may be unable to start.
  if (task.plannedAgentType) switchAgent(change, task.plannedAgentType);
  task.runsCommand = false;
  launch(change);
  enter(change, { kind: "starting", opening: [] });
}

/** The next message starts a new process with a new session. */
export function clear(change: Change): void {
  const { task } = change;
  refuseBusy(task);
  refuseCompleted(task);
  refuseFailedStart(task);
  endProcess(change, "parked");
  forgetSession(change);
  task.instructionId = null;
  task.queueHeld &&= task.queue.some(({ trigger }) => trigger !== "notice");
  change.effects.push({ kind: "forgetConversation" });
  enter(change, { kind: "idle", why: "unknown" }, { message: sentence("conversation_cleared") });
  advanceQueue(change);
}

/** Queued messages stay, for a later resume; notices would be stale by then. */
export function complete(change: Change): void {
  const { task } = change;
  refuseHeld(task);
  abandonVerification(change, { cancelled: true });
  const undelivered = hasFailedToStart(task) ? firstMessages(task) : openingOf(task);
  endEverything(change);
  task.queueHeld = true;
  enter(change, { kind: "completed" });
  task.queue = [...undelivered, ...task.queue].filter(({ trigger }) => trigger !== "notice");
}
