import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { snapshotOf } from "../core/state.ts";
import { EVERY_TASK, type Services } from "../tasks/index.ts";

const PAGE = 100;

/**
 * Server-sent events: the present snapshot of each task that changed after the cursor, or null for a removed one.
 * It reads from the store, so a client that lags or reconnects misses nothing and costs no memory.
 */
export async function streamEvents(
  services: Services,
  response: ServerResponse,
  after: number,
  signal: AbortSignal,
): Promise<void> {
  const { tasks } = services.records;
  response.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-store" }).flushHeaders();
  for (let sent = after; !signal.aborted; ) {
    await services.news.until([EVERY_TASK], () => tasks.changesAfter(sent, 1).length > 0, { signal });
    for (const { cursor, taskId } of tasks.changesAfter(sent, PAGE)) {
      const task = tasks.get(taskId);
      response.write(`id: ${cursor}\ndata: ${JSON.stringify({ taskId, task: task ? snapshotOf(task) : null })}\n\n`);
      sent = cursor;
    }
    if (response.writableNeedDrain) await once(response, "drain", { signal }).catch(() => {});
  }
  response.end();
}
