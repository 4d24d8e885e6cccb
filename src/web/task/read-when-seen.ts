import { useEffect, useState } from "react";
import { attentionOf } from "../../contract/attention.ts";
import type { Snapshot } from "../../contract/views.ts";
import { markRead, useMarks } from "../inbox/items.ts";

const SIGNS_OF_A_PERSON = ["pointermove", "pointerdown", "keydown", "wheel", "visibilitychange"];

/** An open window proves no reader. A result is read if a person opens its task, or stirs while it is shown. */
export function useReadWhenSeen(task: Snapshot): void {
  const marks = useMarks();
  const [seqAtOpening] = useState(task.latestReportSeq);
  const attention = marks && attentionOf(task, marks[task.id]);
  useEffect(() => {
    if (attention !== "result" && attention !== "prompt") return;
    const done = new AbortController();
    function read(): void {
      if (document.hidden) return;
      done.abort();
      markRead([{ id: task.id, task }]).catch(() => {});
    }
    for (const sign of SIGNS_OF_A_PERSON)
      addEventListener(sign, read, { capture: true, passive: true, signal: done.signal });
    if (task.latestReportSeq === seqAtOpening) read();
    return () => done.abort();
  }, [attention, task, seqAtOpening]);
}
