import * as z from "zod";
import { field } from "./define.ts";

const positive = (example: string): z.ZodNumber => {
  const advice = `must be a number above 0, such as ${example}`;
  return z.number(advice).positive(advice);
};

/** A budget, as `task create`, `task budget`, `fleet run` and a Fleet file take it. */
export const budgetFields = {
  maxCost: field(positive("2.50").optional(), "Stop when the work, with its descendants', has cost this much", {
    value: "USD",
  }),
  maxTokens: field(positive("500000").optional(), "The same for tokens, in and out", { value: "N" }),
  maxMinutes: field(positive("30").optional(), "The same for working time", { value: "N" }),
};
