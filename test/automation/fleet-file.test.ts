/** @module-tag quick */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { parse } from "yaml";
import { parseFleet, readFleet } from "../../src/features/fleet/file/read.ts";
import type { AgentSpec } from "../../src/features/fleet/file/schema.ts";
import { settingsOf } from "../../src/features/fleet/file/schema.ts";
import { expect, test } from "../kit/index.ts";
import { repositoryRoot } from "../kit/machine.ts";

const LOOP = "type: loop, max_iterations: 2, until: {run: x}";

test.for([
  ["b: {promt: x, prompt: x}", "4:7: nodes.b.promt: unknown key. Did you mean `prompt`?"],
  ["b: {prompt: x, run: x}", "4:18: nodes.b.run: this key does not belong here"],
  ["b: {title: x}", "4:3: nodes.b.prompt: is missing"],
  ["b: {prompt: [x]}", "4:7: nodes.b.prompt: must be text"],
  ["b: {prompt: {{args.x}}}", "4:16: Text that starts with {{ needs quotes"],
  ["b c: {prompt: x}", "4:3: nodes.b c: must be 1 to 64 letters"],
  ["a: {prompt: x}", "4:3: Map keys must be unique"],
  ["b: *missing", "4:6: There is no anchor &missing"],
  ["b: &b {prompt: x, output_contract: *b}", "4:38: The alias *b stands inside its own anchor"],
  ["b: {type: wait}", "4:7: nodes.b.type: must be agent, gate or loop"],
  ["b: {type: gate, gate: robot}", "4:19: nodes.b.gate: must be command or human"],
  ["b: {type: gate, gate: command, run: x, retries: 4}", "4:42: nodes.b.retries: must be from 0 to 3"],
  ["b: {prompt: x, needs: [aa]}", "4:18: nodes.b.needs: there is no node aa. Did you mean `a`?"],
  ["b: {prompt: x, needs: [constructor]}", "4:18: nodes.b.needs: there is no node constructor"],
  ["b: {prompt: x, needs: [c]}\n  c: {prompt: x, needs: [b]}", "4:18: nodes.b.needs: is circular: b needs c"],
  ["b: {prompt: '{{args.x}}'}", "4:7: nodes.b.prompt: there is no argument x"],
  ["b: {prompt: '{{needs.a.report}}'}", "4:7: nodes.b.prompt: a is not upstream"],
  ["b: {prompt: '{{needs.a.reprot}}', needs: [a]}", "4:7: nodes.b.prompt: {{needs.a.reprot}} is not a template"],
  ["b: {prompt: '{{needs.a.output.no}}', needs: [a]}", "4:7: nodes.b.prompt: the output_contract of a has no field no"],
  ["b: {prompt: '{{item'}", "4:7: nodes.b.prompt: {{item is not closed"],
  ["b: {prompt: '{{item}}'}", "4:7: nodes.b.prompt: {{item}} has a value only in a node with foreach"],
  ["b: {prompt: x, enabled: '{{needs.a.report}}'}", "4:18: nodes.b.enabled: is fixed at the start"],
  ["b: {prompt: x, enabled: maybe}", "4:18: nodes.b.enabled: must be true, false"],
  ["b: {prompt: x, needs: [a], when: needs.a.passed}", "4:30: nodes.b.when: a is an agent node"],
  ["b: {prompt: x, agent: claude, service_tier: fast}", "4:33: nodes.b.service_tier: Claude Code cannot take fast"],
  ["b: {prompt: x, agent: added, account: work}", "4:32: nodes.b.account: added cannot take work"],
  ["b: {prompt: x, output_contract: {type: thing}}", "4:18: nodes.b.output_contract: is not a JSON Schema"],
  ["b: {prompt: x, success_output: ok}", "4:18: nodes.b.success_output: must name a boolean"],
  ["b: {prompt: x, session: continue, followup_prompt: x}", "4:18: nodes.b.session: continue has a meaning only"],
  [
    "b: {type: gate, gate: command, needs: a, run: 'echo $(({{needs.a.report}}))'}",
    "4:44: nodes.b.run: a template cannot stand in $((",
  ],
  [
    `b: {on_exhausted: a, ${LOOP}, nodes: {c: {prompt: x}}}`,
    "4:7: nodes.b.on_exhausted: must name a node that needs this loop",
  ],
  [`b: {nodes: {a: {prompt: x}}, ${LOOP}}`, "4:15: nodes.b.nodes.a: a node outside the loop is also named a"],
])("%s is refused with its place and cause", ([node, expected]) => {
  const text = `version: 1\nnodes:\n  a: {prompt: x, output_contract: {properties: {ok: {}}}}\n  ${node}\n`;
  expect(() => parseFleet(text, "f.yaml")).toThrow(`f.yaml:${expected}`);
});

test("CRLF, a byte-order mark, comments, anchors and Japanese read like a clean file", async ({ cockpit }) => {
  const clean =
    'version: 1\nnodes:\n  a: {agent: codex, prompt: "日本語\\nの指示\\n"}\n  b: {agent: codex, prompt: 次, needs: [a]}\n';
  const typed =
    "\ufeff# 説明\nversion: 1 # 版\nnodes:\n  a: &base\n    agent: codex\n    prompt: |\n      日本語\n      の指示\n  b:\n    <<: *base\n    prompt: 次\n    needs:\n      - a\n";
  const file = cockpit.file("計画.yaml", typed.replaceAll("\n", "\r\n"));
  expect(readFleet(file)).toEqual(parseFleet(clean, "clean.yaml"));
  expect(await cockpit.ok("fleet", "validate", "計画.yaml")).toMatchObject({
    valid: true,
    name: "計画",
    nodes: ["a", "b"],
  });
});

test("where text is meant, it stays as it was typed", () => {
  const nodes =
    "{1: {type: gate, gate: command, run: true, retries: 1}, b: {prompt: x, needs: [1], foreach: [3.10, 007]}}";
  expect(parseFleet(`version: 1\nargs: {v: {default: 1.20}}\nnodes: ${nodes}`, "f.yaml")).toMatchObject({
    args: { v: { default: "1.20" } },
    nodes: { 1: { run: "true", retries: 1 }, b: { needs: ["1"], foreach: ["3.10", "007"] } },
  });
});

test("a file past a limit is refused by that limit's name", async ({ cockpit }) => {
  const levels = [...Array(12).keys()].map((level) => `l${level + 1}: &l${level + 1} [${Array(9).fill(`*l${level}`)}]`);
  const refusalOf = async (text) => (await cockpit.refusal("fleet", "validate", cockpit.file("f.yaml", text))).error;
  expect(await refusalOf(["l0: &l0 [x]", ...levels].join("\n"))).toContain("aliases expand past the limit of 10000");
  expect(await refusalOf("#".repeat(2_000_000))).toContain("limit of 1 MB");
});

test("an inherited setting that an agent can never take is dropped for that node", () => {
  const defaults = { agent: "codex", model: "gpt-5.5", service_tier: "fast", effort: "high" } as const;
  const spec: AgentSpec = { prompt: "x", agent: "claude" };
  expect(settingsOf(spec, defaults, null)).toEqual({ agent: "claude", effort: "high" });
  expect(settingsOf({ prompt: "x" }, defaults, null)).toEqual(defaults);
});

test("the examples are valid", () => {
  const folder = join(repositoryRoot, "docs", "examples");
  expect(readdirSync(folder).map((name) => readFleet(join(folder, name)).name)).toEqual(["feature", "review"]);
});

test("the published JSON Schema takes an example and refuses a typing mistake", () => {
  const published = JSON.parse(readFileSync(join(repositoryRoot, "docs", "fleet.schema.json"), "utf8"));
  const isValid = new Ajv({ strict: false }).compile(published);
  const example = parse(readFileSync(join(repositoryRoot, "docs", "examples", "feature.yaml"), "utf8"));
  expect([isValid(example), isValid({ ...example, nodes: { a: { promt: "x" } } })]).toEqual([true, false]);
});
