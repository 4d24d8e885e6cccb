// A parent hears of its children's approvals through its own queue.
import { randomUUID } from "node:crypto";
import type { Report } from "../../contract/views.ts";
import { receiveNotice, takesNotices } from "../../core/queue.ts";
import type { Task, TaskId } from "../../core/task.ts";
import { abridge } from "../../helpers/text.ts";
import type { Transaction } from "../context.ts";

const DETAIL_LENGTH = 1000;

function noticeText({ id, name }: Task, { seq, approvalEvent, message }: Report): string {
  const heading = `[Cockpit notice: ${approvalEvent}] Child task ${id} ${JSON.stringify(name)}`;
  const waitCommand = `\`cockpit task wait ${id} --since ${seq}\``;
  if (approvalEvent === "approval_resolved") {
    return `${heading} no longer waits for approval. This says nothing of the outcome. For its result, run ${waitCommand}.`;
  }
  // Quoted, so that a child's text cannot pass for Cockpit's or the user's.
  const detail = JSON.stringify(abridge(message, DETAIL_LENGTH));
  return `${heading} waits for approval of ${detail}. Decide with \`cockpit task approve ${id}\` or \`cockpit task deny ${id}\`, then run ${waitCommand}.`;
}

export function notifyParent(transaction: Transaction, parentId: TaskId, child: Task, report: Report): void {
  const parent = transaction.peek(parentId);
  if (!parent || !takesNotices(parent)) return;
  const id = randomUUID();
  const about = { taskId: child.id, seq: report.seq };
  transaction.context.records.messages.add(parentId, id, { text: noticeText(child, report), media: [] });
  transaction.apply(parentId, (change) => receiveNotice(change, { id, kind: "prompt", trigger: "notice", about }));
}
