import * as z from "zod";
import { KB } from "../../helpers/bytes.ts";
import * as views from "../views.ts";
import { nothing, withDefaults } from "./define.ts";
import { field, flag, longText, nonBlank, positional, word } from "./fields.ts";
import { mediaPaths } from "./turns.ts";

const TEXT_BYTES = 100 * KB;
const MOST_CHOICES = 50;

const label = nonBlank.max(1000, "must be at most 1000 characters");

const answer = z.discriminatedUnion("type", [
  z.object({ type: z.literal("choice"), value: z.string() }),
  z.object({ type: z.literal("choices"), values: z.array(z.string()) }),
  z.object({ type: z.literal("input"), value: z.string() }),
]);

const ask = z.object({
  id: z.string(),
  /** Null for a Fleet's human gate. */
  taskId: z.string().nullable(),
  fleetRunId: z.string().nullable(),
  status: z.enum(["pending", "answered", "closed"]),
  summary: z.string(),
  choices: z.array(z.object({ value: z.string(), description: z.string().nullable() })),
  multiple: z.boolean(),
  media: z.array(views.media),
  answers: z.array(answer),
  isAside: z.literal(true).optional().describe("The agent asked in passing, and went on without the answer"),
  createdAt: z.string(),
  resolvedAt: z.string().nullable(),
});

const display = z.object({
  id: z.string(),
  taskId: z.string().nullable(),
  title: z.string().nullable(),
  text: z.string(),
  createdAt: z.string(),
});

export type Answer = z.infer<typeof answer>;
export type Ask = z.infer<typeof ask>;
export type Display = z.infer<typeof display>;

const oneAsk = z.strictObject({ askId: positional(nonBlank, "An Ask's id", "ID", "ask_5c1d09e2b7a4") });

const choice = z.strictObject({
  id: label.describe("The choice, as the person sees it and as it comes back"),
  description: z.array(label).max(1, "takes one --choice-description").default([]),
});

const aboutAsk = { input: oneAsk, output: z.object({ ask, ...views.warned }) };

export const asks = withDefaults(aboutAsk, {
  ask: {
    summary:
      "Hand a decision to a person, end your turn, and be woken by the answer (see ask list, get, answer, close)",
    example: 'ask --summary "Deploy to which stage?" --choice staging --choice production',
    input: z.strictObject({
      summary: longText(nonBlank, "What the person is to decide", "summary-file", TEXT_BYTES),
      choices: field(
        z.array(choice).max(MOST_CHOICES, `may be given at most ${MOST_CHOICES} times`).optional(),
        "An answer to offer, optionally followed by --choice-description; free text is always allowed",
        { flag: "choice", value: "CHOICE", members: { flag: "choice-description", field: "description" } },
      ),
      multiple: flag("Let the person pick several choices"),
      media: mediaPaths,
    }),
    output: z.object({ askId: z.string(), status: z.literal("scheduled") }),
    changes: true,
    tool: true,
  },
  "ask.list": {
    summary: "List the Asks that wait for an answer, oldest first",
    example: "ask list --task 3f2a9c1e",
    input: z.strictObject({ task: word("Only this task's Asks", "ID"), all: flag("Include answered and closed ones") }),
    output: z.object({ asks: z.array(ask) }),
    tool: true,
  },
  "ask.get": { summary: "Show an Ask", tool: true },
  "ask.answer": {
    summary: "Answer an Ask, and wake its task",
    example: "ask answer ask_5c1d09e2b7a4 --choice staging",
    input: oneAsk.extend({
      choices: field(z.array(z.string()).optional(), "One of the Ask's choices", { flag: "choice", value: "CHOICE" }),
      input: longText(
        nonBlank.optional(),
        "An answer in your own words, or a comment on the choice",
        "input-file",
        TEXT_BYTES,
      ),
    }),
    changes: true,
  },
  "ask.close": { summary: "Close an Ask without an answer; nobody is woken", changes: true, tool: true },
  display: {
    summary: "Show a notice in the app, without waiting for an answer",
    example: 'display --title Build --text "The release is ready"',
    input: z.strictObject({
      text: longText(nonBlank, "The notice", "text-file", TEXT_BYTES),
      title: field(label.optional(), "The notice's heading", { value: "TITLE" }),
    }),
    output: z.object({ displayId: z.string() }),
    changes: true,
    tool: true,
  },
  "display.list": {
    summary: "List the latest notices, newest first",
    input: nothing,
    output: z.object({ displays: z.array(display) }),
  },
});
