// The answers of the commands that look something up.
import { literal } from "../../helpers/text.ts";
import { shortPath } from "./state.ts";
import { ageOf, withNextStep } from "./task.ts";
import { listing, oneLine, paint } from "./text.ts";
import type { Views } from "./types.ts";

export const findingViews: Views = {
  search: ({ hits, indexing }) =>
    [
      ...hits.map(({ taskId, taskName, itemId, excerpt }) =>
        [`${paint("bold", taskId)}  ${oneLine(taskName)}`, itemId && `  ${paint("dim", oneLine(excerpt))}`]
          .filter(Boolean)
          .join("\n"),
      ),
      ...(hits.length === 0 ? ["Nothing was found."] : []),
      ...(indexing ? [paint("yellow", "Older items are still being indexed, so some may be missing.")] : []),
    ].join("\n"),
  "task.commands": ({ commands }) =>
    listing(
      "The agent lists no commands or skills.",
      ["COMMAND", "DESCRIPTION"],
      commands.map(({ invocation, argumentHint, description }) => [
        `${invocation} ${argumentHint ?? ""}`.trim(),
        description,
      ]),
    ),
  "task.debug": ({ frames }) =>
    frames
      .map(({ at, from, text }) => `${paint("dim", at)} ${from === "agent" ? "←" : "→"} ${literal(text)}`)
      .join("\n") || "No frames. A task in a terminal has none.",
  "task.import"(answer) {
    if (!("sessions" in answer)) return withNextStep(answer);
    // Not a table, which would cut the id short on a narrow screen.
    const lines = answer.sessions.map(({ sessionId, agentType, updatedAt, directory, title }) => {
      const facts = oneLine(`${agentType}, ${ageOf(updatedAt)}, ${shortPath(directory)}`);
      return `${paint("bold", oneLine(sessionId))}  ${paint("dim", facts)}\n  ${oneLine(title)}`;
    });
    return lines.length > 0
      ? [...lines, paint("dim", "Next: cockpit task import SESSION")].join("\n")
      : "No sessions were found.";
  },
};
