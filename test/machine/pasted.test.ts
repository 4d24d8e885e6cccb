/** @module-tag quick */
// Files that were pasted from a web page, with characters that only look like plain ones.
import { parseFleet } from "../../src/features/fleet/file/read.ts";
import { expect, test } from "../kit/index.ts";

const fleet = (node: string, head = "version: 1") =>
  `${head}\nname: pasted\nnodes:\n  a: {prompt: "Dis\u00a0: \u201coui\u201d"}\n${node}\n`;

test("a Fleet file and the settings name the character and its place", async ({ cockpit }) => {
  const path = cockpit.file("pasted.yaml", fleet("", "version:\u00a01"));
  expect(await cockpit.refusal("fleet", "validate", path)).toMatchObject({
    code: "invalid_fleet",
    error: `${path}:1:9: This is a no-break space (U+00A0). Type a plain space in its place.`,
  });
  const settings = cockpit.file("../cockpit/settings.json", '{\n  "a": "\u00a0",\n  \u201ckeepAwake\u201d: false\n}');
  expect((await cockpit.refusal("settings", "list")).error).toBe(
    `${settings} is not valid JSON at line 3, column 3. This is a curly quotation mark (U+201C). Type " in its place.`,
  );
});

test.for([
  ["\u00a0\u00a0b: {prompt: x}", /^f:5:1: .*no-break.*\nf:5:2: .*no-break[^\n]*$/],
  ["\u3000 b: {prompt: x}", /^f:5:1: This is a full-width space \(U\+3000\)[^\n]*$/],
  ["  b: {prompt\u200b: x}", /^f:5:13: This is a zero-width space \(U\+200B\). Delete it.$/],
  ["  b:\n    prompt\uff1a x", /^f:6:11: This is a full-width colon[^\n]*$/],
  ["  b:\n    prompt: x\n    needs:\n      \u2013 a", /^f:8:7: This is a typographic dash[^\n]*$/],
  ["  b: {prompt: x, needs: [a\u202f]}", /^f:5:27: This is a no-break space \(U\+202F\)[^\n]*$/],
  ["  b:\n\t\tprompt: x", /^f:6:1: This is a tab \(U\+0009\). Type spaces in its place/],
  ["```", /^f:5:1: This is the fence of a Markdown code block. Delete it.$/],
  ["  b: {promt: x, prompt: x}", /^f:5:7: nodes.b.promt: unknown key[^\n]*$/],
] as const)("only the characters that do harm are named in %j", ([node, message]) => {
  expect(() => parseFleet(fleet(node), "f")).toThrow(message);
});

test("such characters stay as they are in a prompt", () => {
  expect(parseFleet(fleet(""), "f").nodes.a).toMatchObject({ prompt: "Dis\u00a0: \u201coui\u201d" });
});
