// @module-tag quick
import fc from "fast-check";
import { expect, test } from "vitest";
import { admitsHost, hostRuleFor, parseHostRule } from "../../src/helpers/hosts.ts";

test.each([
  ["Example.test", "example.test.", 443, true],
  ["example.test", "api.example.test", 443, false],
  ["example.test:443", "example.test", 80, false],
  ["*.example.test", "a.b.example.test", 80, true],
  ["*.example.test", "example.test", 80, false],
  ["*.example.test", "badexample.test", 80, false],
  ["*.0.1", "127.0.0.1", 80, false],
  ["[::1]:80", "::1", 80, true],
])("the rule %s, for %s on port %d", (rule, host, port, isAdmitted) => {
  expect(admitsHost([rule], hostRuleFor(host, port))).toBe(isAdmitted);
});

test("a rule admits itself, and what it admits admits nothing more", () => {
  const rule = fc
    .tuple(
      fc.constantFrom("", "*.", "a.", "*.a."),
      fc.constantFrom("a.test", "b.test"),
      fc.constantFrom("", ":1", ":2"),
    )
    .map((parts) => parts.join(""));
  const holds = fc.property(rule, rule, rule, (parent, child, wanted) => {
    expect(admitsHost([parent], parent)).toBe(true);
    if (admitsHost([parent], child) && admitsHost([child], wanted)) expect(admitsHost([parent], wanted)).toBe(true);
  });
  fc.assert(holds, { seed: 1, numRuns: 3000 });
});

test("no rule holds a character that a shell or a terminal would act on", () => {
  const text = fc.string({ unit: fc.constantFrom(..."ab1.:-*[] /$'\n\u001b") });
  const holds = fc.property(text, (one) => !parseHostRule(one) || /^[\w.:*[\]-]+$/.test(one));
  fc.assert(holds, { seed: 1, numRuns: 3000 });
});
