import type { Answer } from "./operations/asks.ts";

/** All that a person answered to an Ask: the choices, and then any words of their own. */
export const wordsOfAnswers = (answers: Answer[]): string[] =>
  answers.flatMap((answer) => (answer.type === "choices" ? answer.values : answer.value));
