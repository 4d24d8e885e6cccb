// Shows why a task cannot go on, and what the user can do about it.
import type { ReactNode } from "react";
import type { Snapshot } from "../../contract/views.ts";
import { act } from "../connection/socket.ts";
import { type NodeInRun, RetryButton, useStuckNodeOf } from "../fleet-runs/retry.tsx";
import { chooseAccount, retryStart } from "../task/option-dialogs.ts";
import { Button } from "../ui/button.tsx";
import { Advice } from "../ui/states.tsx";
import { formatTime, t } from "../words/index.ts";

export const isStopped = ({ status, stopReason, needsResume }: Snapshot): boolean =>
  needsResume || status === "error" || status === "completed" || stopReason === "usage_limit";

function reasonOf({ stopReason, usageLimitResetAt: resetsAt, status }: Snapshot): string {
  if (stopReason === "usage_limit") {
    return resetsAt
      ? t("This account's quota is spent until {time}.", { time: formatTime(resetsAt) })
      : t("This account's quota is spent.");
  }
  return status === "completed"
    ? t("This task is completed. Resume it to go on.")
    : t("Its process has gone. Resume it to go on, with its history.");
}

/** Resuming its task would do nothing for the run. */
const StuckNode = ({ run, node }: NodeInRun): ReactNode => (
  <div className="stack tight">
    {node.cause && (
      <p className="plain">
        <Advice of={node} field="cause" />
      </p>
    )}
    <p>{t("Its Fleet run does not go on from here until this node is tried again.")}</p>
    <div className="row wrap verdict">
      <RetryButton run={run} node={node} />
      <a className="button" href={`#fleet/${run.id}`}>
        {t("Open the run")}
      </a>
    </div>
  </div>
);

export function Stoppage({ task }: { task: Snapshot }): ReactNode {
  const stuck = useStuckNodeOf(task);
  if (stuck) return <StuckNode {...stuck} />;
  if (!isStopped(task)) return null;
  return (
    <div className="stack tight">
      <p className="plain">
        <Advice of={task} field="errorMessage" or={reasonOf(task)} />
      </p>
      <div className="row wrap">
        {task.startFailed && (
          <Button look="primary" run={() => retryStart(task)}>
            {t("Retry the start")}
          </Button>
        )}
        {(task.needsResume || task.status === "completed") && (
          <Button run={() => act("task.resume", { taskId: task.id })}>{t("Resume")}</Button>
        )}
        {task.stopReason === "usage_limit" && <Button run={() => chooseAccount(task)}>{t("Change account")}</Button>}
      </div>
    </div>
  );
}
