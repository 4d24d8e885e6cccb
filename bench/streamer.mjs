// An ACP agent that only streams. A prompt is JSON that names a stream; any other gets an empty turn.
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";

const sessionId = "stream";

async function write(frame) {
  if (!process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`)) await once(process.stdout, "drain");
}

const update = (update) => write({ method: "session/update", params: { sessionId, update } });

const streams = {
  /** Counts from 1, a number to a frame, so that a reader can tell if one is lost or repeated. */
  async words({ count, perSecond }) {
    for (let number = 1; number <= count; number++) {
      await update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: `${number} ` } });
      await delay(1000 / perSecond);
    }
  },
  /** One message, as fast as it is taken. */
  async lines({ count, bytes }) {
    const content = { type: "text", text: `${"".padEnd(bytes - 1, "output ")}\n` };
    for (let number = 1; number <= count; number++) await update({ sessionUpdate: "agent_message_chunk", content });
  },
  /** As fast as they are taken. */
  async tools({ count, bytes }) {
    const content = [
      { type: "content", content: { type: "text", text: "".padEnd(bytes, `${"output ".repeat(11)}\n`) } },
    ];
    for (let number = 1; number <= count; number++) {
      const title = `Call ${number}`;
      await update({ sessionUpdate: "tool_call", toolCallId: title, title, status: "completed", content });
    }
  },
};

const methods = {
  initialize: () => ({ protocolVersion: 1 }),
  "session/new": () => ({ sessionId }),
  async "session/prompt"({ prompt }) {
    const { text } = prompt.at(-1);
    for (const [name, shape] of Object.entries(text.startsWith("{") ? JSON.parse(text) : {}))
      await streams[name](shape);
    return { stopReason: "end_turn" };
  },
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = await methods[method](params);
  if (id !== undefined) await write({ id, result });
});
