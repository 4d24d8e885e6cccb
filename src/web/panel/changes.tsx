import { FileDiff, GitCommitHorizontal } from "lucide-react";
import type { ReactElement } from "react";
import { CockpitError } from "../../contract/errors.ts";
import type { Snapshot } from "../../contract/views.ts";
import { commit } from "../finishing/commit.tsx";
import { LazyDelivery } from "../finishing/lazy-delivery.tsx";
import { ReviewBar } from "../finishing/review.tsx";
import { useTurns } from "../task/use-turns.ts";
import { Button } from "../ui/button.tsx";
import { Advice, Empty, Loaded } from "../ui/states.tsx";
import { t } from "../words/index.ts";
import { ChangedFiles } from "./changed-files.tsx";
import { useChanges } from "./following.ts";
import { chooseTurn, usePanel } from "./panel-state.ts";

function TurnPicker({ taskId, turn }: { taskId: string; turn: string }): ReactElement {
  const turns = useTurns(taskId)?.turns.filter(({ hasCheckpoint }) => hasCheckpoint) ?? [];
  return (
    <select
      className="grow"
      aria-label={t("Changes of")}
      value={turn}
      onChange={({ target }) => chooseTurn(taskId, target.value)}
    >
      <option value="">{t("All changes")}</option>
      {turns.map(({ turn: number, prompt }) => (
        <option key={number} value={number}>
          {`${t("Turn {number}", { number })}: ${prompt}`}
        </option>
      ))}
    </select>
  );
}

export default function Changes({ task }: { task: Snapshot }): ReactElement {
  const turn = usePanel(({ turns }) => turns[task.id] ?? "");
  const query = useChanges(task.id, turn);
  if (query.error instanceof CockpitError && query.error.code === "not_a_git_repository") {
    return (
      <Empty
        icon={FileDiff}
        title={t("Not a git repository")}
        text={t("Look under Files for what this task has made.")}
      />
    );
  }
  const shown = query.data;
  return (
    <>
      <div className="row toolbar">
        <TurnPicker taskId={task.id} turn={turn} />
        {shown && <small>{t("Changed files: {count}", { count: shown.files.length })}</small>}
        {shown?.uncommitted && (
          <Button icon={GitCommitHorizontal} disabled={shown.uncommitted.length === 0} run={() => commit(task, shown)}>
            {t("Commit")}
          </Button>
        )}
      </div>
      <Loaded query={query}>
        {(changes) => (
          <>
            {changes.warning && (
              <p className="loading tone-warning">
                <Advice text={changes.warning} />
              </p>
            )}
            {changes.files.length === 0 && (
              <Empty
                icon={FileDiff}
                title={turn ? t("This turn changed no file") : t("No changes yet")}
                text={turn ? undefined : t("All that changes after the task began will show here.")}
              />
            )}
            <ChangedFiles key={turn} taskId={task.id} changes={changes} />
          </>
        )}
      </Loaded>
      <div className="review-foot">
        <ReviewBar taskId={task.id} />
        <LazyDelivery task={task} isUnderChanges />
      </div>
    </>
  );
}
