import { ChevronRight, FileDiff, GitCommitHorizontal, RefreshCw } from "lucide-react";
import { type ReactElement, useMemo, useState } from "react";
import { Decoration, Diff, type FileData, Hunk, parseDiff } from "react-diff-view";
import { FileLine } from "../ui/file-list.tsx";
import { chooseTurn, usePanel } from "./panel-state.ts";
import "react-diff-view/style/index.css";
import { CockpitError } from "../../contract/errors.ts";
import type { Output } from "../../contract/operations/index.ts";
import type { Snapshot } from "../../contract/views.ts";
import { useRead } from "../connection/queries.ts";
import { commit } from "../task/option-dialogs.ts";
import { Button } from "../ui/button.tsx";
import { Advice, Empty, Loaded } from "../ui/states.tsx";
import { t } from "../words/index.ts";
import { whileWorking } from "./while-working.ts";

/** Files are shown open until this many changed lines are on the page. */
const OPEN_LINES = 600;

type Changed = Output<"task.diff">["files"][number];

function Patch({ patch }: { patch: string }): ReactElement {
  const hunks = useMemo(() => parseDiff(patch).flatMap((file: FileData) => file.hunks), [patch]);
  if (hunks.length === 0) return <p className="loading">{t("No lines of text changed.")}</p>;
  return (
    <Diff viewType="unified" diffType="modify" hunks={hunks}>
      {(all) =>
        all.flatMap((hunk) => [
          <Decoration key={`before ${hunk.content}`}>{hunk.content}</Decoration>,
          <Hunk key={hunk.content} hunk={hunk} />,
        ])
      }
    </Diff>
  );
}

function ChangedFile({ file, patch, startsOpen }: { file: Changed; patch: string; startsOpen: boolean }): ReactElement {
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <details className="changed" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <ChevronRight aria-hidden />
        <FileLine file={file} />
      </summary>
      {isOpen && <Patch patch={patch} />}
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

function ChangedFiles({ files, diff }: Output<"task.diff">): ReactElement[] {
  const patches = useMemo(() => patchesIn(diff), [diff]);
  let lines = 0;
  return files.map((file, index) => {
    lines += (file.additions ?? 0) + (file.deletions ?? 0);
    return <ChangedFile key={file.path} file={file} patch={patches[index] ?? ""} startsOpen={lines <= OPEN_LINES} />;
  });
}

function TurnPicker({ taskId, turn }: { taskId: string; turn: string }): ReactElement {
  const turns = useRead("task.turns", { taskId }).data?.turns.filter(({ hasCheckpoint }) => hasCheckpoint) ?? [];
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
    </>
  );
}
