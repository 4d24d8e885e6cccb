// Walks the folders of the daemon's machine. It opens in place, as its field may be in a dialog already.

import { ArrowUp, Folder, FolderGit2, House } from "lucide-react";
import { type ReactElement, useRef, useState } from "react";
import { useRead } from "../connection/socket.ts";
import { t } from "../words/index.ts";
import { Button, QuietButton } from "./button.tsx";
import { Loaded } from "./page.tsx";

const HOME = "~";

export default function FolderBrowser({
  start,
  onChoose,
}: {
  start: string;
  onChoose(path: string): void;
}): ReactElement {
  const [directory, setDirectory] = useState(/^~?\//.test(start) ? start : HOME);
  const query = useRead("folder.list", { directory }, { gcTime: 0 });
  const frame = useRef<HTMLElement>(null);
  const here = query.data?.path;
  // A folder that cannot be read gives no answer, and there must still be a way out of it.
  const parent = query.data ? query.data.parent : `${directory}/..`;
  function open(path: string): void {
    // The pressed button is about to go, and would take the focus with it.
    frame.current?.focus();
    setDirectory(path);
  }
  return (
    <section ref={frame} className="folder-browser" aria-label={t("Browse")} tabIndex={-1}>
      <div className="row">
        <QuietButton
          icon={ArrowUp}
          label={t("One folder up")}
          disabled={!parent}
          onClick={() => parent && open(parent)}
        />
        <QuietButton icon={House} label={t("Home folder")} onClick={() => open(HOME)} />
        <code className="grow">{here ?? directory}</code>
      </div>
      <div className="folders">
        <Loaded query={query}>
          {({ folders, truncated }) => (
            <>
              {folders.map(({ name, path, isRepository }) => (
                <QuietButton key={name} icon={isRepository ? FolderGit2 : Folder} onClick={() => open(path)}>
                  <span className="clip">{name}</span>
                  {isRepository && <small aria-hidden>git</small>}
                </QuietButton>
              ))}
              {folders.length === 0 && <p className="faint padded">{t("There are no folders in this one.")}</p>}
              {truncated && (
                <p className="faint padded">{t("There are more. Type the path of one that is not listed.")}</p>
              )}
            </>
          )}
        </Loaded>
      </div>
      <div className="row end">
        <Button disabled={!here} onClick={() => here && onChoose(here)}>
          {t("Use this folder")}
        </Button>
      </div>
    </section>
  );
}
