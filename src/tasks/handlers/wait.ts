import { invalidArgument } from "../../contract/errors.ts";
import type { Call, Handlers } from "../../contract/handler.ts";
import { DEFAULT_TIMEOUT_SECONDS } from "../../contract/limits.ts";
import type { Output } from "../../contract/operations/index.ts";
import type { Report } from "../../contract/views.ts";
import { stateOf } from "../../core/snapshot.ts";
import type { Task, TaskId } from "../../core/task.ts";
import type { WaitLimits } from "../commit/change-notifier.ts";
import { findTask } from "../find.ts";
import type { Services } from "../services.ts";
import { answerFor, markReceived } from "./common.ts";

type Waited = Output<"task.wait">;

interface Watched {
  id: TaskId;
  since: number;
}

/** With no number given, a stopped task's latest report counts as new. */
const defaultSince = ({ phase, latestReportSeq }: Task): number =>
  stateOf(phase).status === "running" ? latestReportSeq : latestReportSeq - 1;

function watchList(tasks: Task[], since: string | number | undefined): Watched[] {
  const numbers = since === undefined ? tasks.map(defaultSince) : String(since).split(",").map(Number);
  if (numbers.length !== tasks.length) {
    throw invalidArgument(
      `--since has ${numbers.length} numbers for ${tasks.length} tasks. Give one for each, as in 3,0,1.`,
    );
  }
  return tasks.map(({ id }, index) => ({ id, since: numbers[index] ?? 0 }));
}

/** The oldest new report; a null one when no more can come; or undefined. */
function oldestNewReport(services: Services, watched: Watched[]): { report: Report | null } | undefined {
  const tasks = watched.map(({ id }) => findTask(services, id));
  const [report] = watched
    .flatMap(({ id, since }) => services.records.reports.get(id, since + 1) ?? [])
    .sort((one, other) => one.createdAt.localeCompare(other.createdAt));
  if (report) return { report };
  return tasks.every(({ phase }) => phase.kind === "completed") ? { report: null } : undefined;
}

async function waitForReport(services: Services, first: Task, watched: Watched[], limits: WaitLimits): Promise<Waited> {
  const found = await services.notifier.until(
    watched.map(({ id }) => id),
    () => oldestNewReport(services, watched),
    limits,
  );
  const report = found?.report ?? null;
  const next = watched.map(({ id, since }) => (id === report?.taskId ? report.seq : since));
  const task = findTask(services, report?.taskId ?? first.id);
  return { ...answerFor(task), report, timeout: !found, since: watched.length > 1 ? next.join(",") : undefined };
}

async function waitForMessage(
  services: Services,
  { id }: Task,
  messageId: string,
  limits: WaitLimits,
): Promise<Waited> {
  const { messages, reports } = services.records;
  const look = (): number | "dropped" | undefined => {
    findTask(services, id);
    const outcome = messages.outcome(id, messageId);
    if (outcome === undefined)
      throw invalidArgument(`Task ${id} has no message ${messageId}. Wait with --since instead.`);
    return outcome ?? undefined;
  };
  const outcome = await services.notifier.until([id], look, limits);
  return {
    ...answerFor(findTask(services, id)),
    report: typeof outcome === "number" ? reports.get(id, outcome) : null,
    timeout: outcome === undefined,
    dropped: outcome === "dropped" || undefined,
  };
}

export const waitHandlers = (services: Services): Handlers<"task.wait"> => ({
  async "task.wait"({ taskId, since, messageId, timeout = DEFAULT_TIMEOUT_SECONDS }, call: Call) {
    const tasks = [taskId].flat().map((reference) => findTask(services, reference));
    const [first] = tasks as [Task];
    if (messageId && (tasks.length > 1 || since !== undefined)) {
      throw invalidArgument("--message-id is for one task, without --since. Leave one of them out.");
    }
    const limits = { signal: call.signal, seconds: timeout };
    const waited = await (messageId
      ? waitForMessage(services, first, messageId, limits)
      : waitForReport(services, first, watchList(tasks, since), limits));
    markReceived(services, call, waited.report);
    return waited;
  },
});
