import type { ReactElement } from "react";
import type { ChangedFile } from "../../contract/views.ts";
import { type Phrase, t } from "../words/index.ts";

const STATUS_PHRASES: Record<ChangedFile["status"], Phrase> = {
  added: "Added",
  modified: "Modified",
  deleted: "Deleted",
  renamed: "Renamed",
};

export function FileLine({ file }: { file: ChangedFile }): ReactElement {
  return (
    <>
      <code className="clip grow">{file.renamedFrom ? `${file.renamedFrom} → ${file.path}` : file.path}</code>
      {file.status !== "modified" && <small>{t(STATUS_PHRASES[file.status])}</small>}
      {file.additions !== null && <small className="tone-good">+{file.additions}</small>}
      {file.deletions !== null && <small className="tone-bad">−{file.deletions}</small>}
    </>
  );
}

/** `count` is how many there are in all, if `files` holds only the first. */
export function FileList({
  files,
  count = files.length,
  most,
}: {
  files: ChangedFile[];
  count?: number;
  most: number;
}): ReactElement {
  return (
    <ul className="file-list">
      {files.slice(0, most).map((file) => (
        <li key={file.path} className="row">
          <FileLine file={file} />
        </li>
      ))}
      {count > most && (
        <li>
          <small>{t("and {count} more", { count: count - most })}</small>
        </li>
      )}
    </ul>
  );
}
