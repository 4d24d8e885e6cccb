// A schedule as a form's fields and values, and back.

import type { Autorun, ScheduledWork } from "../../contract/operations/autoruns.ts";
import type { Input } from "../../contract/operations/index.ts";
import type { Snapshot } from "../../contract/views.ts";
import { AUTO, type Offer, planOf } from "../new-task/plan.ts";
import { boundsIn, budgetFields } from "../task/budget.ts";
import { choiceField, keeping, optionsByName } from "../ui/choices.ts";
import { type Field, linesOf, nameField, type Values, valuesIn } from "../ui/fields.tsx";
import { t } from "../words/index.ts";

type Timing = Pick<Input<"autorun.create">, "type" | "expression" | "timezone" | "minutes" | "at">;

interface Form {
  head: Field[];
  main: Field[];
  more: Field[];
  timing: Timing;
  work: ScheduledWork;
}

const localZone = (): string => Intl.DateTimeFormat().resolvedOptions().timeZone;

function timingOf({ type, expression, timezone, minutes, at }: Values): [Field[], Timing] {
  if (type === "interval") {
    const field: Field = { name: "minutes", label: t("Minutes between starts"), kind: "number", required: true };
    return [[field], { type, minutes: Number(minutes) }];
  }
  if (type === "once") {
    return [
      [{ name: "at", label: t("Date and time"), kind: "datetime-local", required: true }],
      { type, at, timezone: localZone() },
    ];
  }
  const hint = t("Minute, hour, day, month and weekday. 0 2 * * 1-5 is 02:00 on weekdays.");
  const fields = [
    { name: "timezone", label: t("Time zone"), required: true, suggestions: Intl.supportedValuesOf("timeZone") },
    { name: "expression", label: t("Cron expression"), isCode: true, required: true, hint },
  ];
  return [fields, { type: "cron", expression, timezone }];
}

function workOf(offer: Offer, tasks: Snapshot[], values: Values): Pick<Form, "main" | "more" | "work"> {
  const { starts, text, taskId, fleet, directory, args } = values;
  const instruction: Field = {
    name: "text",
    label: t("Instruction"),
    kind: "lines",
    required: true,
    answersFor: ["instruction", "command"],
  };
  if (starts === "message") {
    const field: Field = {
      name: "taskId",
      label: t("Task"),
      required: true,
      options: [["", ""], ...optionsByName(tasks)],
    };
    const task = keeping(field, offer.stored.taskId);
    return { main: [task, instruction], more: [], work: { taskId, instruction: text } };
  }
  if (starts === "fleet") {
    const main: Field[] = [
      {
        name: "fleet",
        label: t("The Fleet's name or file"),
        isCode: true,
        required: true,
        answersFor: ["fleet_not_found", "invalid_fleet"],
      },
      { name: "directory", label: t("Folder"), isFolder: true, required: true, suggestions: offer.recentFolders },
      { name: "args", label: t("Arguments"), kind: "lines", isCode: true, hint: t("One KEY=VALUE to a line.") },
    ];
    return { main, more: budgetFields(), work: { fleet, directory, args: linesOf(args), ...boundsIn(values) } };
  }
  const { main, more, input } = planOf(offer, values);
  const { name: _name, ...options } = input;
  const isCommand = input.agentType === "terminal";
  return {
    main: [isCommand ? { ...instruction, label: t("Command"), isCode: true } : instruction, ...main],
    more: more.filter(({ name }) => name !== "name"),
    work: { ...options, [isCommand ? "command" : "instruction"]: text },
  };
}

export function formOf(offer: Offer, tasks: Snapshot[], values: Values): Form {
  const type = choiceField("type", t("When"), {
    cron: t("At set times"),
    interval: t("At intervals"),
    once: t("Once"),
  });
  const starts = choiceField("starts", t("What it starts"), {
    task: t("A new task"),
    message: t("A message to a task"),
    fleet: t("A Fleet run"),
  });
  const name = { ...nameField(), required: true };
  const chosen = { ...values, ...valuesIn([type, starts], values) };
  const [fields, timing] = timingOf(chosen);
  const { main, ...rest } = workOf(offer, tasks, chosen);
  return { head: [name, type, ...fields], main: [starts, ...main], timing, ...rest };
}

export const firstValues = (): Values => ({ expression: "0 2 * * *", timezone: localZone(), minutes: "60" });

const textOf = (value: unknown): string =>
  value === true ? "yes" : Array.isArray(value) ? value.join("\n") : String(value ?? "");

export function valuesOf({ name, type, expression, timezone, minutes, at, options }: Autorun): Values {
  const { instruction, command, taskId, fleet, project, studio, directory, smartRouting, noSandbox } = options;
  const wallClock = at && new Date(at).toLocaleString("sv").slice(0, 16).replace(" ", "T");
  const given = {
    ...options,
    ...{ name, type, expression, timezone, minutes, at: wallClock },
    starts: taskId ? "message" : fleet ? "fleet" : "task",
    text: instruction ?? command,
    agentType: smartRouting ? AUTO : command ? "terminal" : options.agentType,
    place: project ?? studio ?? (directory === "master" ? directory : directory ? "folder" : "none"),
    sandbox: noSandbox ? "no" : options.sandbox,
  };
  const known = Object.entries(given).filter(([, value]) => value !== null && value !== undefined);
  return { ...firstValues(), ...Object.fromEntries(known.map(([field, value]) => [field, textOf(value)])) };
}

const differs = (one: unknown, other: unknown): boolean => JSON.stringify(one) !== JSON.stringify(other);

const OF_AN_AGENT = ["model", "effort", "serviceTier", "account", "approvalMode"];

/** A change to the key makes the daemon drop the stored values of these options, so they are sent with it. */
const SENT_WITH: Record<string, string[]> = {
  agentType: OF_AN_AGENT,
  smartRouting: OF_AN_AGENT,
  command: ["agentType"],
  uiMode: ["approvalMode"],
  project: ["directory"],
  directory: ["project"],
};

/** Only what was edited is sent, so options that the form does not show stay as they are. */
export function changesBetween(before: Form, after: Form): Omit<Input<"autorun.update">, "autorunId"> {
  const [earlier, later] = [before.work, after.work] as [Record<string, unknown>, Record<string, unknown>];
  const isChanged = (name: string): boolean => differs(earlier[name], later[name]);
  const tied = Object.entries(SENT_WITH).flatMap(([name, others]) => (isChanged(name) ? others : []));
  const given = Object.entries(later).filter(([name]) => isChanged(name) || tied.includes(name));
  return {
    ...Object.fromEntries(given),
    ...(differs(before.timing, after.timing) && after.timing),
    unset: Object.keys(earlier).filter((name) => earlier[name] !== undefined && later[name] === undefined),
  };
}
