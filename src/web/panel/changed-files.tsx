import { ChevronRight } from "lucide-react";
import { memo, type ReactElement, useState } from "react";
import type { Changes } from "../../contract/operations/work.ts";
import { FileLine } from "../ui/file-list.tsx";
import { t } from "../words/index.ts";
import { CommentDraft, draftsOf } from "./comment-draft.tsx";
import { type FilePatch, LINE_PIXELS, Patch } from "./patch.tsx";
import { inGroupsOf, WhenNear } from "./when-near.tsx";

const GROUP_FILES = 20;
const HEADING_PIXELS = 60;

export const ChangedFiles = memo(function ChangedFiles({
  taskId,
  changes: { files, uncommitted },
}: {
  taskId: string;
  changes: Changes;
}): ReactElement {
  const [opened, setOpened] = useState<ReadonlyMap<string, boolean>>(new Map());
  const drafted = draftsOf(taskId).map(({ place }) => place.path);
  const pending = new Set(uncommitted?.map(({ path }) => path));
  const isOpen = ({ path, status }: FilePatch): boolean =>
    opened.get(path) ?? (status !== "deleted" || drafted.includes(path));
  const heightOf = (file: FilePatch): number =>
    HEADING_PIXELS + (isOpen(file) ? ((file.additions ?? 0) + (file.deletions ?? 0)) * LINE_PIXELS : 0);
  const fileOf = (file: FilePatch): ReactElement => (
    <details
      key={file.path}
      className="changed"
      open={isOpen(file)}
      onToggle={({ currentTarget: { open } }) => {
        if (open !== isOpen(file)) setOpened((earlier) => new Map(earlier).set(file.path, open));
      }}
    >
      <summary>
        <ChevronRight aria-hidden />
        <FileLine file={file}>
          {pending.has(file.path) && <small className="tone-warning">{t("Uncommitted")}</small>}
        </FileLine>
      </summary>
      {isOpen(file) && <Patch taskId={taskId} file={file} isFirst={file === files[0]} />}
    </details>
  );
  return (
    <>
      {drafted
        .filter((path) => !files.some((file) => file.path === path))
        .map((path) => (
          <CommentDraft key={path} taskId={taskId} path={path} isAdrift />
        ))}
      {inGroupsOf(GROUP_FILES, files).map((group, index) => (
        <WhenNear
          // biome-ignore lint/suspicious/noArrayIndexKey: a group is known only by its place
          key={index}
          guessedHeight={group.reduce((sum, file) => sum + heightOf(file), 0)}
          isFirst={index === 0}
        >
          {() => group.map(fileOf)}
        </WhenNear>
      ))}
    </>
  );
});
