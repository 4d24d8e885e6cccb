import type { Handlers } from "../../contract/handler.ts";
import { DEFAULT_TIMEOUT_SECONDS } from "../../contract/limits.ts";
import { verifyNow } from "../../core/task/verification.ts";
import { applyAndRecordCause } from "../commands.ts";
import { transact } from "../commit/transaction.ts";
import { findTask } from "../find.ts";
import type { Services } from "../services.ts";
import { answerFor, waitForTask } from "./common.ts";

export const verifyHandlers = (services: Services): Handlers<"task.verify"> => ({
  async "task.verify"({ taskId, timeout = DEFAULT_TIMEOUT_SECONDS }, call) {
    const { id } = findTask(services, taskId);
    const seq = call.once(() =>
      transact(services, (transaction) => {
        applyAndRecordCause(transaction, call.origin, id, verifyNow);
        return transaction.task(id).reports.latestSeq + 1;
      }),
    );
    const task = await waitForTask(services, call, id, ({ reports }) => reports.latestSeq >= seq, timeout);
    const report = services.records.reports.get(id, seq);
    return { ...answerFor(task), report: report && services.records.reports.whole(report), timeout: !report };
  },
});
