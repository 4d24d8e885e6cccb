// Asks, hooks and Fleets, as a person reads them.
import { wordsOfAnswers } from "../../contract/ask-answers.ts";
import type { Ask } from "../../contract/operations/asks.ts";
import type { Hook, HookRun } from "../../contract/operations/hooks.ts";
import { autorunViews } from "./autoruns.ts";
import { fleetViews } from "./fleet.ts";
import { morningViews } from "./morning.ts";
import { type Cell, fields, listing, oneLine, paint, plain } from "./text.ts";
import type { Views } from "./types.ts";

function flagsToAnswer({ choices, taskId }: Ask): string {
  if (choices.length === 0) return "--input TEXT";
  // An Ask without a task is a Fleet's gate, which needs a choice.
  return taskId ? "--choice CHOICE, --input TEXT, or both" : "--choice CHOICE [--input COMMENT]";
}

function describeAsk({ ask }: { ask: Ask }): string {
  const { id, status, taskId, fleetRunId, summary, choices, media, answers } = ask;
  const answer = wordsOfAnswers(answers).join(", ");
  return [
    fields({ ask: id, status, task: taskId, "Fleet run": fleetRunId, answer }),
    `\n${plain(summary).trimEnd()}`,
    ...choices.map(({ value, description }) => `  - ${oneLine(value)}  ${paint("dim", oneLine(description ?? ""))}`),
    ...media.map(({ path }) => `  ${paint("dim", plain(path))}`),
    ...(status === "pending" ? [paint("dim", `Next: cockpit ask answer ${id} ${flagsToAnswer(ask)}`)] : []),
  ].join("\n");
}

const describeHook = ({ hook: { filters, createdAt: _createdAt, ...hook } }: { hook: Hook }): string =>
  fields({ ...hook, ...filters });

const filtersOf = ({ filters, hasLostProject }: Hook): string =>
  Object.entries(filters)
    .map(([name, value]) => `${name}=${value}${name === "projectId" && hasLostProject ? " (removed)" : ""}`)
    .join(" ");

const outcomeOf = ({ status, exitCode }: HookRun): Cell => ({
  text: exitCode ? `exit ${exitCode}` : status,
  colour: status === "succeeded" ? "green" : status === "pending" ? "dim" : "red",
});

export const automationViews: Views = {
  ...fleetViews,
  ...morningViews,
  ...autorunViews,
  "ask.list": ({ asks }) =>
    listing(
      "No Ask waits for you.",
      ["ID", "FROM", "STATUS", "SUMMARY", "CHOICES"],
      asks.map(({ id, taskId, fleetRunId, status, summary, choices }) => [
        id,
        taskId ?? `Fleet ${fleetRunId}`,
        status,
        summary,
        choices.map(({ value }) => value).join(", "),
      ]),
    ),
  "ask.get": describeAsk,
  "ask.answer": describeAsk,
  "ask.close": describeAsk,
  "display.list": ({ displays }) =>
    listing(
      "No notices.",
      ["TIME", "TITLE", "TEXT"],
      displays.map(({ createdAt, title, text }) => [createdAt, title ?? "", text]),
    ),
  "hooks.list": ({ hooks }) =>
    listing(
      "No hooks. `cockpit hooks add --help` shows how to add one.",
      ["ID", "NAME", "EVENT", "FILTERS", "STATE", "COMMAND"],
      hooks.map((hook) => [
        hook.id,
        hook.name ?? "",
        hook.event,
        filtersOf(hook),
        hook.enabled ? "on" : "off",
        hook.run,
      ]),
    ),
  "hooks.add": describeHook,
  "hooks.get": describeHook,
  "hooks.update": describeHook,
  "hooks.enable": describeHook,
  "hooks.disable": describeHook,
  "hooks.remove": ({ hook }) => `Removed ${hook.id}.`,
  "hooks.test": ({ run: { status, exitCode, output } }) =>
    `${fields({ status, exitCode })}\n${plain(output)}`.trimEnd(),
  "hooks.runs": ({ runs }) =>
    listing(
      "No hook has run yet.",
      ["TIME", "HOOK", "EVENT", "TASK", "RESULT", "OUTPUT"],
      runs.map((run) => [
        run.createdAt,
        run.hookId,
        run.event,
        run.taskName ?? run.taskId ?? "",
        outcomeOf(run),
        run.output,
      ]),
    ),
};
