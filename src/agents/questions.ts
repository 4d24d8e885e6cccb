// Two formats of questions that several agents use: Claude Code's, and the forms of MCP servers.
import * as z from "zod";
import type { Question } from "../contract/views.ts";
import type { Response } from "../core/task/rule.ts";
import type { Emitter } from "./actions.ts";
import { listOf, optional, optionalText } from "./frame-checks.ts";
import { askQuestions } from "./requests.ts";

export const questionOption = z.looseObject({ label: z.string(), description: optionalText });

/** Unknown fields are kept, because Claude Code wants its questions back with the answers. */
export const askedQuestions = z.array(
  z.looseObject({
    question: z.string(),
    multiSelect: optional(z.boolean()),
    options: optional(listOf(questionOption)),
  }),
);

export type AskedQuestion = z.infer<typeof askedQuestions>[number];

/** These questions have no ids, so the agent gets each answer under its question's text. */
const idAt = (index: number): string => `q${index + 1}`;

export const toQuestions = (asked: AskedQuestion[], allowFreeText = true): Question[] =>
  asked.map(({ question, options = [], multiSelect }, index) => ({
    id: idAt(index),
    question,
    options: options.map(({ label, description = "" }) => ({ label, description })),
    multiSelect: multiSelect ?? false,
    allowFreeText,
  }));

export const answersByText = (asked: AskedQuestion[], answers: Record<string, string[]>): [string, string[]][] =>
  asked.map(({ question }, index) => [question, answers[idAt(index)] ?? []]);

const titledValues = optional(listOf(z.object({ const: z.string(), title: optionalText })));
const choices = z.object({ enum: optional(listOf(z.string())), oneOf: titledValues, anyOf: titledValues });

const field = choices
  .extend({ type: optionalText, title: optionalText, description: optionalText, items: optional(choices) })
  .catch({});

export const formSchema = z.object({
  properties: optional(z.record(z.string(), field)),
  required: optional(listOf(z.string())),
});

export type Form = z.infer<typeof formSchema>;
type Field = z.infer<typeof field>;

const [ACCEPT, DECLINE, SKIP] = ["Accept", "Decline", "Skip"];
const CONFIRMATION = "confirm";

/** The values that a field offers, by their labels. */
function offeredBy({ type, items, ...own }: Field): Map<string, unknown> {
  if (type === "boolean") return new Map(Object.entries({ Yes: true, No: false }));
  const { enum: plain = [], oneOf = [], anyOf = [] } = items ?? own;
  const titled = [...oneOf, ...anyOf].map(({ const: value, title = value }) => [title, value] as const);
  return new Map([...plain.map((value) => [value, value] as const), ...titled]);
}

const optionsOf = (labels: string[]): Question["options"] =>
  [...new Set(labels)].map((label) => ({ label, description: "" }));

interface Asker {
  server?: string;
  message?: string;
  url?: string;
}

export function askForm(step: Emitter, id: string, asker: Asker, { properties = {}, required = [] }: Form): void {
  const message = [`${asker.server ?? "An MCP server"} asks: ${asker.message ?? ""}`, asker.url]
    .filter(Boolean)
    .join("\n");
  const questions = Object.entries(properties).map(([name, one], index): Question => {
    const labels = [...offeredBy(one).keys()];
    const asked = [one.title ?? name, one.description].filter(Boolean).join(": ");
    return {
      id: name,
      question: index === 0 ? `${message}\n${asked}` : asked,
      options: optionsOf([...labels, ...(required.includes(name) ? [] : [SKIP]), DECLINE]),
      multiSelect: one.type === "array",
      allowFreeText: labels.length === 0,
    };
  });
  const options = optionsOf([ACCEPT, DECLINE]);
  const confirmation = { id: CONFIRMATION, question: message, options, multiSelect: false, allowFreeText: false };
  askQuestions(step, id, "elicitation", questions.length > 0 ? questions : [confirmation]);
}

/** A text that is no number is passed on as it is, for the server to refuse. */
function typedValue(one: Field, label: string): unknown {
  const isNumber = (one.type === "number" || one.type === "integer") && Number.isFinite(Number(label));
  return offeredBy(one).get(label) ?? (isNumber ? Number(label) : label);
}

export function formReply({ properties = {} }: Form, response: Response): { action: string; content?: object } {
  if (response.kind !== "answer") return { action: "decline" };
  const { answers } = response;
  const says = (word: string, name: string): boolean =>
    Boolean(answers[name]?.includes(word)) && !offeredBy(properties[name] ?? {}).has(word);
  if (Object.keys(answers).some((name) => says(DECLINE, name))) return { action: "decline" };
  const filled = Object.entries(properties)
    .filter(([name]) => !says(SKIP, name))
    .map(([name, one]) => {
      const values = (answers[name] ?? []).map((label) => typedValue(one, label));
      return [name, one.type === "array" ? values : values[0]];
    });
  return { action: "accept", content: Object.fromEntries(filled) };
}
