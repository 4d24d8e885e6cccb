/** @module-tag quick */
import fc from "fast-check";
import { compileCommand, variableFor } from "../../src/features/fleet/file/shell.ts";
import { referencesIn, render, TemplateError } from "../../src/features/fleet/file/template.ts";
import { gate } from "../automation/kit.ts";
import { expect, test } from "../kit/index.ts";
import { besideBystander } from "./bystander.ts";
import { junk, SEED } from "./mutations.ts";

const templateParts = [
  "{{",
  "}}",
  "\\{{",
  "{{args.a}}",
  "{{item}}",
  "{{needs.a.output.x}}",
  "needs.",
  "__proto__",
  ".",
];
const shellParts = [..."'\"`\\()#\n $\0", "$(", "$((", "))", "<<END", "<<'END'", "\nEND\n"];
const texts = fc.string({
  unit: fc.oneof(fc.constantFrom(...templateParts), fc.constantFrom(...shellParts), fc.string({ unit: "binary" })),
});
const seeded = { seed: SEED, numRuns: 2000 };

/** Null for a text that is refused in the proper way. */
function unlessRefused<Result>(read: () => Result): Result | null {
  try {
    return read();
  } catch (error) {
    if (error instanceof TemplateError) return null;
    throw error;
  }
}

/** Texts that must be accepted, as their parts: any braces in them are escaped or make a whole template. */
const plainText = fc.string({ unit: fc.constantFrom(..."ab .}\n$é") });
const goodParts = fc.array(
  fc.oneof(
    plainText.map((text) => ({ written: text, rendered: text })),
    fc.constant({ written: "\\{{", rendered: "{{" }),
    fc.constant({ written: "{{ args.a }}", rendered: "<arg>" }),
    fc.constant({ written: "{{item}}", rendered: "<item>" }),
    fc.constant({ written: "{{needs.a.output.x}}", rendered: "<need>" }),
  ),
);

test("a well-formed text is rendered and compiled, and one mistake anywhere in it is refused", () => {
  const mistakes = fc.constantFrom("{{nonsense}}", "{{args}}", "{{item\n", "{{needs.a.report.x}}");
  const property = fc.property(goodParts, mistakes, fc.nat(), (parts, mistake, place) => {
    const written = parts.map((part) => part.written);
    const rendered = parts.map((part) => part.rendered).join("");
    expect(render(written.join(""), ({ kind }) => `<${kind}>`)).toBe(rendered);
    expect(compileCommand(written.join("")).references).toHaveLength(rendered.split("<").length - 1);
    const spoiled = written.toSpliced(place % (written.length + 1), 0, mistake).join("");
    expect(() => referencesIn(spoiled)).toThrow(TemplateError);
  });
  fc.assert(property, seeded);
});

test("any text is refused or rendered, with each value put in once", () => {
  const property = fc.property(texts, junk, (text, value) => {
    const references = unlessRefused(() => referencesIn(text));
    if (!references) return;
    expect(render(text, () => "<value>").split("<value>")).toHaveLength(references.length + 1);
    expect(render(text, () => value)).toBeTypeOf("string");
  });
  fc.assert(property, seeded);
});

test("any command is refused or compiled, with a variable for each template and all else as it was", () => {
  const bare = (script: string) => script.replace(/["']/g, "");
  const property = fc.property(texts, (text) => {
    const compiled = unlessRefused(() => compileCommand(text));
    let slot = 0;
    if (compiled) expect(bare(compiled.script)).toBe(bare(render(text, () => `\${${variableFor(slot++)}}`)));
  });
  fc.assert(property, seeded);
});

test("a template is refused anywhere inside arithmetic, and nowhere after it", () => {
  for (const inside of ["({{item}})", '"{{item}}"', "$(echo {{item}})"])
    expect(() => compileCommand(`echo $((1 + ${inside}))`)).toThrow("cannot stand in $((");
  expect(compileCommand("echo $(( ((1)) )) {{item}}").script).toBe('echo $(( ((1)) )) "${fleet_value_0}"');
});

test("no template in a Fleet file disturbs the daemon or another task", async ({ cockpit }) => {
  const samples = fc.sample(texts, { seed: SEED, numRuns: 200 });
  const value = "{{item}} $(";
  const fleetText = (nodes: object) =>
    JSON.stringify({ version: 1, defaults: { agent: "stand-in" }, args: { a: { default: value } }, nodes });
  // Each is nearly as long as a file allows, and would take minutes if its cost grew with the square of its length.
  const floods = ["(", "{{ ", "$(", "<<E\n", "{{args.a}}"].map((part) => part.repeat(800_000 / part.length));
  const validate = async (runs: string[]) => {
    const nodes = Object.fromEntries(runs.map((run, index) => [`n${index}`, gate(run, { title: run.slice(0, 40) })]));
    const { reply } = await cockpit.exec("fleet", "validate", cockpit.file("f.yaml", fleetText(nodes)));
    return reply.code ?? "valid";
  };
  await besideBystander(cockpit, async () => {
    expect(await validate(samples)).toBe("invalid_fleet");
    for (const flood of floods) expect(await validate([flood])).toMatch(/^(valid|invalid_fleet)$/);

    const renders = (text: string) => unlessRefused(() => referencesIn(text))?.every(({ kind }) => kind === "arg");
    const prompt = `Text: ${samples.filter(renders).join(" - ")} {{args.a}}`;
    cockpit.file("../cockpit/fleets/demo.yaml", fleetText({ a: { prompt } }));
    const { runId } = await cockpit.ok("fleet", "run", "demo");
    expect((await cockpit.ok("fleet", "wait", runId)).run).toMatchObject({ status: "completed" });
    expect(cockpit.prompts().at(-1)).toContain(render(prompt, () => value));
  });
});
