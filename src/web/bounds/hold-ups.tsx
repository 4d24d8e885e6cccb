// What holds a task up without an error: the line, a stall, a spent budget, a refused host.

import type { ReactElement, ReactNode } from "react";
import { reachedBoundOf } from "../../contract/limits.ts";
import type { FleetRunSummary } from "../../contract/operations/fleet-views.ts";
import type { FailingJob, Snapshot } from "../../contract/views.ts";
import { act, read } from "../connection/socket.ts";
import { Button } from "../ui/button.tsx";
import { WordedText } from "../ui/said.tsx";
import { formatTime, t } from "../words/index.ts";
import { askForBudget, describeBudget } from "./budget.ts";

const SHOWN_HOSTS = 3;

export const changeTaskBudget = async (taskId: string): Promise<void> =>
  askForBudget(await read("task.budget", { taskId }), (change) => act("task.budget", { taskId, ...change }));

export const changeRunBudget = async (runId: string): Promise<void> =>
  askForBudget((await read("fleet.status", { runId })).run, (change) => act("fleet.budget", { runId, ...change }));

const refusedHostsOf = ({ sandbox, status }: Snapshot): string[] =>
  status === "completed" ? [] : (sandbox?.refusedHosts ?? []);

export const isHeldUp = (task: Snapshot): boolean =>
  task.failingJob !== null ||
  (task.status !== "completed" &&
    Boolean(task.queuePosition || task.stalledSince || task.budgetReached || refusedHostsOf(task).length));

const Line = ({ text, children }: { text: ReactNode; children: ReactNode }): ReactElement => (
  <div className="row wrap">
    <p className="grow sentence">{text}</p>
    {children}
  </div>
);

function SpentBudget({ task: { id, budget, budgetOwner } }: { task: Snapshot }): ReactElement {
  const ownerId = budgetOwner?.id ?? id;
  const text =
    ownerId === id && budget
      ? t("Its budget is spent: {amounts}. No turn starts until you raise it.", { amounts: describeBudget(budget) })
      : t("The budget that it shares is spent. No turn starts until you raise it.");
  return (
    <Line text={text}>
      <Button run={() => (budgetOwner?.kind === "fleet" ? changeRunBudget : changeTaskBudget)(ownerId)}>
        {t("Raise the budget")}
      </Button>
    </Line>
  );
}

function RefusedHosts({ taskId, hosts }: { taskId: string; hosts: string[] }): ReactNode {
  return hosts.map((host) => (
    <Line
      key={host}
      text={
        <>
          {t("The sandbox refused a connection:")} <code>{host}</code>
        </>
      }
    >
      <Button aria-label={t("Allow {host}", { host })} run={() => act("task.allow-host", { taskId, allowHost: host })}>
        {t("Allow")}
      </Button>
    </Line>
  ));
}

export const JobFailure = ({ failure }: { failure: FailingJob | null | undefined }): ReactNode =>
  failure && (
    <WordedText
      text={t("Cockpit has failed {count} times at its job `{job}`, and keeps trying.", {
        count: failure.attempts,
        job: failure.kind,
      })}
      detail={failure.message}
    />
  );

export function HoldUps({ task }: { task: Snapshot }): ReactNode {
  const { id: taskId, queuePosition, stalledSince, budgetReached } = task;
  if (!isHeldUp(task)) return null;
  return (
    <div className="stack tight">
      <JobFailure failure={task.failingJob} />
      {queuePosition !== null && (
        <Line text={t("Its turn is number {position} in line.", { position: queuePosition })}>
          {queuePosition > 1 && <Button run={() => act("task.bump", { taskId })}>{t("Bump")}</Button>}
        </Line>
      )}
      {stalledSince && (
        <Line text={t("It has shown nothing since {time}, and is still running.", { time: formatTime(stalledSince) })}>
          <Button run={() => act("task.cancel", { taskId })}>{t("Cancel the turn")}</Button>
        </Line>
      )}
      {budgetReached && <SpentBudget task={task} />}
      <RefusedHosts taskId={taskId} hosts={refusedHostsOf(task).slice(-SHOWN_HOSTS)} />
    </div>
  );
}

export function RunBudget({ run: { id, budget, spent } }: { run: FleetRunSummary }): ReactNode {
  if (!budget) return null;
  const isSpent = spent && reachedBoundOf({ budget, spent });
  return (
    <Line text={t("Spent so far: {amounts}", { amounts: describeBudget(budget, spent) })}>
      <Button run={() => changeRunBudget(id)}>{isSpent ? t("Raise the budget") : t("Change the budget")}</Button>
    </Line>
  );
}
