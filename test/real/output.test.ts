// `--output-schema` through the agents' own structured output.
import { expect, test } from "../kit/index.ts";

const objectWith = (name: string, type: string) => ({
  type: "object",
  properties: { [name]: { type } },
  required: [name],
});
const COUNT = objectWith("count", "integer");
const DIALECT = { $schema: "https://json-schema.org/draft/2020-12/schema" };

test("Claude Code is given each turn's schema as its tool, and remembers across them", async ({ cockpit, model }) => {
  const schema = (value: object) => ({ outputSchema: cockpit.file("schema.json", JSON.stringify(value)) });
  const offered = () => model.lastRequest.body.tools.find(({ name }) => name === "StructuredOutput")?.input_schema;
  model.calls("StructuredOutput", { count: "three" }).calls("StructuredOutput", { count: 3 });
  const { taskId, report } = await cockpit.run("Count the pears", {
    agentType: "claude",
    ...schema({ ...DIALECT, ...COUNT }),
  });
  expect([report.seq, report.output, offered()]).toEqual([1, { count: 3 }, COUNT]);
  expect(model.requests[0].raw).not.toContain("must be one JSON value");

  model.says("Gladly.");
  expect(await cockpit.ask(taskId, "Thanks")).toMatchObject({ message: "Gladly." });
  expect([offered(), model.lastRequest.raw.includes("Count the pears")]).toEqual([undefined, true]);

  model.calls("StructuredOutput", {}).calls("StructuredOutput", {});
  expect(await cockpit.ask(taskId, "Ripe?", schema(objectWith("ripe", "boolean")))).toMatchObject({
    stopReason: "turn_ended",
    incomplete: expect.stringContaining("required property 'ripe'"),
  });
  // A tool's input must be an object.
  model.says("[1, 2]");
  expect((await cockpit.ask(taskId, "Which?", schema({ type: "array" }))).output).toEqual([1, 2]);
  expect([offered(), model.requests.length]).toEqual([undefined, 6]);

  await cockpit.task("rewind", taskId, { to: 1, only: "conversation" });
  model.says("{}");
  const pair = { ...DIALECT, type: "object", properties: { pair: { prefixItems: [{ type: "string" }] } } };
  expect((await cockpit.ask(taskId, "A pair?", schema(pair))).output).toEqual({});
  expect(model.lastRequest.raw).toMatch(/output provided successfully.*prefixItems/);
  expect(model.lastRequest.raw).not.toContain("Gladly.");
});

test("Codex is given a schema that strict mode takes, and is asked for any other in words", async ({
  cockpit,
  model,
}) => {
  const schema = (value: object) => ({ outputSchema: cockpit.file("schema.json", JSON.stringify(value)) });
  const formats = () => model.requests.splice(0).map(({ body }) => body.text?.format);
  model.says('{"count":"three"}').says('{"count":3}');
  const { taskId, report } = await cockpit.run("Count", { agentType: "codex", ...schema(COUNT) });
  expect([report.seq, report.output]).toEqual([1, { count: 3 }]);
  const format = { type: "json_schema", strict: true, schema: { ...COUNT, additionalProperties: false } };
  expect(formats()).toMatchObject([format, format]);

  const first = model.holds();
  model.says('{"count":5}');
  await cockpit.task("send", taskId, { text: "Again", ...schema(COUNT) });
  await first.reached;
  await cockpit.task("send", taskId, { text: "And the apples", steer: true });
  await expect.poll(async () => JSON.stringify(await cockpit.task("debug", taskId))).toContain("And the apples");
  first.release('{"count":4}');
  expect(await cockpit.reportAfter(taskId, 1)).toMatchObject({ output: { count: 5 } });
  formats();

  model.says("{}");
  expect((await cockpit.ask(taskId, "If you can", schema({ ...COUNT, required: [] }))).output).toEqual({});
  expect(model.lastRequest.raw).toContain("must be one JSON value");
  expect(formats()).toEqual([undefined]);
});
