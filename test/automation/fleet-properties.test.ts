/** @module-tag quick */
import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { checkDefinition } from "../../src/features/fleet/file/read.ts";
import { compileCommand, variableFor } from "../../src/features/fleet/file/shell.ts";
import { render } from "../../src/features/fleet/file/template.ts";
import { advance, canRetry, isSettled, outcomeOf, retried, takesSlot } from "../../src/features/fleet/scheduler.ts";
import { firstSteps, itemStep, type Step } from "../../src/features/fleet/steps.ts";
import { isEnding } from "../../src/features/fleet/watch.ts";
import { gate, human } from "./kit.ts";

const kinds = [
  { prompt: "x" },
  { prompt: "x", foreach: "a,b" },
  gate("x"),
  human("x"),
  {
    type: "loop",
    max_iterations: 3,
    until: { run: "x" },
    nodes: { a: { prompt: "x", foreach: "a" }, b: gate("x", { needs: ["a"] }) },
  },
];

const definitions = fc
  .array(fc.record({ kind: fc.constantFrom(...kinds), needs: fc.array(fc.nat(), { maxLength: 3 }), off: fc.nat(4) }), {
    minLength: 1,
    maxLength: 8,
  })
  .map((list) => {
    const nodes = list.map(({ kind, needs, off }, index) => [
      `n${index}`,
      { ...kind, enabled: off > 0, needs: index ? needs.map((need) => `n${need % index}`) : [] },
    ]);
    // Last first, so that the order of the file is not the order of the work.
    return checkDefinition(
      { version: 1, nodes: Object.fromEntries(nodes.reverse()) },
      (problems) => new Error(JSON.stringify(problems)),
    );
  });

/** What a worker might do with a running step. */
function worked(steps: Step[], step: Step, succeeds: boolean): Step[] {
  const isFailure = !succeeds && step.kind !== "human";
  const ending =
    step.kind === "foreach" ? { isExpanded: true } : { status: isFailure ? "failed" : "completed", passed: succeeds };
  const items = step.kind === "foreach" ? ["a", "b"].map((item, index) => itemStep(step, item, index)) : [];
  return [
    ...steps.map((one) => (one === step ? ({ ...step, ...ending } as Step) : one)),
    ...items.filter(({ key }) => !steps.some((one) => one.key === key)),
  ];
}

test("any run ends, in order and within its slots, and retries bring it to success", () => {
  const property = fc.property(
    definitions,
    fc.integer({ min: 1, max: 3 }),
    fc.infiniteStream(fc.noBias(fc.nat(99))),
    (definition, slots, dice) => {
      const upstreamOf = (key) =>
        [definition.nodes[key]?.needs ?? []].flat().flatMap((need) => [need, ...upstreamOf(need)]);
      const launched = new Map<number, string>();
      let progress = { steps: firstSteps(definition, {}), launches: 0 };
      let isLucky = false;
      for (let moves = 0; ; moves++) {
        expect(moves).toBeLessThan(1000);
        progress = advance(progress, slots);
        // A daemon that reads the same state back starts nothing more.
        const stored = JSON.stringify(progress);
        expect(JSON.stringify(advance(JSON.parse(stored), slots))).toBe(stored);
        const { steps } = progress;
        const running = steps.filter(({ status }) => status === "running");
        expect(running.filter(takesSlot).length).toBeLessThanOrEqual(slots);
        for (const { key, launch } of running) {
          expect(launched.get(launch) ?? key).toBe(key);
          launched.set(launch, key);
          const before = steps.filter((step) => upstreamOf(key).includes(step.key));
          expect(before.filter((step) => !isSettled(step) || canRetry(step) || step.status === "skipped")).toEqual([]);
        }
        if (outcomeOf(steps)) {
          const target = steps.find(
            (step) => canRetry(step) && !steps.some(({ key, status }) => key === step.parent && status === "completed"),
          );
          if (!target) break;
          isLucky = true;
          progress.steps = retried(steps, target);
          continue;
        }
        const workable = running.filter(({ kind, isExpanded }) => kind !== "loop" && !isExpanded);
        progress.steps = worked(
          steps,
          workable[dice.next().value % workable.length],
          isLucky || dice.next().value < 75,
        );
      }
      expect(progress.steps.map(({ status }) => status)).toEqual(
        progress.steps.map(({ isEnabled }) => (isEnabled ? "completed" : "excluded")),
      );
    },
  );
  fc.assert(property, { seed: 5, numRuns: 150 });
});

const awkward = fc.string({ unit: fc.constantFrom(..."'\"`$\\ \n*;#()あ", "$(echo run)", "{{item}}", "\nEND\n") });

test("a value stays one piece of text, however the command quotes it", () => {
  const forms = [
    "printf %s <{{item}}>".replace(/[<>]/g, "\\$&"),
    'printf %s "<{{ item }}>"',
    "printf %s '<{{item}}>'",
    `printf %s "$(printf %s '<'{{item}}">")"`,
    'printf %s "`printf %s \\<{{item}}\\>`"',
    `# it's {{item}}\n(printf %s $((1 << (2))) >/dev/null; printf '%s' \\<{{item}}\\>)`,
    `cat <<END >/dev/null\nit's\nEND\nprintf %s "$(cat <<END\n<{{item}}>\nEND\n)"`,
  ];
  const { script, references } = compileCommand(forms.join("\n"));
  const property = fc.property(awkward, (value) => {
    const env = {
      PATH: "/usr/bin:/bin",
      ...Object.fromEntries(references.map((_one, index) => [variableFor(index), value])),
    };
    expect(execFileSync("/bin/sh", ["-c", script], { env, encoding: "utf8" })).toBe(`<${value}>`.repeat(forms.length));
  });
  fc.assert(property, { seed: 5, numRuns: 50 });
});

test("a value is never read as a template, and other braces stay", () => {
  const property = fc.property(awkward, (value) => {
    expect(render("{{item}} {{.Id}} \\{{item}} {{args.a}}", () => value)).toBe(`${value} {{.Id}} {{item}} ${value}`);
  });
  fc.assert(property, { seed: 5 });
});

test("a turn begun by a notice, or with an answer still to come, is no node's result", () => {
  const task: any = { hasPendingAsk: false, queue: [], phase: { kind: "idle" } };
  const report: any = { status: "waiting_confirmation", stopReason: "turn_ended", trigger: "user" };
  expect(isEnding(task, report)).toBe(true);
  expect(isEnding(task, { ...report, trigger: "notice" })).toBe(false);
  expect(isEnding(task, { ...report, approvalEvent: "approval_resolved" })).toBe(false);
  expect(isEnding({ ...task, phase: { kind: "inTurn", turn: { trigger: "ask" } } }, report)).toBe(false);
});
