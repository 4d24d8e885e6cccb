/** @module-tag quick */
// The core's promises, over random sequences of commands, agent events and restarts.

import fc from "fast-check";
import { expect, test } from "vitest";
import { CockpitError } from "../../src/contract/errors.ts";
import { assumedBookmark } from "../../src/core/task/bookmark.ts";
import { answerTo, budgetWith, haltAtBudget, NOTHING_SPENT } from "../../src/core/task/budget.ts";
import { expire, restartClocks } from "../../src/core/task/deadlines.ts";
import { exited, lose, stopWithDaemon } from "../../src/core/task/failures.ts";
import { askToResolve, canResolveConflicts, endLanding, holdForLanding } from "../../src/core/task/landing.ts";
import { clear, complete, newTask, refuseRetry, resume, rewind, start } from "../../src/core/task/lifecycle.ts";
import { observe } from "../../src/core/task/observe.ts";
import { planAgent } from "../../src/core/task/options.ts";
import { clearQueue, receiveNotice, send, takesNotices } from "../../src/core/task/queue.ts";
import { answer, approve, deny } from "../../src/core/task/requests.ts";
import { decide, type Effect, type Rule } from "../../src/core/task/rule.ts";
import { admissible, bump, isWorking } from "../../src/core/task/slots.ts";
import { snapshotOf } from "../../src/core/task/snapshot.ts";
import { isBusy, isHeld, isReady, openingOf, runOf, type Task } from "../../src/core/task/task.ts";
import { cancel, passCheckpoint, startTurnNow, takeSlot } from "../../src/core/task/turns.ts";
import { continueAfterReset, relieve, setAccount } from "../../src/core/task/usage-limits.ts";
import { finishVerification, verifyNow } from "../../src/core/task/verification.ts";

const timeouts = { startSeconds: 1, cancelSeconds: 1, stallSeconds: 1, parkSeconds: 1, continuesAfterReset: true };
const responder = { requestId: undefined, by: "the user" };
const question = { id: "q", question: "?", options: [], multiSelect: false, allowFreeText: true };

/** Only a process that the task still has can be heard. */
const fromProcess =
  (rule: Rule): Rule =>
  (change) =>
    runOf(change.task) && rule(change);
const hears = (event) => fromProcess((change) => observe(change, event));
const turnEnds = (outcome) => hears({ kind: "turnEnded", outcome, answer: "" });
const request = (requestId, kind) =>
  hears({ kind: "request", request: { requestId, kind, requestType: "", detail: "", questions: [question] } });

const checkpointTaken: Rule = (change) => {
  const { phase, turnCount } = change.task;
  const messageId = phase.kind === "opening" ? phase.messages[0].id : null;
  passCheckpoint(change, messageId ? { stage: "before", messageId } : { stage: "after", turn: turnCount });
};

const verificationEnds =
  (status: string, id: string): Rule =>
  (change) => {
    const { phase } = change.task;
    const evidence = { result: { status }, leftTree: null } as never;
    if (phase.kind === "verifying") finishVerification(change, phase, evidence, `repair-${id}`);
  };

const landingBegins: Rule = (change) => {
  if (change.task.landing?.status === "running") return;
  change.task.landing = { status: "running", target: "main" };
  if (holdForLanding(change)) endLanding(change, { status: "blocked", target: "main" });
};

const budgetIs =
  (maxTokens: number): Rule =>
  (change) =>
    change.task.phase.kind !== "completed" &&
    answerTo(change, [
      { budget: budgetWith({ maxTokens }), spent: { ...NOTHING_SPENT, tokens: 10 }, owner: { kind: "task", id: "" } },
    ]);

const moves: Record<string, (id: string) => Rule<unknown>> = {
  send: (id) => (change) => send(change, { id: `sent-${id}`, kind: "prompt", trigger: "user" }),
  sendWithSchema: (id) => (change) =>
    send(change, { id: `sent-${id}`, kind: "prompt", trigger: "user", outputSchema: "{}" }),
  readyWithoutSchema: () => hears({ kind: "ready", remembers: true, fixedSchema: null }),
  misfit: () => hears({ kind: "turnEnded", outcome: { kind: "done" }, answer: "", checked: { problem: "no JSON" } }),
  steer: (id) => (change) => send(change, { id: `steered-${id}`, kind: "prompt", trigger: "user" }, true),
  notice: (id) => (change) =>
    takesNotices(change.task) && receiveNotice(change, { id: `notice-${id}`, kind: "prompt", trigger: "notice" }),
  compact: (id) => (change) => startTurnNow(change, { id: `compact-${id}`, kind: "compact", trigger: "user" }),
  approve: () => (change) => approve(change, "once", responder),
  deny: () => (change) => deny(change, responder),
  answer: () => (change) => answer(change, { text: ["yes"] }, responder),
  cancel: () => cancel,
  clear: () => clear,
  clearQueue: () => clearQueue,
  complete: () => complete,
  resume: () => (change) => resume(change, false),
  resumeFresh: () => (change) => resume(change, true),
  retryStart: () => (change) => {
    refuseRetry(change.task);
    start(change);
  },
  switchAgent: (id) => (change) => planAgent(change, id),
  findsAccount: (id) => (change) => relieve(change, { account: id, from: "now" }, `go-on-${id}`),
  findsNone: (id) => (change) => relieve(change, { account: id, from: change.now + 1 }, `go-on-${id}`),
  reset: (id) => (change) => isReady(change.task) && continueAfterReset(change, `go-on-${id}`),
  setAccount: (id) => (change) => setAccount(change, id, false),
  checkpoint: () => checkpointTaken,
  placeIsFree: () => takeSlot,
  bump: () => bump,
  budgetIsSpent: () => budgetIs(10),
  budgetIsRaised: () => budgetIs(11),
  rewind: (id) => (change) =>
    rewind(change, assumedBookmark(change.task, Number(id) % (change.task.turnCount + 1)), ["files", "conversation"]),
  verify: () => verifyNow,
  passes: (id) => verificationEnds("passed", id),
  fails: (id) => verificationEnds("failed", id),
  landingBegins: () => landingBegins,
  landingConflicts: (id) => (change) =>
    isHeld(change.task) && canResolveConflicts(change.task) && askToResolve(change, `resolve-${id}`),
  landingEnds: () => (change) => endLanding(change, { status: "landed", target: "main" }),
  stopAgents: () => stopWithDaemon,
  restartDaemon: () => restartClocks,
  timePasses: () => (change) => expire(change, timeouts, ""),
  ready: () => hears({ kind: "ready", remembers: true }),
  session: () => hears({ kind: "session", id: "s" }),
  backgroundBegins: () => hears({ kind: "backgroundWork", active: true }),
  backgroundEnds: () => hears({ kind: "backgroundWork", active: false }),
  ownTurn: () => hears({ kind: "turnStarted" }),
  asksApproval: (id) => request(id, "approval"),
  asksQuestion: (id) => request(id, "question"),
  done: () => turnEnds({ kind: "done" }),
  cancelled: () => turnEnds({ kind: "cancelled" }),
  limited: () => turnEnds({ kind: "limited", message: "", resetsAt: null }),
  failed: () => turnEnds({ kind: "failed", message: "" }),
  exits: () => fromProcess((change) => exited(change, { code: 1, cause: "", output: "" })),
  keeperLost: () => fromProcess((change) => lose(change, "")),
};

const common = [
  "send",
  "send",
  "ready",
  "ready",
  "done",
  "done",
  "asksApproval",
  "approve",
  "resume",
  "limited",
  "passes",
  "fails",
  "budgetIsRaised",
];
/** Most places are given and checkpoints taken before anything else happens, so that stories get far. */
const stories = fc
  .array(fc.tuple(fc.constantFrom(...Object.keys(moves), ...common, ...common), fc.nat(3)), {
    maxLength: 60,
    size: "max",
  })
  .map((pairs) =>
    pairs.flatMap(([move, checkpoints]) => [move, ...Array(checkpoints).fill(["placeIsFree", "checkpoint"]).flat()]),
  );

interface Step {
  move: string;
  before: Task;
  after: Task;
  effects: Effect[];
}

function play(story: string[]): Step[] {
  const blueprint = {
    id: "child",
    parentId: "parent",
    instructionId: "first",
    uiMode: "visual",
    workplace: { kind: "temporary" },
    options: {},
    // Every other story has a command to verify with.
    scripts: story.length % 2 ? { verify: { command: "check", repairs: 2 } } : undefined,
    account: { name: "default", isAuto: true },
  };
  let task = decide(decide(newTask(blueprint as never, 0), 0, start).task, 0, takeSlot).task;
  return story.flatMap((move, index) => {
    // Through JSON each time, as after a restart.
    const stored = JSON.stringify(task);
    const before = JSON.parse(stored);
    try {
      const { task: after, effects } = decide(before, index * 2000, (change) => {
        moves[move](String(index))(change);
        // As at the end of each transaction.
        haltAtBudget(change);
      });
      task = after;
      return [{ move, before, after, effects }];
    } catch (error) {
      expect(error).toBeInstanceOf(CockpitError);
      return [];
    } finally {
      expect(JSON.stringify(before), "a rule changed the task that it was given").toBe(stored);
    }
  });
}

/** Every property is given the same stories, so each is played once. */
const played = new Map<string, Step[]>();
const playOnce = (story: string[]) =>
  played.get(story.join()) ?? played.set(story.join(), play(story)).get(story.join())!;

const holds = (property: (steps: Step[]) => void) => () =>
  fc.assert(
    fc.property(stories, (story) => property(playOnce(story))),
    { seed: 20261225, numRuns: 300 },
  );
const effectsOf = <Kind extends Effect["kind"]>(steps: Step[], kind: Kind) =>
  steps
    .flatMap(({ effects }) => effects)
    .filter((effect): effect is Extract<Effect, { kind: Kind }> => effect.kind === kind);
const reportsOf = (steps: Step[]) => effectsOf(steps, "report").map(({ report }) => report);

test(
  "seq has no gap or repeat, and a stopped task's last report is its state",
  holds((steps) => {
    expect(reportsOf(steps).map(({ seq }) => seq)).toEqual(reportsOf(steps).map((_report, index) => index + 1));
    for (const [index, { after }] of steps.entries()) {
      const { status, stopReason } = snapshotOf(after);
      if (status !== "running")
        expect(reportsOf(steps.slice(0, index + 1)).at(-1)).toMatchObject({ status, stopReason });
    }
  }),
);

test(
  "approval reports alternate, and each is told to the parent once",
  holds((steps) => {
    const events = reportsOf(steps).filter(({ approvalEvent }) => approvalEvent);
    expect(events.map(({ approvalEvent }) => approvalEvent)).toEqual(
      events.map((_event, index) => (index % 2 ? "approval_resolved" : "approval_waiting")),
    );
    expect(effectsOf(steps, "notifyParent").map(({ report }) => report)).toEqual(events);
    if (steps.length > 0)
      expect(events.length % 2 === 1).toBe(snapshotOf(steps.at(-1)!.after).stopReason === "approval");
  }),
);

test(
  "no message is lost, doubled or reordered",
  holds((steps) => {
    const last = steps.at(-1)?.after;
    if (!last) return;
    const isSent = (id: string) => id.startsWith("sent-");
    const waitingIn = (task: Task) => [...openingOf(task), ...task.queue].map(({ id }) => id);
    const delivered = effectsOf(steps, "deliver").flatMap(({ messages }) => messages.map(({ id }) => id));
    const dropped = effectsOf(steps, "settle").flatMap(({ messageIds, outcome }) =>
      outcome === "dropped" ? messageIds : [],
    );
    const cancelledUnsent = steps
      .filter(({ move }) => move === "cancel")
      .flatMap(({ before }) => openingOf(before).map(({ id }) => id));
    const inOrder = [...delivered, ...waitingIn(last)].filter(isSent);
    expect(inOrder).toEqual(
      [...new Set(inOrder)].sort((one, other) => one.localeCompare(other, "en", { numeric: true })),
    );
    expect(inOrder.length + [...dropped, ...cancelledUnsent].filter(isSent).length).toBe(
      steps.filter(({ move }) => move.startsWith("send")).length,
    );
  }),
);

test(
  "only the agent's own word ends a turn, and a ready task has no message waiting",
  holds((steps) => {
    for (const step of steps) {
      const isClosing = step.after.phase.kind === "closing" && step.before.phase.kind !== "closing";
      if (isClosing && step.after.phase.next.why === "turnEnded")
        expect(["done", "misfit", "cancelled", "failed"]).toContain(step.move);
      if (reportsOf([step]).some(({ stopReason, cancelled }) => stopReason === "turn_ended" && !cancelled))
        expect(["closing", "verifying"]).toContain(step.before.phase.kind);
      const { readyForNextPrompt, needsResume, status } = snapshotOf(step.after);
      if (readyForNextPrompt && !step.after.queueHeld) expect(step.after.queue).toEqual([]);
      const willGoOn = runOf(step.after) !== null || ["queued", "closing", "verifying"].includes(step.after.phase.kind);
      if (status === "running") expect([willGoOn, needsResume]).toEqual([true, false]);
    }
  }),
);

test(
  "turns are numbered without a gap or repeat, and each asks for one checkpoint of its end",
  holds((steps) => {
    const opened = effectsOf(steps, "turnOpened").map(({ turn }) => turn);
    const closed = effectsOf(steps, "checkpoint").flatMap(({ moment }) =>
      moment.stage === "after" ? moment.turn : [],
    );
    expect(opened).toEqual(opened.map((_turn, index) => index + 1));
    expect(closed).toEqual(steps.at(-1)?.after.phase.kind === "inTurn" ? opened.slice(0, -1) : opened);
  }),
);

test(
  "a message waits for its checkpoint, unless it joins a turn or the agent has begun one",
  holds((steps) => {
    for (const step of steps.filter((one) => effectsOf([one], "deliver").length > 0))
      expect(["checkpoint", "steer", "ownTurn", "asksApproval", "asksQuestion"]).toContain(step.move);
  }),
);

test(
  "every process that is started is ended or still the task's own",
  holds((steps) => {
    const ended = effectsOf(steps, "endRun").map(({ run }) => run);
    const open = ["child-1", ...effectsOf(steps, "launch").map(({ run }) => run)].filter((run) => !ended.includes(run));
    if (steps.length > 0) expect(open).toEqual([runOf(steps.at(-1)!.after)].filter(Boolean));
  }),
);

test("work that is due for verification is never reported as a success without it", () => {
  let repairs = 0;
  holds((steps) => {
    for (const step of steps.filter(({ before: { phase } }) => phase.kind === "verifying" || phase.verifies)) {
      for (const { verification, cancelled, incomplete, status } of reportsOf([step]).filter(
        ({ stopReason }) => stopReason === "turn_ended",
      )) {
        expect(Boolean(verification ?? cancelled ?? incomplete), `${step.move} gave ${status}`).toBe(true);
        expect(verification?.attempts ?? 1).toBeLessThanOrEqual(3);
      }
      if (step.after.repairCount > (step.before.repairCount ?? 0)) repairs += 1;
    }
  })();
  expect(repairs, "repairs in all stories").toBeGreaterThan(4);
});

test(
  "each verification is ended once, and no queued message begins a turn in a task that a landing holds",
  holds((steps) => {
    const begun = steps.flatMap(({ before, after: { phase } }) =>
      phase.kind === "verifying" && before.phase.id !== phase.id ? phase.id : [],
    );
    const ended = effectsOf(steps, "endVerification").map(({ id }) => id);
    expect(new Set(ended).size).toBe(ended.length);
    expect(begun.filter((id) => !ended.includes(id))).toEqual([steps.at(-1)?.after.phase.id].filter(Boolean));
    for (const { before, after } of steps.filter(
      (step) => isHeld(step.before) && isHeld(step.after) && !isBusy(step.before),
    )) {
      expect(
        openingOf(after).filter(({ id }) => !id.startsWith("resolve-")),
        before.phase.kind,
      ).toEqual([]);
    }
  }),
);

test("a turn that waits starts nothing, and one that Cockpit begins has been given a place", () => {
  let waits = 0;
  holds((steps) => {
    for (const step of steps) {
      const { move, before, after } = step;
      if (after.phase.kind === "queued") {
        waits += 1;
        expect([...effectsOf([step], "launch"), ...effectsOf([step], "deliver")].length, move).toBe(
          // The set-up or start that was under way already goes on.
          before.process.kind === "launching" && runOf(after) !== runOf(before) ? 1 : 0,
        );
      }
      const isAgentsOwn = ["ownTurn", "asksApproval", "asksQuestion"].includes(move);
      if (isWorking(after) && !isWorking(before) && before.phase.kind !== "inTurn" && !isAgentsOwn)
        expect(move).toBe("placeIsFree");
    }
  })();
  expect(waits, "waits in all stories").toBeGreaterThan(100);
});

test("under a spent budget no message is delivered, no turn goes on uncancelled, and each stop says so", () => {
  let stops = 0;
  holds((steps) => {
    for (const step of steps.filter(({ before, after }) => before.budgetReached && after.budgetReached)) {
      expect(effectsOf([step], "deliver"), step.move).toEqual([]);
      if (step.after.phase.kind === "inTurn") expect(step.after.phase.cancelledAt).not.toBeNull();
      for (const report of reportsOf([step]).filter((one) => !one.approvalEvent && one.status !== "completed")) {
        stops += 1;
        expect(report.budgetReached).toBe("tokens");
      }
    }
  })();
  expect(stops, "stops in all stories").toBeGreaterThan(4);
});

test("the line admits turns up to the bound, and never waits for a task that waits for it", () => {
  const ids = fc.uniqueArray(fc.constantFrom(..."abcdef"));
  fc.assert(
    fc.property(ids, fc.array(ids, { maxLength: 8 }), fc.integer({ min: 1, max: 4 }), (working, ancestors, bound) => {
      const line = ancestors.map((ancestorIds, index) => ({ id: String(index), ancestorIds }));
      const holders = (admitted: number) =>
        admitted + working.filter((id) => !ancestors.slice(admitted).flat().includes(id)).length;
      const count = admissible(line, working, bound);
      if (count > 0) expect(holders(count - 1)).toBeLessThan(bound);
      if (count < line.length) expect(holders(count)).toBeGreaterThanOrEqual(bound);
    }),
    { seed: 20261229, numRuns: 300 },
  );
});

test("an agent whose long background work has just ended is not parked before its own turn can begin", () => {
  const story = [
    "ready",
    "checkpoint",
    "session",
    "backgroundBegins",
    "done",
    "checkpoint",
    "timePasses",
    "backgroundEnds",
  ];
  const { after: task } = play(story).at(-1)!;
  const processAt = (now: number) => decide(task, now, moves.timePasses("")).task.process.kind;
  const endedAt = 14_000;
  expect([processAt(endedAt + 1), processAt(endedAt + timeouts.startSeconds * 1000)]).toEqual(["live", "parked"]);
});

test("a message past the queue's limit is refused by that limit's name", () => {
  const { after: task } = play(["ready", "send"]).at(-1)!;
  const sendBehind = (count: number) => decide({ ...task, queue: Array(count).fill(task.queue[0]) }, 0, moves.send(""));
  expect(sendBehind(999).task.queue).toHaveLength(1000);
  expect(() => sendBehind(1000)).toThrow("limit of 1000 messages");
});
