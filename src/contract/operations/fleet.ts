import * as z from "zod";
import { MB } from "../../helpers/bytes.ts";
import { warned } from "../views.ts";
import { budgetChanges, budgetFields } from "./bounds.ts";
import { field, flag, longText, nonBlank, nothing, type Operation, path, timeout, word } from "./define.ts";
import { checksLandings, landingOptions, landings } from "./finishing.ts";
import * as views from "./fleet-views.ts";

export const maxParallel = z.int().min(1, "must be from 1 to 32").max(32, "must be from 1 to 32");

const directory = field(path.optional(), "The folder or repository; by default the current folder", {
  value: "PATH",
  path: true,
});

// A name is resolved like a path too, which tells the daemon the caller's folder.
const oneFleet = z.strictObject({
  fleet: field(nonBlank, "A Fleet's name, or its file", { positional: true, value: "NAME", path: true }),
  directory,
});

const oneRun = z.strictObject({ runId: field(nonBlank, "A run's id", { positional: true, value: "RUN" }) });

const choices = {
  args: field(z.array(z.string()).optional(), "A value for one of the Fleet's args", {
    flag: "arg",
    value: "KEY=VALUE",
  }),
  overrides: field(z.array(z.string()).optional(), "Change a node's field for this run; * is every agent node", {
    flag: "set",
    value: "NODE.FIELD=VALUE",
  }),
  maxParallel: field(maxParallel.optional(), "How many nodes may work at once", { value: "N" }),
  ...budgetFields,
};

const runAnswer = z.object({ runId: z.string(), run: views.run, latestSeq: z.int(), ...warned });
const readsRun = { input: oneRun, output: runAnswer, tool: true } as const;
const changesRun = { ...readsRun, changes: true } as const;

export const fleet = {
  "fleet.validate": {
    summary: "Check a Fleet file, and name the line of each mistake",
    example: "fleet validate .cockpit/fleets/review.yaml",
    input: oneFleet,
    output: z.object({ valid: z.literal(true), name: z.string(), path: z.string(), nodes: z.array(z.string()) }),
    usesEnvironment: true,
    tool: true,
  },
  "fleet.list": {
    summary: "List the Fleets that can be run here, and the runs that have not ended",
    example: "fleet list --runs",
    input: z.strictObject({ directory, runs: flag("Include the runs that have ended") }),
    output: z.object({ fleets: z.array(views.listing), runs: z.array(views.runSummary) }),
    usesEnvironment: true,
    tool: true,
  },
  "fleet.runs": {
    summary: "List every run, without reading any Fleet's file",
    example: "",
    input: nothing,
    output: z.object({ runs: z.array(views.runSummary) }),
    routeOnly: true,
  },
  "fleet.run": {
    ...changesRun,
    summary: "Start a Fleet, and return at once",
    example: "fleet run review --arg base=main --set '*.agent=codex'",
    input: oneFleet.extend(choices),
    usesEnvironment: true,
  },
  "fleet.rerun": {
    ...changesRun,
    summary: "Start a new run from an earlier one's definition and arguments",
    example: "fleet rerun 9d41c7aa",
    input: oneRun.extend(choices),
    usesEnvironment: true,
  },
  "fleet.wait": {
    ...readsRun,
    summary: "Wait until a run ends, pauses or needs a person",
    example: "fleet wait 9d41c7aa --since 12",
    input: oneRun.extend({
      since: field(z.int().min(0).optional(), "The latestSeq that you last handled", { value: "SEQ" }),
      timeout,
      progress: flag("Also return when any node changes"),
    }),
    output: runAnswer.extend({ timeout: z.boolean() }),
  },
  "fleet.land": {
    summary: "Put an ended run's branch on its target, verified on top of it",
    example: "fleet land 9d41c7aa --squash",
    input: oneRun.extend(landingOptions),
    clientInput: checksLandings,
    output: landings,
    changes: true,
    usesEnvironment: true,
  },
  "fleet.status": { ...readsRun, summary: "Show a run and each of its nodes", example: "fleet status 9d41c7aa" },
  "fleet.show": {
    ...readsRun,
    summary: "Show a run with its own copy of the definition, and each node's result",
    example: "fleet show 9d41c7aa",
    output: runAnswer.extend({ definition: z.unknown(), results: z.record(z.string(), views.result) }),
  },
  "fleet.logs": {
    ...readsRun,
    summary: "Show what has happened in a run",
    example: "fleet logs 9d41c7aa --node tests",
    input: oneRun.extend({ node: word("Only this node, with its report or its command's output", "NODE") }),
    output: z.object({
      events: z.array(views.event),
      output: z.string().optional(),
      submitted: z.unknown().optional().describe("What the node gave to `fleet output`"),
    }),
  },
  "fleet.budget": {
    ...changesRun,
    summary: "Read what a run's tasks have spent, or change their budget",
    example: "fleet budget 9d41c7aa --max-cost 20",
    input: oneRun.extend(budgetChanges),
  },
  "fleet.pause": {
    ...changesRun,
    summary: "Start no more nodes; those that are running go on",
    example: "fleet pause 9d41c7aa",
  },
  "fleet.resume": {
    ...changesRun,
    summary: "Go on with a paused run, starting its interrupted nodes again",
    example: "fleet resume 9d41c7aa",
    usesEnvironment: true,
  },
  "fleet.retry": {
    ...changesRun,
    summary: "Retry a node that did not succeed, and then run the nodes that depend on it",
    example: "fleet retry 9d41c7aa --node tests",
    input: oneRun.extend({ node: field(nonBlank, "The node's id", { value: "NODE" }) }),
    usesEnvironment: true,
  },
  "fleet.stop": { ...changesRun, summary: "End a run, with its agents and commands", example: "fleet stop 9d41c7aa" },
  "fleet.remove": {
    ...changesRun,
    summary: "Delete a run that has ended, with its tasks and worktrees; its branches stay",
    example: "fleet remove 9d41c7aa",
    output: z.object({ runId: z.string(), rescueRefs: z.array(z.string()), ...warned }),
    usesEnvironment: true,
  },
  "fleet.output": {
    summary: "Submit the output of the Fleet node that you are working on",
    example: `fleet output '{"ok":true}'`,
    input: z.strictObject({
      json: field(z.string().optional(), "The output, as JSON", { positional: true, value: "JSON" }),
      data: longText(z.string().optional(), "The output as JSON, when it is too long for an argument", "file", MB),
    }),
    output: z.object({ runId: z.string(), node: z.string(), accepted: z.literal(true) }),
    changes: true,
    tool: true,
  },
} as const satisfies Record<string, Operation>;
