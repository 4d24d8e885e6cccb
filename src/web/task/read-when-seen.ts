import { useEffect, useState } from "react";
import { attentionOf } from "../../contract/attention.ts";
import type { Snapshot } from "../../contract/views.ts";
import { markRead, useMarks } from "../inbox/items.ts";

const SIGNS_OF_A_PERSON = ["pointermove", "pointerdown", "keydown", "wheel", "visibilitychange"];

/** Nobody may be at an open window, so a result counts as read only on opening its task, or on a later key or move. */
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
