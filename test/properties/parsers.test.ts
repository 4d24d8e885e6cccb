import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { builtInAgents } from "../../src/agents/table.ts";
import { translate } from "../../src/agents/translate.ts";
import { parseArguments } from "../../src/cli/parse.ts";
import { CockpitError } from "../../src/contract/errors.ts";
import { buildManifest } from "../../src/contract/manifest.ts";
import { JournalWriter, journalSize, readJournal, SEGMENT_BYTES } from "../../src/keeper/journal.ts";
import { LineSplitter } from "../../src/keeper/lines.ts";

const seeded = { seed: 20261225, numRuns: 300 };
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

test("no frame makes an adapter throw, change the state that it was given, or keep state that JSON loses", () => {
  const config = { directory: "/", otherFolders: [], resume: null, cockpit: null, grants: [], options: {} } as never;
  const kinds = ["assistant", "result", "system", "control_request", "control_response", "stream_event"];
  const methods = [
    "session/update",
    "session/request_permission",
    "turn/completed",
    "item/started",
    "item/tool/requestUserInput",
  ];
  const junk = fc.jsonValue({ maxDepth: 2 });
  const frame = fc.record(
    {
      type: fc.constantFrom(...kinds),
      method: fc.constantFrom(...methods),
      id: fc.nat(3),
      params: junk,
      result: junk,
      message: junk,
      request: junk,
    },
    { requiredKeys: [] },
  );
  const adapters = builtInAgents.flatMap(({ adapter }) => adapter ?? []);
  const property = fc.property(fc.constantFrom(...adapters), fc.array(frame), (adapter, frames) => {
    let { state } = translate(adapter, adapter.initialState(), config, { kind: "greet" });
    for (const one of frames) {
      const stored = JSON.stringify(state);
      const next = translate(adapter, state, config, { kind: "frame", frame: one });
      expect(JSON.stringify(state)).toBe(stored);
      expect(translate(adapter, JSON.parse(stored), config, { kind: "frame", frame: one }).lines).toEqual(next.lines);
      state = next.state;
    }
  });
  fc.assert(property, seeded);
});
