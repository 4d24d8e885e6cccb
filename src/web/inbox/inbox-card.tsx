import type { UseQueryResult } from "@tanstack/react-query";
import { Check } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import type { Autorun } from "../../contract/operations/autoruns.ts";
import type { Waited } from "../../contract/operations/waiting.ts";
import { isSuccess } from "../../contract/outcomes.ts";
import { saidIn } from "../../contract/sentences/said.ts";
import type { Report, Snapshot } from "../../contract/views.ts";
import { HoldUps, JobFailure, RunBudget } from "../bounds/hold-ups.tsx";
import { act, UNTIL_EVENT, useRead } from "../connection/socket.ts";
import { useTask } from "../connection/tasks.ts";
import { LazyDelivery } from "../finishing/lazy-delivery.tsx";
import { RetryButton } from "../fleet-runs/retry.tsx";
import { Composer } from "../task/composer.tsx";
import { Button } from "../ui/button.tsx";
import { Code } from "../ui/code.tsx";
import { useWorded } from "../ui/said.tsx";
import { Advice, Loaded } from "../ui/states.tsx";
import { StateBadge, toneOf } from "../ui/status.tsx";
import { Prose } from "../ui/text.tsx";
import { formatTime, t } from "../words/index.ts";
import { AskForm } from "./ask-form.tsx";
import { type InboxItem, markRead } from "./items.ts";
import { Requests } from "./requests.tsx";
import { Stoppage } from "./stoppage.tsx";

const Answer = ({ report }: { report: Report | null }): ReactElement => (
  <Prose text={useWorded(saidIn(report, "message") || (report?.cancelled ? t("The turn was cancelled.") : "")).text} />
);

function LatestReport({ task }: { task: Snapshot }): ReactElement {
  const query = useRead("task.wait", { taskId: task.id, since: task.latestReportSeq - 1, timeout: 0 }, UNTIL_EVENT);
  return (
    <Loaded query={query as UseQueryResult<Waited>}>
      {({ report }) =>
        task.stopReason === "terminal_prompt" ? (
          <Code text={report?.message ?? ""} />
        ) : (
          <div className="excerpt" tabIndex={0}>
            {report?.incomplete && (
              <small className="tone-warning">
                {t("Incomplete: {reason}", { reason: "" })}
                <Advice of={report} field="incomplete" />
              </small>
            )}
            <Answer report={report} />
          </div>
        )
      }
    </Loaded>
  );
}

function FailedNodes({ runId }: { runId: string }): ReactElement {
  return (
    <Loaded query={useRead("fleet.status", { runId })}>
      {({ run }) =>
        run.nodes
          .filter(({ status }) => status === "failed")
          .map((node) => (
            <div key={node.id} className="row wrap">
              <p className="grow sentence">
                <strong>{node.title ?? node.id}</strong> <Advice of={node} field="cause" />
              </p>
              <RetryButton run={run} node={node} />
            </div>
          ))
      }
    </Loaded>
  );
}

function ScheduleProblem({ autorun: { id: autorunId, enabled, type, problem } }: { autorun: Autorun }): ReactElement {
  return (
    <>
      <p className="plain">
        <Advice of={problem} field="message" />
      </p>
      <div className="row wrap">
        <a className="button" href={`#schedules/${autorunId}`}>
          {t("Edit")}
        </a>
        {enabled || type === "once" ? (
          <Button run={() => act("autorun.run", { autorunId })}>{t("Run now")}</Button>
        ) : (
          <Button run={() => act("autorun.toggle", { autorunId, on: true })}>{t("Switch on")}</Button>
        )}
      </div>
    </>
  );
}

function bodyOf(item: InboxItem): ReactNode {
  switch (item.kind) {
    case "approval":
    case "question":
      return <Requests task={item.task} />;
    case "ask":
      return <AskForm ask={item.ask} />;
    case "notice":
      return <Prose text={item.notice.text} />;
    case "failed":
      return (
        <>
          <FailedNodes runId={item.id} />
          <RunBudget run={item.run} />
        </>
      );
    case "stuck":
      return <JobFailure failure={item.run.failingJob} />;
    case "stalled":
      return <HoldUps task={item.task} />;
    case "switchedOff":
    case "unstarted":
      return <ScheduleProblem autorun={item.autorun} />;
    case "paused":
      return (
        <div className="row">
          <Button run={() => act("fleet.resume", { runId: item.id })}>{t("Resume")}</Button>
        </div>
      );
    default:
      return (
        <>
          {["result", "prompt", "unverified"].includes(item.kind) && <LatestReport task={item.task} />}
          <LazyDelivery task={item.task} />
          <HoldUps task={item.task} />
          <Stoppage task={item.task} />
          {item.task.readyForNextPrompt && <Composer task={item.task} />}
        </>
      );
  }
}

function useHeading(item: InboxItem): { name: string; href?: string } {
  const owner = item.kind === "ask" ? item.ask.taskId : item.kind === "notice" ? item.notice.taskId : item.id;
  const task = useTask(owner);
  const runs = useRead("fleet.runs", {}, UNTIL_EVENT).data?.runs;
  if ("run" in item) return { name: item.run.name, href: `#fleet/${item.id}` };
  if ("autorun" in item) return { name: item.autorun.name, href: `#schedules/${item.id}` };
  if (item.kind === "ask" && !owner) {
    const runId = item.ask.fleetRunId;
    return { name: runs?.find(({ id }) => id === runId)?.name ?? t("Fleet"), href: `#fleet/${runId}` };
  }
  const title = item.kind === "notice" ? item.notice.title : null;
  return { name: title ?? task?.name ?? t("Notice"), href: owner ? `#task/${owner}` : undefined };
}

export function InboxCard({ item }: { item: InboxItem }): ReactElement {
  const { name, href } = useHeading(item);
  const mustBeAnswered = ["approval", "question", "ask", "paused", "budget", "stalled", "stuck"].includes(item.kind);
  const isAboutWork = "task" in item && (item.kind === "result" || item.kind === "error");
  const state = isAboutWork && !isSuccess(item.task.outcome) ? item.task.outcome : item.kind;
  return (
    <article className={`card stack ${toneOf(state)}`} aria-label={name}>
      <header className="row card-heading">
        <StateBadge state={state} />
        <h2 className="few-lines grow">{href ? <a href={href}>{name}</a> : name}</h2>
        <time className="faint">{formatTime(item.at)}</time>
        {!mustBeAnswered && <Button look="quiet" icon={Check} label={t("Mark as read")} run={() => markRead([item])} />}
      </header>
      {bodyOf(item)}
    </article>
  );
}
