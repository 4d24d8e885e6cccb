import type { ReactElement, ReactNode } from "react";
import stripAnsi from "strip-ansi";
import { HoldUps } from "../bounds/hold-ups.tsx";
import { useRead } from "../connection/queries.ts";
import { useTask } from "../connection/tasks.ts";
import { AskForm } from "../inbox/ask-form.tsx";
import { useAsks } from "../inbox/items.ts";
import { Requests } from "../inbox/requests.tsx";
import { Code } from "../ui/code.tsx";
import { FileList } from "../ui/file-list.tsx";
import { Section } from "../ui/page.tsx";
import { Failure } from "../ui/states.tsx";
import { StateBadge } from "../ui/status.tsx";
import { Prose } from "../ui/text.tsx";
import { t } from "../words/index.ts";
import { stateOfNode } from "./graph.tsx";
import { type NodeInRun, RetryButton } from "./retry.tsx";

const LISTED_FILES = 12;

/** From the task's own turns, as a node that fails commits nothing, and later nodes may share its folder. */
function ChangedFiles({ taskId }: { taskId: string }): ReactNode {
  const turns = useRead("task.turns", { taskId }).data?.turns.filter(({ fileCount }) => fileCount > 0) ?? [];
  return turns.map(({ turn, files, fileCount }) => (
    <div key={turn} className="stack tight">
      <small>
        {turns.length > 1 ? t("Files changed in turn {number}", { number: turn }) : t("Files that it changed")}
      </small>
      <FileList files={files} count={fileCount} most={LISTED_FILES} />
    </div>
  ));
}

export function NodeDetail({ run, node }: NodeInRun): ReactElement {
  const task = useTask(node.taskId);
  const ask = useAsks()?.find(({ id }) => id === node.askId);
  const isLive = node.status === "running" && node.type === "gate" && !node.askId;
  const hasEnded = node.status !== "running" && node.status !== "pending";
  const { output, submitted } =
    useRead("fleet.logs", { runId: run.id, node: node.id }, { refetchInterval: isLive && 2000 }).data ?? {};
  return (
    <Section title={node.title ?? node.id} actions={<StateBadge state={stateOfNode(node)} />}>
      {node.cause && <Failure error={node.cause} />}
      {task && <Requests task={task} />}
      {task && node.status === "running" && <HoldUps task={task} />}
      {ask && <AskForm key={ask.id} ask={ask} />}
      {(node.canRetry || node.taskId) && (
        <div className="row wrap">
          {node.canRetry && <RetryButton run={run} node={node} />}
          {node.taskId && (
            <a className="button" href={`#task/${node.taskId}`}>
              {t("Open its task")}
            </a>
          )}
        </div>
      )}
      {output && !ask && (node.type === "agent" ? <Prose text={output} /> : <Code text={stripAnsi(output)} />)}
      {hasEnded && submitted !== undefined && (
        <div className="stack tight">
          <small>{t("The output that it submitted")}</small>
          <Code text={JSON.stringify(submitted, null, 2)} language="json" />
        </div>
      )}
      {hasEnded && node.taskId && <ChangedFiles taskId={node.taskId} />}
    </Section>
  );
}
