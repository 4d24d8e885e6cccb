// Checking an output schema when it is given, and an answer against it.
import { CockpitError, invalidArgument } from "../../contract/errors.ts";
import { breachesOf, compileSchema, type JsonSchema } from "../../contract/json-schema.ts";
import { limits, tooLarge } from "../../contract/limits.ts";
import type { UiMode } from "../../contract/views.ts";
import type { CheckedOutput } from "../../core/task/output.ts";
import { messageOf } from "../../helpers/errors.ts";
import { abridge } from "../../helpers/text.ts";

const PROBLEM_LENGTH = 1000;

interface Given {
  outputSchema?: JsonSchema;
  plan?: boolean;
  steer?: boolean;
}

/** The schema as a task keeps it: as text, which is quick to copy and to compare. */
export function acceptSchema({ outputSchema, plan, steer }: Given, uiMode: UiMode): string | undefined {
  if (!outputSchema) return undefined;
  if (uiMode === "terminal") {
    throw new CockpitError("unsupported", "A task in a terminal has no answer to check. Leave --output-schema out.");
  }
  if (plan || steer) {
    throw invalidArgument(
      `--output-schema and --${plan ? "plan" : "steer"} conflict. Give the schema a turn of its own.`,
    );
  }
  const text = JSON.stringify(outputSchema);
  if (Buffer.byteLength(text) > limits.outputSchemaBytes) {
    throw tooLarge("--output-schema", limits.outputSchemaBytes, "Shorten its descriptions, or ask for less.");
  }
  try {
    compileSchema(outputSchema);
  } catch (error) {
    throw invalidArgument(
      `--output-schema is not a valid JSON Schema (${messageOf(error)}). Correct it and try again.`,
    );
  }
  return text;
}

/** Models that are asked for bare JSON often put it in a code block, after a few words. */
function lastCodeBlockOf(answer: string): string {
  return answer.split(/^ {0,3}```.*$/m).at(-2) ?? "";
}

function valueIn(answer: string): unknown {
  for (const text of [answer, lastCodeBlockOf(answer)]) {
    try {
      return JSON.parse(text);
    } catch {
      // The next place may hold it.
    }
  }
  return undefined;
}

export function checkOutput(schema: string, answer: string): CheckedOutput {
  const output = valueIn(answer);
  const breaches = output === undefined ? ["it is not JSON"] : breachesOf(JSON.parse(schema), output);
  return breaches.length === 0 ? { output } : { problem: abridge(breaches.join("; "), PROBLEM_LENGTH) };
}
