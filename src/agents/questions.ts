// Questions in Claude Code's format, which other agents share. They have no ids, so answers are keyed by their text.
import * as z from "zod";
import type { Question } from "../contract/views.ts";
import { listOf, optional, optionalText } from "./frame-checks.ts";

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
