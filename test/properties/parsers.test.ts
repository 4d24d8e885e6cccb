/** @module-tag quick */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { parseArguments } from "../../src/cli/parse.ts";
import { CockpitError } from "../../src/contract/errors.ts";
import { buildManifest } from "../../src/contract/manifest.ts";
import { LineSplitter } from "../../src/helpers/lines.ts";
import { JournalWriter, journalSize, readJournal, SEGMENT_BYTES } from "../../src/keeper/journal.ts";
import { SEED } from "./mutations.ts";

const seeded = { seed: SEED, numRuns: 300 };
const anyText = fc.string({
  unit: fc.oneof(fc.constantFrom("\u2028", "\r", "-", "=", "🎉"), fc.string({ unit: "binary", maxLength: 1 })),
});

test("lines come out the same wherever the chunks are cut", () => {
  const lines = fc.array(anyText.map((text) => text.replaceAll("\n", "")));
  const property = fc.property(lines, fc.integer({ min: 1, max: 9 }), (given, size) => {
    const bytes = Buffer.from(given.map((line) => `${line}\n`).join(""));
    const splitter = new LineSplitter();
    const found: string[] = [];
    for (let start = 0; start < bytes.length; start += size)
      found.push(...splitter.push(bytes.subarray(start, start + size)));
    expect([found, splitter.pendingBytes]).toEqual([given, 0]);
  });
  fc.assert(property, seeded);
});

test("any bytes, in any chunks, give the lines of the whole, and a count of the rest", () => {
  const bytes = fc.array(fc.oneof(fc.constantFrom(0x0a, 0x0d, 0xe2, 0x80, 0xa8, 0xf0), fc.nat(255)));
  const property = fc.property(fc.array(bytes), (chunks) => {
    const splitter = new LineSplitter();
    const found = chunks.flatMap((chunk) => splitter.push(Buffer.from(chunk)));
    const whole = Buffer.from(chunks.flat());
    expect(found).toEqual(whole.toString().split("\n").slice(0, -1));
    expect(splitter.pendingBytes).toBe(whole.length - whole.lastIndexOf(0x0a) - 1);
  });
  fc.assert(property, seeded);
});

test("a journal gives back every byte, across its segments", () => {
  const root = mkdtempSync(join(tmpdir(), "cockpit-journal-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: SEGMENT_BYTES + 5 }), fc.constant(SEGMENT_BYTES)), {
    maxLength: 4,
  });
  const property = fc.property(sizes, (lengths) => {
    const folder = mkdtempSync(join(root, "run"));
    const chunks = lengths.map((length, index) => Buffer.alloc(length, `chunk ${index}`));
    const writer = new JournalWriter(folder);
    for (let rest of chunks) while (rest.length > 0) rest = rest.subarray(writer.append(rest));
    let read = Buffer.alloc(0);
    while (read.length < journalSize(folder)) read = Buffer.concat([read, readJournal(folder, read.length, 700_000)]);
    expect(read.equals(Buffer.concat(chunks))).toBe(true);
  });
  fc.assert(property, { ...seeded, numRuns: 20 });
});

const commands = buildManifest();

test("any text is taken unchanged as a flag's value", () => {
  const send = commands.find(({ name }) => name === "task.send")!;
  const property = fc.property(fc.oneof(anyText, fc.constantFrom("--help", "--", "--wait")), (text) => {
    for (const words of [["--text", text], [`--text=${text}`]])
      expect(parseArguments(send, [...words, "abcd"]).values).toEqual({ text, taskId: "abcd" });
  });
  fc.assert(property, seeded);
});

test("any command line is parsed or refused, and never crashes the parser", () => {
  const lines = fc.constantFrom(...commands).chain((command) => {
    const flags = fc.constantFrom("--", "--stdin", "--choice", ...command.parameters.map(({ flag }) => `--${flag}`));
    return fc.tuple(fc.constant(command), fc.array(fc.oneof(flags, anyText)));
  });
  const property = fc.property(lines, ([command, words]) => {
    try {
      expect(parseArguments(command, words).command).toBe(command);
    } catch (error) {
      expect(error).toBeInstanceOf(CockpitError);
    }
  });
  fc.assert(property, seeded);
});
