// The shape of question that Claude Code began, and others share. It has no ids, so answers go by each question's text.
import type { Question } from "../contract/views.ts";

export interface AskedQuestion {
  question: string;
  multiSelect?: boolean | null;
  options?: { label: string; description?: string }[];
}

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
