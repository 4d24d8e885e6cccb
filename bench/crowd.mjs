// A hundred agents streaming at once: whether every report arrives whole, and how quick a command stays.
import { setTimeout as delay } from "node:timers/promises";
import { median, millisecondsOf, ROUNDS, report, reportRatio, withCockpit, withStreamer } from "./kit.mjs";

const AGENTS = 100;
const WORDS = { count: 400, perSecond: 20 };
const WHOLE_ANSWER = Array.from({ length: WORDS.count }, (_none, index) => index + 1).join(" ");
const PAUSE_MS = 100;

async function measure(cockpit) {
  cockpit.command("daemon", "start");
  const taskIds = [];
  while (taskIds.length < AGENTS) taskIds.push(await cockpit.startTask("streamer"));

  /** The pauses spread the readings over the stream. */
  async function timesOfGet() {
    const readings = [];
    for (const taskId of taskIds.slice(0, ROUNDS)) {
      let status;
      const milliseconds = await millisecondsOf(() => ({ status } = cockpit.command("task", "get", taskId)));
      readings.push({ milliseconds, status });
      await delay(PAUSE_MS);
    }
    return readings;
  }

  const idle = await timesOfGet();
  const text = JSON.stringify({ words: WORDS });
  const sent = await Promise.all(taskIds.map((taskId) => cockpit.call("task.send", { taskId, text })));
  // On a slow machine the stream may end first, and later readings would flatter.
  const busy = (await timesOfGet()).filter(({ status }) => status === "running");
  if (busy.length === 0) throw new Error("The stream was over before the first reading");
  const answers = await Promise.all(
    sent.map(({ taskId, messageId }) => cockpit.call("task.wait", { taskId, messageId })),
  );

  const lost = answers.filter((answer) => answer.report?.message.trim() !== WHOLE_ANSWER);
  report(`reports lost or damaged, of ${AGENTS}`, lost.length, { target: 0 });
  const medians = [busy, idle].map((readings) => median(readings.map(({ milliseconds }) => milliseconds)));
  reportRatio("task get, against its idle time", medians, 3);
}

export default () => withCockpit(measure, withStreamer);
