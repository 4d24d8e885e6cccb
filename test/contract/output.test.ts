// `--output-schema`, with an agent that has no structured output of its own.
import { strictFormOf } from "../../src/agents/codex/index.ts";
import { expect, steps, test } from "../kit/index.ts";

const COUNT = { type: "object", properties: { count: { type: "integer" } }, required: ["count"] };
const says = (text: string) => steps({ say: text });

test("an answer is checked, asked for once more, and then incomplete", { tags: "quick" }, async ({ cockpit }) => {
  // As Notepad saves it.
  const outputSchema = cockpit.file("count.json", `\ufeff${JSON.stringify(COUNT, null, 2).replaceAll("\n", "\r\n")}`);
  const { taskId, report } = await cockpit.run(says('Here:\n```json\n{"count": 3}\n```\n'), { outputSchema });
  expect(report.output).toEqual({ count: 3 });
  expect(JSON.stringify(cockpit.standInLog("session/prompt"))).toContain('\\"required\\":[\\"count\\"]');

  cockpit.reactWith({ say: '{"count": 4}' });
  const mended = await cockpit.ask(taskId, says('{"count": "four"}'), { outputSchema, brief: true });
  expect(mended).toEqual({ seq: 2, stopReason: "turn_ended", message: '{"count": 4}', output: { count: 4 } });
  expect(cockpit.prompts().at(-1)).toContain("output.count must be integer");

  cockpit.reactWith({ say: "Four." });
  const failed = await cockpit.exec("task", "send", taskId, "--wait", "--check", "--brief", {
    text: "?",
    outputSchema,
  });
  expect([failed.status, cockpit.prompts().length]).toEqual([4, 5]);
  expect(failed.reply.data.report).toEqual({
    seq: 3,
    stopReason: "turn_ended",
    message: "Four.",
    incomplete: "The answer does not fit the output schema: it is not JSON.",
  });
  // The schema went with its message.
  expect(await cockpit.ask(taskId, "Thanks", { check: true })).not.toHaveProperty("output");
});

test("a repair owes the value too, and a second asking outlives the daemon", async ({ cockpit, model }) => {
  const outputSchema = cockpit.file("count.json", JSON.stringify(COUNT));
  cockpit.reactWith({ write: ["mended", ""] }, { model: 1 });
  const secondAsking = model.says("Mended.").holds();
  const running = cockpit.run(says('{"count": 1}'), { outputSchema, verify: "test -f mended" });
  await secondAsking.reached;
  await cockpit.killDaemon();
  secondAsking.release('{"count": 2}');
  expect((await running).report).toMatchObject({ seq: 1, output: { count: 2 }, verification: { status: "passed" } });
  expect(cockpit.prompts()).toHaveLength(3);
});

test("an agent that waits for a person gives its value after their answer", async ({ cockpit }) => {
  const outputSchema = cockpit.file("count.json", JSON.stringify(COUNT));
  const { taskId, report } = await cockpit.run(steps({ shell: "cockpit ask --summary Which >&2" }), { outputSchema });
  expect([report.incomplete, cockpit.prompts().length]).toEqual([expect.stringContaining("Ask"), 1]);
  cockpit.reactWith({ say: '{"count": 1}' });
  await cockpit.ok("ask", "answer", (await cockpit.ok("ask", "list")).asks[0].id, { input: "Pears" });
  expect((await cockpit.reportAfter(taskId, 1)).output).toEqual({ count: 1 });
});

test("a schema that cannot be used is refused before a task is made", { tags: "quick" }, async ({ cockpit }) => {
  const valid = JSON.stringify(COUNT);
  const large = JSON.stringify({ description: "x".repeat(40_000) });
  for (const [content, flags, code, cause] of [
    ["{", {}, "invalid_argument", "not valid JSON"],
    ["[]", {}, "invalid_argument", "must be a JSON Schema"],
    ['{"type":"object","requierd":[]}', {}, "invalid_argument", "requierd"],
    ['{"$ref":"other.json"}', {}, "invalid_argument", "other.json"],
    [large, {}, "input_too_large", "32 KB"],
    [valid, { plan: true }, "invalid_argument", "--plan"],
    [valid, { agentType: "terminal" }, "unsupported", "terminal"],
  ] as const) {
    const outputSchema = cockpit.file("schema.json", content);
    const given = { instruction: "Hi", agentType: "stand-in", outputSchema, ...flags };
    expect(await cockpit.refusal("task", "create", given)).toMatchObject({
      code,
      error: expect.stringContaining(cause),
    });
  }
  expect(await cockpit.task("list", { all: true })).toEqual([]);
});

test("a pattern that never finishes does not stop the daemon", async ({ cockpit }) => {
  const outputSchema = cockpit.file("slow.json", JSON.stringify({ type: "string", pattern: "^(a+)+$" }));
  cockpit.reactWith({ say: '"a"' });
  expect((await cockpit.run(says(`"${"a".repeat(60)}!"`), { outputSchema })).report.output).toBe("a");
  expect(cockpit.prompts().at(-1)).toContain("could not be checked");
});

test("Codex is given only schemas that strict mode takes", { tags: "quick" }, () => {
  const strict = (schema: object) => strictFormOf(JSON.stringify(schema));
  const listOf = (items: object) => ({
    type: "object",
    properties: { all: { type: "array", items } },
    required: ["all"],
  });
  const closed = { additionalProperties: false };
  expect(strict(listOf(COUNT))).toEqual({ ...listOf({ ...COUNT, ...closed }), ...closed });
  for (const part of [{ ...COUNT, required: [] }, { type: "object" }, {}, { type: "string", not: { const: "" } }]) {
    expect(strict(listOf(part)), JSON.stringify(part)).toBeUndefined();
  }
  expect(strict({ type: "array", items: COUNT })).toBeUndefined();
});
