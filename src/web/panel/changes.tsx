import { ChevronRight, FileDiff, GitCommitHorizontal, RefreshCw } from "lucide-react";
import { type ReactElement, useMemo, useState } from "react";
import { Decoration, Diff, type FileData, Hunk, parseDiff } from "react-diff-view";
import "react-diff-view/style/index.css";
import { CockpitError } from "../../contract/errors.ts";
import type { Output } from "../../contract/operations/index.ts";
import type { Snapshot } from "../../contract/views.ts";
import { useRead } from "../connection/queries.ts";
import { commit } from "../task/option-dialogs.ts";
import { Button } from "../ui/button.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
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
        <code className="clip grow">{file.path}</code>
        {file.additions !== null && <small className="tone-good">+{file.additions}</small>}
        {file.deletions !== null && <small className="tone-bad">−{file.deletions}</small>}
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

export default function Changes({ task }: { task: Snapshot }): ReactElement {
  const query = useRead("task.diff", { taskId: task.id }, whileWorking(task));
  if (query.error instanceof CockpitError && query.error.code === "not_a_git_repository") {
    return (
      <Empty
        icon={FileDiff}
        title={t("Not a git repository")}
        text={t("Look under Files for what this task has made.")}
      />
    );
  }
  return (
    <Loaded query={query}>
      {(changes) => (
        <>
          <div className="row toolbar">
            <small className="grow">{t("Changed files: {count}", { count: changes.files.length })}</small>
            <Button look="quiet" icon={RefreshCw} label={t("Refresh")} run={query.refetch} />
            <Button icon={GitCommitHorizontal} disabled={changes.files.length === 0} onClick={() => commit(task)}>
              {t("Commit")}
            </Button>
          </div>
          {changes.files.length === 0 && (
            <Empty
              icon={FileDiff}
              title={t("No changes yet")}
              text={t("All that changes after the task began will show here.")}
            />
          )}
          <ChangedFiles {...changes} />
        </>
      )}
    </Loaded>
  );
}
