import { hasFailed } from "../../contract/attention.ts";
import { raiseCommand } from "../../contract/budgets.ts";
import type { Call, Handlers } from "../../contract/handler.ts";
import type { Digest, DigestTask, DigestWork, Need, Outcome } from "../../contract/operations/morning.ts";
import { pastMomentOf } from "../../contract/past.ts";
import { reachedBoundOf } from "../../core/task/budget.ts";
import { iso } from "../../core/task/snapshot.ts";
import { type Instant, isShell, type Task } from "../../core/task/task.ts";
import { zoneOf } from "../../helpers/moment.ts";
import { firstCharacters } from "../../helpers/text.ts";
import { answerFor, cutOffOf, environmentOf, startingEnvironment } from "../../tasks/index.ts";
import { answerForRun, cutOffSteps, type FleetRuns, untilLossesAreSeen } from "../fleet/index.ts";
import type { LandingQueue } from "../landing/index.ts";
import type { ScheduleStore } from "../schedules/index.ts";
import { type Changes, changesFrom, countChanges, hasBranchLanded, type Readers } from "./changes.ts";
import { outcomeOfRun, outcomeOfTask, type Verdict } from "./outcome.ts";
import { candidatesSince, firstTurnSince, lastEndingOf, spendingFrom, totalOf } from "./period.ts";

const EXCERPT_CHARACTERS = 300;

/** These wait for a person until they are dealt with, so the digest lists them however old they are. */
const BLOCKING: Outcome[] = ["approval", "question", "ask", "budget", "stalled", "cut_off", "paused", "usage_limit"];
const GONE_WRONG: Outcome[] = ["failed", "verification_failed", "incomplete", "landing_failed"];

const taskCommands: Partial<Record<Outcome, (id: string) => string>> = {
  approval: (id) => `task approve ${id}`,
  question: (id) => `task answer ${id} --text …`,
  ask: (id) => `ask list --task ${id}`,
  stalled: (id) => `task logs ${id}`,
  cut_off: (id) => `recover ${id}`,
  usage_limit: (id) => `task account ${id} ACCOUNT`,
  landing_failed: (id) => `task status ${id}`,
};

const runCommands: Partial<Record<Outcome, (id: string) => string>> = {
  ask: () => "ask list",
  cut_off: (id) => `recover ${id}`,
  paused: (id) => `fleet resume ${id}`,
};

export interface Sources {
  runs: FleetRuns;
  readers: Readers & Handlers<"task.status">;
  landings: LandingQueue;
  schedules: ScheduleStore;
}

interface Told<Entry> {
  entry: Entry;
  need: Need | null;
}

type ToldTask = Told<DigestTask> & { changes: Changes[] | null };

const excerptOf = (text: string): string => firstCharacters(text.trim(), EXCERPT_CHARACTERS);

const shortened = ({ outcome, detail }: Verdict): Verdict => ({ outcome, detail: detail && excerptOf(detail) });

/** A folder or repository that has gone must not take the whole digest with it. */
const orNull = <Result>(reading: Promise<Result>): Promise<Result | null> => reading.catch(() => null);

async function hasTaskLanded({ runs, readers }: Sources, call: Call, task: Task): Promise<boolean | null> {
  if (task.workplace.kind !== "worktree") return null;
  const { worktree, landed } = task.workplace;
  if (!(await hasBranchLanded(worktree, await environmentOf(runs.services, task, call), landed?.tip))) return false;
  // The branch's commits may have landed while later work is still uncommitted.
  return (await readers["task.status"]({ taskId: task.id }, call)).tasks[0]?.landed ?? null;
}

/** A spent budget is listed once, under the task or run that owns it, unless that task has been completed. */
function isBudgetToldElsewhere({ runs }: Sources, { id, budgetOwner }: Task): boolean {
  const ownerId = budgetOwner?.id ?? id;
  return ownerId !== id && runs.services.records.tasks.get(ownerId)?.phase.kind !== "completed";
}

/** Null for a task that neither worked in the period nor waits for anything. */
async function tellTask(sources: Sources, call: Call, task: Task, since: Instant): Promise<ToldTask | null> {
  const { services, asks } = sources.runs;
  const { id, name, agentType, parentId, fleetRunId } = task;
  const snapshot = answerFor(task);
  const ending = lastEndingOf(services.records, task);
  const lost = cutOffOf(services, task);
  const facts = { task: snapshot, ending, ask: asks.pendingOf(id)[0]?.summary ?? null, isCutOff: lost !== null };
  const isOpen = task.phase.kind !== "completed";
  const firstTurn = firstTurnSince(services.records, task, since);
  const hasNews =
    firstTurn !== null ||
    (ending !== null && Date.parse(ending.createdAt) >= since) ||
    (task.landing !== undefined && task.updatedAt >= since);
  const { outcome: outcomeBeforeGit } = outcomeOfTask({ ...facts, hasLanded: false });
  if (!hasNews && !(isOpen && [...BLOCKING, "queued", "running"].includes(outcomeBeforeGit))) return null;

  const changes = firstTurn === null ? [] : await orNull(changesFrom(sources.readers, call, task, firstTurn));
  const landed = await orNull(hasTaskLanded(sources, call, task));
  const verdict = shortened(outcomeOfTask({ ...facts, hasLanded: landed === true }));
  const { verification, queuePosition, budgetReached } = snapshot;
  const entry: DigestTask = {
    ...{ id, name, ...verdict, agentType, parentMasterId: parentId, fleetRunId, queuePosition },
    answer: excerptOf(ending?.status === "error" && !isShell(task) ? "" : (ending?.message ?? "")),
    verification: verification && {
      status: verification.status,
      command: verification.command,
      problem: verification.problem,
    },
    changes: countChanges(changes),
    landed,
    ...spendingFrom(services.records, task, firstTurn),
  };
  const { outcome } = verdict;
  // A failure in a Fleet node is listed under its run, and not a second time under its task.
  const isListedElsewhere =
    (fleetRunId !== null && ["cut_off", "budget", ...GONE_WRONG].includes(outcome)) ||
    (outcome === "budget" && isBudgetToldElsewhere(sources, task));
  const needsPerson = isOpen && !isListedElsewhere && [...BLOCKING, ...GONE_WRONG].includes(outcome);
  const raise =
    outcome === "budget" && budgetReached && task.budgetOwner && raiseCommand(budgetReached, task.budgetOwner);
  const next = raise || `cockpit ${(lost !== "command" && taskCommands[outcome]?.(id)) || `task get ${id}`}`;
  return { entry, changes, need: needsPerson ? { kind: "task", id, name, ...verdict, next } : null };
}

async function tellRun(
  { runs, landings }: Sources,
  call: Call,
  id: string,
  since: Instant,
  nodeTasks: ToldTask[],
): Promise<Told<DigestWork> | null> {
  const { name, endedAt, worktree } = runs.store.find(id);
  const isCutOff = cutOffSteps(runs, id).length > 0;
  if (endedAt && Date.parse(endedAt) < since && !isCutOff) return null;
  const last = landings.store.lastOfRun(id);
  const environment = await startingEnvironment(runs.services, call);
  const landed = worktree && (await orNull(hasBranchLanded(worktree, environment, last?.tip)));
  const landingProblem = last && hasFailed(last) ? (last.message ?? last.status) : null;
  const allowance = runs.store.allowanceOf(id);
  const budgetReached = allowance && reachedBoundOf(allowance);
  const verdict = shortened(
    outcomeOfRun({
      run: answerForRun(runs, id).run,
      isCutOff,
      budgetReached,
      hasLanded: landed === true,
      landingProblem,
    }),
  );
  const changes = nodeTasks.flatMap((task) => task.changes ?? []);
  const entry: DigestWork = {
    ...{ id, name, ...verdict },
    answer: nodeTasks.findLast((task) => task.entry.answer)?.entry.answer ?? "",
    changes: nodeTasks.every((task) => task.changes) ? countChanges(changes) : null,
    landed,
    ...totalOf(nodeTasks.map((task) => task.entry)),
  };
  const raise = verdict.outcome === "budget" && budgetReached && raiseCommand(budgetReached, { kind: "fleet", id });
  const next = raise || `cockpit ${runCommands[verdict.outcome]?.(id) ?? `fleet status ${id}`}`;
  const needsPerson = [...BLOCKING, ...GONE_WRONG].includes(verdict.outcome);
  return { entry, need: needsPerson ? { kind: "run", id, name, ...verdict, next } : null };
}

/** A repeating schedule that a fault switched off stays listed until it is switched on again. */
function needsOfSchedules({ schedules }: Sources, since: Instant): Need[] {
  return schedules.all().flatMap(({ id, name, timing, nextRunAt, problem }): Need[] => {
    const isSwitchedOff = nextRunAt === null && timing.type !== "once";
    if (!problem || (!isSwitchedOff && Date.parse(problem.at) < since)) return [];
    const verdict = shortened({ outcome: isSwitchedOff ? "switched_off" : "failed", detail: problem.message });
    return [{ kind: "autorun", id, name, ...verdict, next: `cockpit autorun get ${id}` }];
  });
}

function totalsByAgent(tasks: DigestTask[]): Digest["totals"] {
  return [...new Set(tasks.map(({ agentType }) => agentType))].sort().map((agentType) => {
    const own = tasks.filter((task) => task.agentType === agentType);
    return { agentType, tasks: own.length, ...totalOf(own) };
  });
}

export const digestHandlers = (sources: Sources): Handlers<"digest"> => ({
  async digest(input, call) {
    const { runs } = sources;
    const { records } = runs.services;
    const since = pastMomentOf("--since", input.since, Date.now(), zoneOf(await call.environment()));
    await untilLossesAreSeen(runs, call.signal);
    const tasks: ToldTask[] = [];
    for await (const task of candidatesSince(records, since)) {
      call.signal.throwIfAborted();
      const told = await tellTask(sources, call, task, since);
      if (told) tasks.push(told);
    }
    const toldRuns: Told<DigestWork>[] = [];
    for (const { id } of runs.store.unsettled(iso(since)).reverse()) {
      const nodeTasks = tasks.filter(({ entry }) => entry.fleetRunId === id);
      const told = runs.store.get(id) && (await tellRun(sources, call, id, since, nodeTasks));
      if (told) toldRuns.push(told);
    }
    const needs = [...[...tasks, ...toldRuns].flatMap(({ need }) => need ?? []), ...needsOfSchedules(sources, since)];
    const rankOf = ({ outcome }: Need): number => Number(!BLOCKING.includes(outcome));
    const entries = tasks.map(({ entry }) => entry);
    return {
      since: iso(since),
      needsPerson: needs.sort((one, other) => rankOf(one) - rankOf(other)),
      tasks: entries,
      runs: toldRuns.map(({ entry }) => entry),
      totals: totalsByAgent(entries),
    };
  },
});
