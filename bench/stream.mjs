// Whether a long stream of tool output costs more than its share of time, or piles up in the daemon.
import { MB, median, memoryOf, millisecondsOf, readsMemory, reportRatio, withCockpit, withStreamer } from "./kit.mjs";

/** Under the length at which a tool's output is abridged, so all of it is stored. */
const CALL_BYTES = 8 * 1024;
const ROUNDS = 3;

async function measure(cockpit, megabytes) {
  cockpit.command("daemon", "start");
  const taskId = await cockpit.startTask("streamer");
  const count = (megabytes * MB) / CALL_BYTES;
  const milliseconds = await millisecondsOf(async () => {
    const text = JSON.stringify({ tools: { count, bytes: CALL_BYTES }, words: { count: 1, perSecond: 1000 } });
    const { messageId } = await cockpit.call("task.send", { taskId, text });
    await cockpit.call("task.wait", { taskId, messageId });
  });
  const peak = readsMemory ? memoryOf(cockpit.daemonPid, "VmHWM") : 0;
  const { latestReport, conversation } = await cockpit.call("task.get", { taskId, maxLines: 200 });
  if (latestReport.message.trim() !== "1" || !conversation.at(-2).text.startsWith(`Call ${count}\n`)) {
    throw new Error(`The stream of ${megabytes} MB was not stored to its end`);
  }
  return { milliseconds, peak };
}

export default async function stream() {
  const [long, short] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    long.push(await withCockpit((cockpit) => measure(cockpit, 200), withStreamer));
    short.push(await withCockpit((cockpit) => measure(cockpit, 20), withStreamer));
  }
  const medians = (field) => [long, short].map((runs) => median(runs.map((run) => run[field])));
  reportRatio("200 MB against 20 MB: time", medians("milliseconds"), 12);
  if (readsMemory) reportRatio("200 MB against 20 MB: daemon's peak", medians("peak"), 1.5, "MB");
}
