import type { ReactElement, ReactNode } from "react";
import type { ChangedFile } from "../../contract/views.ts";
import { type Phrase, t } from "../words/index.ts";

const STATUS_PHRASES: Record<ChangedFile["status"], Phrase> = {
  added: "Added",
  modified: "Modified",
  deleted: "Deleted",
  renamed: "Renamed",
};

/** A path is never cut, as two may differ anywhere. `children` are further marks. */
export function FileLine({ file, children }: { file: ChangedFile; children?: ReactNode }): ReactElement {
  const { path, renamedFrom, status, isBinary, additions, deletions } = file;
  const nameStart = path.lastIndexOf("/") + 1;
  return (
    <span className="file-line grow">
      <code>
        <span className="faint">{`${renamedFrom ? `${renamedFrom} → ` : ""}${path.slice(0, nameStart)}`}</span>
        {path.slice(nameStart)}
      </code>
      <span className="row">
        {children}
        {status !== "modified" && <small>{t(STATUS_PHRASES[status])}</small>}
        {isBinary && <small>{t("Binary")}</small>}
        {Boolean(additions) && <small className="tone-good">+{additions}</small>}
        {Boolean(deletions) && <small className="tone-bad">−{deletions}</small>}
      </span>
    </span>
  );
}

/** Most answers give a rename as two rows. This keeps one, without the counts, which would be of the whole file. */
function withRenamesJoined(files: ChangedFile[]): ChangedFile[] {
  const oldPaths = new Set(files.map(({ renamedFrom }) => renamedFrom));
  return files
    .filter(({ path }) => !oldPaths.has(path))
    .map((file) => (file.renamedFrom ? { ...file, additions: null, deletions: null } : file));
}

interface ListProps {
  files: ChangedFile[];
  /** How many there are in all, if `files` holds only the first. */
  count?: number;
  most: number;
  /** A rename is one row already. */
  hasJoinedRenames?: boolean;
}

export function FileList({ files, count = files.length, most, hasJoinedRenames }: ListProps): ReactElement {
  const rows = hasJoinedRenames ? files : withRenamesJoined(files);
  const unlisted = Math.max(rows.length - most, 0) + count - files.length;
  return (
    <ul className="file-list">
      {rows.slice(0, most).map((file) => (
        <li key={file.path} className="row">
          <FileLine file={file} />
        </li>
      ))}
      {unlisted > 0 && (
        <li>
          <small>{t("and {count} more", { count: unlisted })}</small>
        </li>
      )}
    </ul>
  );
}

const LISTED_PATHS = 200;

export interface Choosing {
  chosen: string[];
  choose(paths: string[]): void;
}

interface PathListProps {
  label: string;
  /** A fixed row cannot be chosen. */
  rows: { path: string; remark?: ReactNode; isFixed?: boolean }[];
  /** Gives each row a tick box. */
  choosing?: Choosing;
}

export function PathList({ label, rows, choosing }: PathListProps): ReactElement {
  const Row = choosing ? "label" : "div";
  return (
    <ul className="file-list paths" aria-label={label} tabIndex={0}>
      {rows.slice(0, LISTED_PATHS).map(({ path, remark, isFixed }) => (
        <li key={path}>
          <Row className="row">
            {choosing && (
              <input
                type="checkbox"
                disabled={isFixed}
                checked={choosing.chosen.includes(path)}
                onChange={({ target }) =>
                  choosing.choose(
                    target.checked ? [...choosing.chosen, path] : choosing.chosen.filter((one) => one !== path),
                  )
                }
              />
            )}
            <span className="file-line grow">
              <code>{path}</code> {remark}
            </span>
          </Row>
        </li>
      ))}
      {rows.length > LISTED_PATHS && (
        <li>
          <small>{t("and {count} more", { count: rows.length - LISTED_PATHS })}</small>
        </li>
      )}
    </ul>
  );
}
