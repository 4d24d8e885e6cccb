// What a rewind does to a task's state. The files are the caller's business.
import { sentence } from "../../contract/sentences/index.ts";
import { type Bookmark, remember } from "./bookmark.ts";
import { endProcess } from "./process.ts";
import { refuseBusy, refuseCompleted, refuseFailedStart } from "./refusals.ts";
import { enter } from "./reports.ts";
import type { Change } from "./rule.ts";
import type { RewindPart, Task, TurnRange } from "./task.ts";

export function refuseRewind(task: Task): void {
  refuseBusy(task);
  refuseCompleted(task);
  refuseFailedStart(task);
}

function rewindConversation(change: Change, bookmark: Bookmark): void {
  const { task } = change;
  if (task.process.kind !== "gone") endProcess(change, "parked");
  remember(task, bookmark);
  if (task.phase.kind !== "limited") return;
  // Otherwise the interrupted turn would go on at the reset.
  enter(change, { kind: "idle", why: "unknown" }, { message: sentence("interrupted_turn_rewound") });
}

export function rewind(change: Change, bookmark: Bookmark, parts: RewindPart[]): void {
  const { task } = change;
  refuseRewind(task);
  const later: TurnRange[] = bookmark.turn < task.turnCount ? [[bookmark.turn + 1, task.turnCount]] : [];
  for (const part of parts) {
    const ranges = [...bookmark.rewound[part], ...later];
    const isChange = JSON.stringify(ranges) !== JSON.stringify(task.memory.rewound[part]);
    task.memory.rewound[part] = ranges;
    if (part === "conversation" && isChange) rewindConversation(change, bookmark);
  }
}
