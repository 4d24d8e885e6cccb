import { Paperclip, X } from "lucide-react";
import { type ComponentProps, lazy, type ReactElement, type ReactNode, useRef } from "react";
import type { Media } from "../../contract/views.ts";
import { Button } from "../ui/button.tsx";
import { showDialog } from "../ui/dialogs.tsx";
import { t } from "../words/index.ts";
import { attach, changeDraft, useDraft } from "./drafts.ts";

const Preview = lazy(() => import("../panel/preview.tsx"));

/** Lets a text box take files that are pasted or dropped. */
export function takingFiles(draftId: string): Pick<ComponentProps<"textarea">, "onPaste" | "onDrop" | "onDragOver"> {
  function take(event: { preventDefault(): void }, { files }: DataTransfer): void {
    if (files.length === 0) return;
    event.preventDefault();
    attach(draftId, files);
  }
  return {
    // Text copied from a document comes with a picture of itself.
    onPaste: (event) => event.clipboardData.types.includes("text/plain") || take(event, event.clipboardData),
    onDrop: (event) => take(event, event.dataTransfer),
    onDragOver: (event) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
  };
}

export function AttachButton({ draftId }: { draftId: string }): ReactElement {
  const picker = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button look="quiet" icon={Paperclip} label={t("Attach files")} onClick={() => picker.current?.click()} />
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          attach(draftId, target.files ?? []);
          target.value = "";
        }}
      />
    </>
  );
}

export function DraftFiles({ draftId }: { draftId: string }): ReactNode {
  const { files } = useDraft(draftId);
  if (files.length === 0) return null;
  return (
    <div className="row wrap files">
      {files.map((file, index) => (
        <Button
          key={file.key}
          className="chip"
          icon={X}
          label={t("Remove {name}", { name: file.name })}
          onClick={() => changeDraft(draftId, { files: files.toSpliced(index, 1) })}
        >
          <span className="clip">{file.name}</span>
        </Button>
      ))}
    </div>
  );
}

export function Attached({ taskId, media }: { taskId: string; media: Media[] }): ReactNode {
  if (media.length === 0) return null;
  return (
    <div className="row wrap files">
      {media.map(({ name, path }) => (
        <Button
          key={path}
          className="chip"
          icon={Paperclip}
          onClick={() => showDialog({ title: name, look: "wide", content: <Preview taskId={taskId} path={path} /> })}
        >
          <span className="clip">{name}</span>
        </Button>
      ))}
    </div>
  );
}
