import { ChevronRight, FileDiff, GitCommitHorizontal, RefreshCw } from "lucide-react";
import { type ReactElement, useMemo, useState } from "react";
import { CockpitError } from "../../contract/errors.ts";
import type { Output } from "../../contract/operations/index.ts";
import type { Snapshot } from "../../contract/views.ts";
import { useRead } from "../connection/queries.ts";
import { ReviewBar } from "../finishing/review.tsx";
import { commit } from "../task/option-dialogs.ts";
import { useTurns } from "../task/use-turns.ts";
import { Button } from "../ui/button.tsx";
import { FileLine } from "../ui/file-list.tsx";
import { Advice, Empty, Loaded } from "../ui/states.tsx";
import { t } from "../words/index.ts";
import { chooseTurn, usePanel } from "./panel-state.ts";
import { Patch } from "./patch.tsx";
import { whileWorking } from "./while-working.ts";

/** Files are shown open until this many changed lines are on the page. */
const OPEN_LINES = 600;

type Changed = Output<"task.diff">["files"][number];

function ChangedFile({
  taskId,
  file,
  patch,
  startsOpen,
}: {
  taskId: string;
  file: Changed;
  patch: string;
  startsOpen: boolean;
}): ReactElement {
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <details className="changed" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <ChevronRight aria-hidden />
        <FileLine file={file} />
      </summary>
      {isOpen && <Patch taskId={taskId} path={file.path} patch={patch} />}
    </details>
  );
}

/** One patch for each file, in the same order. For a file whose type changed, Git prints two with the same heading. */
function patchesIn(diff: string): string[] {
  const byHeading = new Map<string, string>();
  for (const patch of diff.split(/(?<=\n)(?=diff --git )/)) {
    const heading = patch.slice(0, patch.indexOf("\n"));
    byHeading.set(heading, (byHeading.get(heading) ?? "") + patch);
  }
  return [...byHeading.values()];
}

function ChangedFiles({ taskId, files, diff }: Output<"task.diff">): ReactElement[] {
  const patches = useMemo(() => patchesIn(diff), [diff]);
  let lines = 0;
  return files.map((file, index) => {
    lines += (file.additions ?? 0) + (file.deletions ?? 0);
    return (
      <ChangedFile
        key={file.path}
        taskId={taskId}
        file={file}
        patch={patches[index] ?? ""}
        startsOpen={lines <= OPEN_LINES}
      />
    );
  });
}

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
  const query = useRead("task.diff", { taskId: task.id, turn: turn || undefined }, whileWorking(task));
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
        <Button look="quiet" icon={RefreshCw} label={t("Refresh")} run={query.refetch} />
        {!turn && (
          <Button icon={GitCommitHorizontal} disabled={!shown?.files.length} onClick={() => commit(task, shown?.tree)}>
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
            <ChangedFiles key={turn} {...changes} />
          </>
        )}
      </Loaded>
      <ReviewBar taskId={task.id} />
    </>
  );
}
