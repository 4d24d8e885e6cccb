import { once } from "node:events";
import { renameSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import fc from "fast-check";
import { parseOrder, parseStatus } from "../../src/keeper/wire.ts";
import { expect, isAlive, test } from "../kit/index.ts";
import { deferred } from "../kit/model.ts";
import { besideBystander } from "./bystander.ts";
import { junk, lineOf, SEED, spoiled } from "./mutations.ts";

// None of these changes anything while it is well-formed: the input's number is spent, and the text is empty.
const orders = [
  { type: "input", number: 0, text: "" },
  { type: "input", number: 99 },
  { type: "keys", text: "" },
  { type: "resize", columns: 80, rows: 24 },
  { type: "committed", offset: 0 },
];
const status = { version: 1, journalSize: 0, lastInput: 0, awaitsInput: false };

const linesLike = (values: object[]) =>
  fc.sample(fc.oneof(junk, ...values.map(spoiled)), { seed: SEED, numRuns: 400 }).map(lineOf);
const noise = Buffer.concat(fc.sample(fc.uint8Array({ maxLength: 200 }), { seed: SEED, numRuns: 50 }));

const kinds = { "an agent": { instruction: "Hi", agentType: "stand-in" }, "a terminal": { command: "cat" } };

test("a well-formed line is read as it was written, with any fields that a later release adds", {
  tags: "quick",
}, () => {
  const order = { type: "input", number: 7, text: "日本語\n\u2028", later: true };
  expect(parseOrder(lineOf(order))).toEqual(order);
  expect(parseStatus(lineOf({ ...status, later: true }))).toMatchObject(status);
});

test.for(Object.entries(kinds))("the keeper of %s outlives any malformed order", async ([, flags], { cockpit }) => {
  await besideBystander(cockpit, async () => {
    const { taskId } = await cockpit.task("run", flags);
    const { folder, keeper, agent } = cockpit.pidsOf(taskId);
    // Text to type, or a new number, would make a true order.
    const malformed = linesLike(orders).filter((line) => !/"text":"[^"]|"number":[1-9]\d*,"text":"/.test(line));
    const socket = connect(join(folder, "socket")).resume();
    await once(socket.end(Buffer.concat([noise, Buffer.from(`\n${malformed.join("")}{"type":"inp`)])), "close");
    expect((await cockpit.ask(taskId, "Still here?")).message).toContain("Still here?");
    expect([keeper, agent].filter(isAlive)).toHaveLength(2);
  });
});

test.for(Object.entries(kinds))(
  "the daemon outlives any status from the keeper of %s",
  async ([, flags], { cockpit }) => {
    const { taskId } = await cockpit.task("run", flags);
    const path = join(cockpit.pidsOf(taskId).folder, "socket");
    await cockpit.killDaemon();
    renameSync(path, `${path}.real`);
    const lines = [noise, ...linesLike([status])];
    const { promise: released, resolve: release } = deferred();
    const { promise: spent, resolve: onSpent } = deferred();
    // One line to each connection, so that every one of them is a greeting.
    const impostor = createServer(async (daemon) => {
      daemon.on("error", () => {}).resume();
      await released;
      const line = lines.pop();
      if (!line) renameSync(`${path}.real`, path);
      daemon.end(line ?? "", () => line || onSpent());
    });
    await once(impostor.listen(path), "listening");
    await besideBystander(cockpit, () => {
      release();
      return spent;
    });
    expect((await cockpit.ask(taskId, "Still here?")).message).toContain("Still here?");
    impostor.close();
  },
);
