import { File, Folder, FolderOpen, RefreshCw } from "lucide-react";
import { type ReactElement, useRef } from "react";
import { VList } from "virtua";
import type { Snapshot } from "../../contract/views.ts";
import { refresh } from "../connection/socket.ts";
import { NameButton, QuietButton } from "../ui/button.tsx";
import { Empty, Loaded } from "../ui/page.tsx";
import { t } from "../words/index.ts";
import { useFolder } from "./file-queries.ts";
import { choosePath, type FilePath, usePanel } from "./panel-state.ts";
import Preview from "./preview.tsx";

const TOP: FilePath = { names: [], isFolder: true };

function Listing({
  task,
  names,
  open,
}: {
  task: Snapshot;
  names: string[];
  open(place: FilePath): void;
}): ReactElement {
  return (
    <Loaded query={useFolder(task.id, names.join("/"))}>
      {({ entries, truncated }) =>
        entries.length === 0 ? (
          <Empty icon={FolderOpen} title={t("This folder is empty")} />
        ) : (
          <>
            {truncated && (
              <p className="loading">{t("Only the first {count} are shown.", { count: entries.length })}</p>
            )}
            <VList className="listing" data={entries}>
              {({ name, isFolder }) => (
                <NameButton
                  key={name}
                  look="quiet"
                  icon={isFolder ? Folder : File}
                  onClick={() => open({ names: [...names, name], isFolder })}
                  text={name}
                />
              )}
            </VList>
          </>
        )
      }
    </Loaded>
  );
}

export default function Files({ task }: { task: Snapshot }): ReactElement {
  const { names, isFolder } = usePanel(({ places }) => places[task.id] ?? TOP);
  const trail = useRef<HTMLDivElement>(null);
  // The pressed element is about to be removed, and keyboard focus must stay in the panel.
  function open(place: FilePath): void {
    choosePath(task.id, place);
    trail.current?.focus();
  }
  const path = names.join("/");
  return (
    <>
      <div ref={trail} className="row toolbar" tabIndex={-1}>
        <div className="row wrap grow trail">
          {[task.directory.split("/").at(-1) || "/", ...names].map((name, depth) => (
            <NameButton
              key={names.slice(0, depth).join("/")}
              look="quiet"
              disabled={depth === names.length}
              onClick={() => open({ names: names.slice(0, depth), isFolder: true })}
              text={name}
            />
          ))}
        </div>
        <QuietButton icon={RefreshCw} label={t("Refresh")} onClick={() => refresh("task", task.id)} />
      </div>
      {isFolder ? (
        <Listing key={path} task={task} names={names} open={open} />
      ) : (
        <Preview key={path} taskId={task.id} path={path} />
      )}
    </>
  );
}
