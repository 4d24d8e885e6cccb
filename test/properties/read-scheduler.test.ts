/** @module-tag quick */
import { expect, test } from "vitest";
import { scheduleRead } from "../../src/tasks/runs/read-scheduler.ts";

test("readers go in order, other work gets in between them, and one that fails holds up none", async () => {
  const happened: string[] = [];
  const read = (name: string) =>
    scheduleRead(() => {
      happened.push(name);
      setImmediate(() => happened.push("command"));
      if (name === "failing") throw new Error("The disk is full");
      return name;
    });
  const outcomes = await Promise.allSettled(["first", "failing", "last"].map(read));
  expect(outcomes).toMatchObject([{ value: "first" }, { reason: { message: "The disk is full" } }, { value: "last" }]);
  expect(happened).toEqual(["first", "command", "failing", "command", "last"]);
});
