/** @module-tag quick */
import fc from "fast-check";
import { builtInAgents } from "../../src/agents/table.ts";
import { type AdapterInput, translate } from "../../src/agents/translate.ts";
import { agentEvent } from "../../src/core/agent-events.ts";
import { parseObject } from "../../src/helpers/lines.ts";
import { expect, test } from "../kit/index.ts";
import { besideBystander } from "./bystander.ts";
import { junk, lineOf, SEED, spoiledSequence } from "./mutations.ts";
import { transcriptOf } from "./transcripts.ts";

const options = { model: null, effort: null, serviceTier: null, approvalMode: "supervised" };
const config = { directory: "/", otherFolders: [], resume: null, cockpit: null, grants: [], options } as never;
const prompt = { kind: "prompt", prompt: { id: "p", context: [], text: "Hi", media: [] } } as const;
const laterOrders = [
  ...["cancel", "configure", "ping"].map((kind) => ({ kind })),
  { kind: "compact", id: "c", context: [] },
  { kind: "goal", id: "g", objective: "Win", context: [] },
  prompt,
] as AdapterInput[];

/** Plays the daemon's part, with the state stored as JSON between steps. Returns the kinds of the events. */
function converse(adapter, frames: unknown[], decision: object | null) {
  let stored = JSON.stringify(adapter.initialState());
  const kinds: string[] = [];
  function step(input: AdapterInput) {
    const given = JSON.parse(stored);
    const { state, events } = translate(adapter, given, config, input);
    if (JSON.stringify(given) !== stored) throw new Error("The adapter changed the state that it was given.");
    stored = JSON.stringify(state);
    for (const event of events.flatMap((unchecked) => agentEvent.safeParse(unchecked).data ?? [])) {
      kinds.push(event.kind);
      if (event.kind === "ready" || event.kind === "turnEnded") step(prompt);
      if (event.kind !== "request" || !decision) continue;
      const response = event.request.kind === "question" ? { kind: "answer", answers: { q: ["Osaka"] } } : decision;
      step({ kind: "respond", requestId: event.request.requestId, response } as AdapterInput);
    }
  }
  step({ kind: "greet" });
  for (const frame of frames.map((one) => parseObject(lineOf(one)))) if (frame) step({ kind: "frame", frame });
  for (const order of laterOrders) step(order);
  return kinds;
}

const decisions = fc.constantFrom(null, { kind: "deny" }, { kind: "approve", scope: "always" });

test.for(builtInAgents.filter(({ adapter }) => adapter))(
  "no frame makes the adapter of $id throw, then or at a later order, or keep what cannot be stored",
  ({ id, adapter }) => {
    const transcript = transcriptOf(id);
    expect(converse(adapter, transcript, null)).toEqual(expect.arrayContaining(["ready", "request", "turnEnded"]));
    const frames = fc.oneof(
      { weight: 9, arbitrary: spoiledSequence(transcript) },
      { weight: 1, arbitrary: fc.array(junk) },
    );
    const property = fc.property(frames, decisions, (some, decision) => void converse(adapter, some, decision));
    fc.assert(property, { seed: SEED, numRuns: Number(process.env.FUZZ_RUNS ?? 200) });
  },
);

test("a request whose id is the name of a prototype does not break the order that answers it", () => {
  const { adapter } = builtInAgents.find(({ id }) => id === "grok")!;
  const frames = transcriptOf("grok").map((frame: any) =>
    frame.method && frame.id ? { ...frame, id: "__proto__" } : frame,
  );
  expect(converse(adapter, frames, { kind: "deny" })).toContain("turnEnded");
});

test.for(["claude", "codex", "grok"])(
  "whatever a program in the place of %s prints, its task ends and no other is disturbed",
  async (agentType, { cockpit }) => {
    cockpit.configure({ [`agents.${agentType}.command`]: ["sh", "-c", 'exec 3<&0; cat "$OUTPUT"; exit 9', "sh"] });
    const transcript = transcriptOf(agentType);
    const samples = (arbitrary, numRuns: number) => fc.sample(arbitrary, { seed: SEED, numRuns });
    const conversations = samples(spoiledSequence(transcript), 60).map((frames) => frames.map(lineOf).join(""));
    const noise = Buffer.concat(samples(fc.uint8Array({ maxLength: 200 }), 50));
    const clean = transcript.map(lineOf).join("");

    async function play(name: string, ...output: (string | Buffer)[]) {
      const OUTPUT = cockpit.file(name, Buffer.concat(output.map((part) => Buffer.from(part))));
      const { taskId } = await cockpit.with({ env: { OUTPUT } }).create("Hi", { agentType });
      // The exit is recorded only once all that came before it has been read.
      await expect
        .poll(async () => (await cockpit.task("get", taskId)).errorMessage)
        .toMatch(/status 9|not start|refused/);
      expect(await cockpit.task("complete", taskId)).toMatchObject({ status: "completed" });
      return taskId;
    }
    await besideBystander(cockpit, async () => {
      const [whole] = await Promise.all([
        play("clean-first", noise, "\n", clean, ...conversations),
        ...conversations.slice(0, 3).map((first, index) => play(`spoiled-${index}`, first, clean, noise)),
      ]);
      expect(JSON.stringify(await cockpit.task("get", whole, { turns: 1000 }))).toContain('"text":"Hello"');
    });
  },
);
